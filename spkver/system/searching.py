"""Ranking many enrolled speakers against a test."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from math import log

import numpy as np

from spkver.plugin.recording import Recording
from spkver.system.trained import TrainedSystem
from spkver.system.verdict import Verdict, judge
from spkver.system.voiceprint import Voiceprint


@dataclass(frozen=True)
class Match(Verdict):
    """The verdict on one speaker of a gallery."""

    name: str


@dataclass(frozen=True)
class Ranking:
    audio: str
    speaker: str | None
    """The best match if it is accepted, and otherwise None, for nobody."""
    threshold: float
    gallery_size: int
    notes: list[str]
    matches: list[Match]
    """The best first."""


class Speakers:
    """Named voiceprints, perhaps of several systems, arranged to meet any number of tests."""

    def __init__(
        self,
        voiceprints: Mapping[str, Voiceprint],
        system_of: Callable[[str, Voiceprint], TrainedSystem],
    ) -> None:
        self.count = len(voiceprints)
        by_system = defaultdict(list)
        for name, voiceprint in voiceprints.items():
            by_system[system_of(name, voiceprint)].append(name)
        self._groups = [
            (system, names, system.gallery([voiceprints[name] for name in names]))
            for system, names in by_system.items()
        ]

    def rank(self, test: Recording, threshold: float, top: int, start: float = 0) -> Ranking:
        """`threshold` is that of one verification. `start` is where in its file the test begins.

        The prior that the test is of someone in the gallery is shared equally among its speakers,
        which raises each one's threshold by the logarithm of their number.
        """
        threshold += log(self.count)
        matches, passed, highest = [], 0, -np.inf
        for system, names, gallery in self._groups:
            heard = system.listen(test)
            evidence = system.evidence(gallery, heard)
            ratios = system.fusion.ratios(evidence)
            for row in np.argsort(-ratios.llr, kind="stable")[:top].tolist():
                verdict = judge(evidence, ratios, row, heard, threshold, start, system.origin)
                matches.append(Match(**vars(verdict), name=names[row]))
            passed += int(np.count_nonzero(ratios.llr > threshold))
            highest = max(highest, system.fusion.calibration.bounds[1])
        matches = sorted(matches, key=lambda match: -match.llr)[:top]
        speaker = matches[0].name if matches[0].accept else None
        notes = []
        if speaker and passed > 1:
            notes.append(f"{passed} speakers are above the threshold.")
        if threshold >= highest:
            notes.append(
                f"Nobody can be accepted: this system's ratios stay below {highest:.1f}. Go by the "
                "ranking, or raise --p-target if the speaker is likely to be in the gallery."
            )
        return Ranking(test.name, speaker, threshold, self.count, notes, matches)
