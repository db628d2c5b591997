"""What a system made of some recordings from the place of use, and the trials among them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spkver.plugin.blame import working_on
from spkver.plugin.interfaces import Subsystem
from spkver.storage import Arrays
from spkver.system import steps
from spkver.system.fusion import Evidence
from spkver.system.sides import SECONDS
from spkver.system.trained import Described, TrainedSystem
from spkver.system.verdict import MIN_SPEECH
from spkver.system.voiceprint import Voiceprint

MOST_RECORDINGS = 1500
"""To adapt to. More would add time and memory, and little else."""


@dataclass(frozen=True)
class Sample:
    tests: list[Described]
    """One for each recording. The other fields name recordings by their places here."""
    voiceprints: dict[int, Voiceprint]
    pairs: np.ndarray
    """(trials, 2): the recording that is enrolled, and the one that is tested."""
    speakers: np.ndarray | None = None
    """(recordings,) a number for each one's speaker, if there are labels."""
    target: np.ndarray | None = None
    """(trials,) if there are labels."""

    @property
    def seconds(self) -> np.ndarray:
        """(recordings,) how much speech each one has."""
        return np.array([test.side[SECONDS] for test in self.tests])

    def learn(self, system: TrainedSystem, chosen: np.ndarray | bool = True) -> dict[str, Arrays]:
        """Each subsystem's adaptation to the chosen recordings, of those with enough speech."""
        places = np.flatnonzero(chosen & (self.seconds >= MIN_SPEECH))
        speakers = None if self.speakers is None else [*map(str, self.speakers[places])]
        return {
            name: adapt_subsystem(subsystem, [self.tests[p].tests[name] for p in places], speakers)
            for name, subsystem in system.subsystems.items()
        }

    def evidence(self, system: TrainedSystem) -> Evidence:
        """The scores and measures of every trial."""
        gallery = system.gallery(list(self.voiceprints.values()))
        rows = np.searchsorted(list(self.voiceprints), self.pairs[:, 0])
        scores: Arrays = {}
        measures: Arrays = {}
        for place in np.unique(self.pairs[:, 1]):
            trials = np.flatnonzero(self.pairs[:, 1] == place)
            own = system.compare(gallery, self.tests[place])
            for columns, found in ((scores, own.scores), (measures, own.measures)):
                for name, values in found.items():
                    if name not in columns:
                        columns[name] = np.full(len(rows), np.nan, np.float32)
                    columns[name][trials] = values[rows[trials]]
        return Evidence(scores, measures)


def adapt_subsystem(
    subsystem: Subsystem, tests: Sequence[Arrays | None], speakers: Sequence[str] | None = None
) -> Arrays:
    """Its adaptation to these tests, as `steps.represent` gave them."""
    whole = {place: steps.voices_of(test)[0] for place, test in enumerate(tests) if test}
    if not whole:
        return {}
    owners = None if speakers is None else [speakers[place] for place in whole]
    with working_on(subsystem.author, "the recordings to adapt to"):
        adaptation = subsystem.adapt(list(whole.values()), owners)
        return {name: np.asarray(array) for name, array in adaptation.items()}
