"""The `supervector` subsystem: the default cepstral system."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from spkver import Arrays, Recording, Subsystem, TrainingSet, hookimpl
from spkver.parts.frontend import FrontEnd, cepstral_frames
from spkver.parts.supervector_scorer import SupervectorScorer
from spkver.parts.supervector_training import SupervectorOptions, train_supervectors


class Supervector(SupervectorScorer, Subsystem):
    """GMM supervectors of cepstra, with channel compensation learnt from augmented speech."""

    name = "supervector"

    class Options(FrontEnd, SupervectorOptions):
        aligning: int = Field(
            0, ge=0, description="The first cepstra, which alone pick Gaussians; 0 is all."
        )

        @model_validator(mode="after")
        def _aligning_exist(self) -> Self:
            if self.aligning > self.cepstra:
                raise ValueError("aligning cannot be more than cepstra")
            return self

    def features(self, recording: Recording) -> np.ndarray:
        """The aligning cepstra, less their mean, and their deltas; then all the features."""
        options, frames = self.options, cepstral_frames(self.options, recording)
        if not options.aligning:
            return frames
        orders = np.split(frames, 1 + options.deltas, axis=1)
        first, *deltas = (order[:, : options.aligning] for order in orders)
        return np.hstack([first - first.sum(axis=0) / max(len(first), 1), *deltas, frames])

    def train(self, data: TrainingSet) -> None:
        options = self.options
        if options.wideband_only and not data.wideband().speakers:
            return
        pieces = data.copies(options).wideband() if options.wideband_only else data.copies(options)
        aligning = options.aligning * (1 + options.deltas)
        self.state = train_supervectors(options, pieces, self.features, aligning)

    def enrol(self, recordings: Sequence[Recording]) -> Arrays | None:
        if not self.state:
            return None
        return self.supervectors.enrol(np.vstack([*map(self.features, recordings)]))

    def represent(self, recording: Recording) -> Arrays | None:
        return self.supervectors.represent(self.features(recording)) if self.state else None


@hookimpl
def spkver_subsystems() -> list[type[Subsystem]]:
    return [Supervector]
