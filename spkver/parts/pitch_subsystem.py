"""A pitch model in the role of a subsystem."""

from collections.abc import Sequence

from numpy.typing import ArrayLike

from spkver.pitch.contour import Contour
from spkver.plugin import Arrays, PitchModel, Subsystem
from spkver.plugin.recording import Recording


class PitchSubsystem(Subsystem):
    """Hands recordings to its `model` as contours."""

    evidence = "pitch"
    model: PitchModel

    @property
    def author(self) -> PitchModel:
        return self.model

    def represent(self, recording: Recording) -> Arrays | None:
        return self.model.fit(Contour.of([recording]))

    def enrol(self, recordings: Sequence[Recording]) -> Arrays | None:
        return self.model.enrol(Contour.of(recordings))

    def score(self, models: Sequence[Arrays], test: Arrays) -> ArrayLike:
        return self.model.score(models, test)
