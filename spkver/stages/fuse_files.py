"""Calibrating one score file or fusing several, with no experiment: `spkver fuse`."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from spkver.data.trials import Joiner, looks_like_scores, read_scores, write_scores
from spkver.errors import SpkverError
from spkver.evaluation.costs import Cost
from spkver.evaluation.measure import ranks, with_speakers
from spkver.evaluation.tables import aligned
from spkver.scoring.linear import FOLDS, LinearFusion, cross_validate, train_linear
from spkver.stages.report.keyed import read_keyed

LARGEST_SCORE = 1e100
Paths = Path | str | Sequence[Path | str]
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Fused:
    """A weight for each file, an offset, and notes on what was written."""

    files: list[Path]
    weights: list[float]
    offset: float
    notes: list[str]

    def __str__(self) -> str:
        rows = [[str(f), f"{w:.6g}"] for f, w in zip(self.files, self.weights, strict=True)]
        table = aligned([["scores", "weight"], *rows, ["(offset)", f"{self.offset:.6g}"]])
        return "\n".join([table, "", *self.notes])


def fuse(
    scores: Paths,
    key: Path | str,
    out: Path | str,
    *,
    apply: Paths = (),
    p_target: float = 0.5,
    allow_extra: bool = False,
    force: bool = False,
) -> Fused:
    """Learn a weighted sum of the `scores` files from the key, and write log likelihood ratios.

    `apply` has the same systems' files for other trials, which are then the ones written to `out`.
    Without it, the key's trials are written, each fused by weights that never saw its speakers.
    """
    files, others, key, out = _paths(scores), _paths(apply), Path(key), Path(out)
    cost = Cost((p_target,))
    if not files or len(others) not in (0, len(files)):
        raise SpkverError(
            f"There are {len(files)} score files to train on and {len(others)} to apply to. "
            "Give one --apply for each system, in the same order, or none."
        )
    _check_output(out, [*files, *others, key], force)
    log.info("Reading the scores and the key")
    keyed = read_keyed(files, key, cost, allow_extra=allow_extra, keep=others)
    trials = keyed.trials.select("model", "test", "target")
    taught, target = _stacked(trials, keyed.scores, files), trials["target"].to_numpy()
    notes = [
        *keyed.notes,
        f"Trained on {target.sum():,} target and {(~target).sum():,} nontarget trials, at a "
        f"target prior of {p_target:g}.",
    ]
    log.info("Training")
    if others:
        fusion = train_linear(taught, target, p_target)
        log.info("Reading the scores to apply it to")
        trials, given = _read_together(others, keyed.kept, allow_extra)
        ratios = fusion(given)
    else:
        ratios, fusion, note = _cross_validated(trials, taught, p_target)
        notes.append(note)
    log.info("Writing %s", out)
    write_scores(out, trials.with_columns(score=ratios))
    notes += [*_warnings(fusion), f"Wrote {trials.height:,} log likelihood ratios to {out}."]
    return Fused(files, fusion.weights.tolist(), fusion.offset, notes)


def _paths(given: Paths) -> list[Path]:
    return [Path(given)] if isinstance(given, Path | str) else [Path(path) for path in given]


def _check_output(out: Path, inputs: Sequence[Path], force: bool) -> None:
    if not out.exists():
        return
    if not out.is_file():
        raise SpkverError(f"{out} is not a file. Name a score file to write with --out.")
    remedy = "Name another file with --out, or pass --force to replace it."
    if not force and any(path.exists() and out.samefile(path) for path in inputs):
        raise SpkverError(f"{out} is one of the inputs. {remedy}")
    if not force and out.stat().st_size and not looks_like_scores(out):
        raise SpkverError(f"{out} exists and is not a score file. {remedy}")


def _read_together(
    files: Sequence[Path], known: Mapping[Path, pl.DataFrame], allow_extra: bool
) -> tuple[pl.DataFrame, np.ndarray]:
    """The first file's trials in its order, and every file's scores for them."""
    tables = (known[file] if file in known else read_scores(file, compact=True) for file in files)
    first = next(tables)
    columns, joiner = [first["score"].to_numpy()], Joiner(first, files[0])
    for file, table in zip(files[1:], tables, strict=True):
        columns.append(joiner.scores_of(table, file, allow_extra=allow_extra))
    return first, _stacked(first, columns, files)


def _stacked(
    trials: pl.DataFrame, columns: Sequence[np.ndarray], files: Sequence[Path]
) -> np.ndarray:
    """The scores as (systems, trials), once they are known to be finite."""
    for values, file in zip(columns, files, strict=True):
        if not (usable := np.abs(values) < LARGEST_SCORE).all():
            row = int(usable.argmin())
            raise SpkverError(
                f"{file}: the score of '{trials['model'][row]} {trials['test'][row]}' is "
                f"{values[row]:g}, which cannot be weighed. Give each trial a finite score."
            )
    return np.stack(columns)


def _cross_validated(
    trials: pl.DataFrame, scores: np.ndarray, prior: float
) -> tuple[np.ndarray, LinearFusion, str]:
    target, known = trials["target"].to_numpy(), with_speakers(trials)
    speakers = known["model_speaker"].to_numpy(), known["test_speaker"].to_numpy()
    if result := cross_validate(scores, target, speakers, prior):
        return *result, (
            f"Cross-validated in {FOLDS} folds of speakers, so no trial was fused by weights that "
            "saw its speakers. The weights above are the mean of the folds'."
        )
    models = ranks(trials["model"])
    if result := cross_validate(scores, target, (models, models), prior):
        return *result, (
            f"NOT cross-validated by speaker: the key has too few. Its {FOLDS} folds are of "
            "models, which may share speakers, so results on these ratios may be a little too good."
        )
    raise SpkverError(
        "The key has too few speakers and trials to cross-validate. Give a longer key, or name "
        "the scores to calibrate with --apply."
    )


def _warnings(fusion: LinearFusion) -> list[str]:
    warnings = []
    if fusion.separable:
        warnings.append(
            "The training trials are separable: some weighting gets all or a part of them right "
            "with certainty. The weights were held back to what so many trials can support."
        )
    if (fusion.weights <= 0).all():
        warnings.append("No weight is positive: higher scores do not mean more alike in this key.")
    return warnings
