"""The `supervector` subsystem: the default cepstral system."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from spkver import Arrays, Recording, Subsystem, hookimpl
from spkver.parts.frontend import FrontEnd, cepstral_frames
from spkver.parts.supervector import SupervectorOptions, Supervectors, train_supervectors

if TYPE_CHECKING:
    from spkver import TrainingSet


class Supervector(Subsystem):
    """GMM supervectors of cepstra, with channel compensation learnt from augmented speech."""

    name = "supervector"

    class Options(FrontEnd, SupervectorOptions):
        pass

    def train(self, data: TrainingSet) -> None:
        options = self.options
        self.state = train_supervectors(options, data, partial(cepstral_frames, options))

    def load(self, state: Arrays) -> None:
        self.state, self.supervectors = state, Supervectors(self.options, state)

    def enrol(self, recordings: Sequence[Recording]) -> Arrays | None:
        return self.supervectors.enrol(
            np.vstack([cepstral_frames(self.options, r) for r in recordings])
        )

    def represent(self, recording: Recording) -> Arrays | None:
        return self.supervectors.represent(cepstral_frames(self.options, recording))

    def score(self, models: Sequence[Arrays], test: Arrays) -> np.ndarray:
        return self.supervectors.score(models, test)

    def quality(self, test: Arrays) -> dict[str, float]:
        return {"log_frames": float(np.log(test["frames"])), "overlap": float(test["overlap"])}


@hookimpl
def spkver_subsystems() -> list[type[Subsystem]]:
    return [Supervector]
