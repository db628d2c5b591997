"""A pitch model in the role of a subsystem."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from spkver.pitch.contour import Contour
from spkver.plugin import Arrays, PitchModel, Plugin, Subsystem
from spkver.plugin.recording import Recording
from spkver.plugin.training import TrainingSet


class PitchSubsystem(Subsystem):
    """Hands recordings to its `model` as contours."""

    evidence = "pitch"
    model: PitchModel

    @property
    def author(self) -> PitchModel:
        return self.model

    @property
    def adaptation(self) -> Arrays:
        return self.model.adaptation

    @adaptation.setter
    def adaptation(self, arrays: Arrays) -> None:
        if hasattr(self, "model"):
            self.model.adaptation = arrays

    def helpers(self) -> list[Plugin]:
        return [self.model]

    def train(self, data: TrainingSet) -> None:
        self.model.train(data)

    def save(self) -> Arrays:
        return self.model.save()

    def load(self, state: Arrays) -> None:
        self.model.load(state)

    def represent(self, recording: Recording) -> Arrays | None:
        return self.model.fit(recording.contour)

    def enrol(self, recordings: Sequence[Recording]) -> Arrays | None:
        return self.model.enrol(Contour.of(recordings))

    def score(self, models: Sequence[Arrays], test: Arrays) -> ArrayLike:
        return self.model.score(models, test)

    def measures(self, models: Sequence[Arrays], test: Arrays) -> Mapping[str, ArrayLike]:
        return self.model.measures(models, test)

    def adapt(self, tests: Sequence[Arrays], speakers: Sequence[str] | None) -> Arrays:
        return self.model.adapt(tests, speakers)

    def vector(self, test: Arrays) -> np.ndarray | None:
        return self.model.vector(test)
