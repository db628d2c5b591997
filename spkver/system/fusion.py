"""The evidence on some trials, and the calibration that turns it into likelihood ratios."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from spkver.scoring.calibration import Calibration, Ratios
from spkver.storage import Arrays
from spkver.system.steps import Scored

ABSTAINED = "abstained"
BLOCK = 1 << 15
"""Trials that are worked on at once, which bounds the memory."""


@dataclass(frozen=True)
class Evidence:
    """(trials,) arrays: `scores` by subsystem, and `measures` named `subsystem/measure`."""

    scores: Arrays
    measures: Arrays

    @classmethod
    def of(cls, scored: Mapping[str, Scored], sides: Arrays) -> Self:
        """`sides` are the trials' `side_measures`."""
        measures = dict(sides)
        for name, (scores, own) in scored.items():
            measures |= {f"{name}/{key}": values for key, values in own.items()}
            measures[f"{name}/{ABSTAINED}"] = np.isnan(scores)
        return cls({name: own.scores for name, own in scored.items()}, measures)

    def __len__(self) -> int:
        return len(next(iter(self.scores.values())))

    def tables(
        self, members: Sequence[str], measures: Sequence[str], rows: slice | np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Some rows of these scores and measures, with a column for each; NaN for an absent one."""
        count = len(next(iter(self.scores.values()))[rows])

        def table(columns: Arrays, names: Sequence[str]) -> np.ndarray:
            values = np.full((len(names), count), np.nan)
            for row, name in zip(values, names, strict=True):
                if name in columns:
                    row[:] = columns[name][rows]
            return values.T

        return table(self.scores, members), table(self.measures, measures)


@dataclass(frozen=True)
class Fusion:
    """A calibration, with the names of the scores and measures that it takes."""

    members: list[str]
    measures: list[str]
    calibration: Calibration

    def ratios(self, evidence: Evidence, rows: slice | np.ndarray = slice(None)) -> Ratios:
        return self.calibration(*evidence.tables(self.members, self.measures, rows))

    def llr(self, evidence: Evidence, rows: np.ndarray | None = None) -> np.ndarray:
        """The ratios of these rows, or of all, however many there are."""
        rows = np.arange(len(evidence)) if rows is None else rows
        blocks = np.array_split(rows, 1 + len(rows) // BLOCK)
        return np.concatenate([self.ratios(evidence, block).llr for block in blocks])
