"""The `contour` pitch model."""

from __future__ import annotations

import zlib
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from spkver import Arrays, Contour, PitchModel, Recording, hookimpl
from spkver.parts.supervector_scorer import SupervectorScorer
from spkver.parts.supervector_training import SupervectorOptions, train_supervectors
from spkver.plugin.options import OnlyScoring

if TYPE_CHECKING:
    from spkver import TrainingSet


class ContourModel(SupervectorScorer, PitchModel):
    """A GMM supervector of the shapes of F0, energy and voicing, with jitter, shimmer and HNR."""

    name = "contour"
    weight = 0.2

    class Options(SupervectorOptions):
        sharpness: float = Field(1, gt=0, le=1, description="Below 1, posteriors are softened.")
        rank: int = Field(150, ge=1, le=2000, description="The number of directions shrunk.")
        between: float = Field(0.1, ge=0, le=1, description="The weight of speaker variation.")
        power: float = Field(1, ge=0, description="How hard to shrink: 1 whitens.")
        discount: OnlyScoring[float] = Field(
            0, ge=0, description="The most that a shared channel takes off."
        )
        drift: float = Field(0.04, ge=0, description="A speaker's log F0 deviation over sessions.")
        min_frames: int = Field(20, ge=1, description="With fewer voiced frames, abstain.")

    def features(self, contour: Contour) -> np.ndarray:
        from spkver.pitch.prosody import prosodic_features

        frames = prosodic_features(contour)
        return frames if len(frames) >= self.options.min_frames else frames[:0]

    def train(self, data: TrainingSet) -> None:
        def extract(recording: Recording) -> np.ndarray:
            frames = self.features(recording.contour)
            rng = np.random.default_rng([data.seed, zlib.crc32(recording.name.encode())])
            frames[:, 0] += rng.normal(0, self.options.drift)
            return frames

        self.state = train_supervectors(self.options, data.copies(self.options), extract)

    def enrol(self, contour: Contour) -> Arrays | None:
        return self.supervectors.enrol(self.features(contour))

    def fit(self, contour: Contour) -> Arrays | None:
        return self.supervectors.represent(self.features(contour))


@hookimpl
def spkver_pitch_models() -> list[type[PitchModel]]:
    return [ContourModel]
