"""The `gmm-ubm` subsystem: speaker GMMs against a universal background model."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import Field

from spkver import Arrays, Recording, Subsystem, hookimpl
from spkver.parts.frontend import FrontEnd, cepstral_frames
from spkver.plugin.models import stack
from spkver.plugin.options import AfterTraining, OnlyScoring

if TYPE_CHECKING:
    from spkver import TrainingSet


class GmmUbm(Subsystem):
    """The mean log-likelihood ratio of a test's frames."""

    name = "gmm-ubm"
    weight = 5.0

    class Options(FrontEnd):
        root: float = Field(0, ge=0, le=1, description="The power that compresses; 0 is the log.")
        mean_frames: int = Field(300, ge=0, description="The mean subtraction window; 0 is all.")
        components: int = Field(256, ge=1, le=8192, description="Gaussians in the UBM.")
        train_hours: float = Field(20, gt=0, description="The most audio that trains it.")
        sample_frames: int = Field(300_000, ge=1000, description="Frames in the first EM passes.")
        sample_passes: int = Field(10, ge=1, description="EM passes over that sample.")
        full_passes: int = Field(1, ge=0, description="Further EM passes over all its frames.")
        adaptation: AfterTraining[Literal["map", "em"]] = Field(
            "map", description="How speakers are modelled."
        )
        relevance: AfterTraining[float] = Field(16, gt=0, description="MAP's relevance factor.")
        speaker_passes: AfterTraining[int] = Field(
            10, ge=1, description="EM passes, starting from the UBM."
        )
        top: AfterTraining[int] = Field(
            5, ge=1, description="Gaussians scored in each frame. MAP only."
        )
        best_frames: OnlyScoring[float] = Field(
            1, gt=0, le=1, description="The share of frames averaged."
        )

    def train(self, data: TrainingSet) -> None:
        from spkver.parts.ubm import StoredFrames

        options = self.options
        frames = StoredFrames(
            data.sample(3600 * options.train_hours), partial(cepstral_frames, options)
        )
        seed = frames.seed(options.components)
        ubm = frames.train(seed, options.sample_passes, options.sample_frames)
        self.state = frames.train(ubm, options.full_passes, earlier=options.sample_passes).arrays()

    def load(self, state: Arrays) -> None:
        from spkver.cepstral.gmm import Gmm

        self.state, self.ubm = state, Gmm(**state)

    def enrol(self, recordings: Sequence[Recording]) -> Arrays | None:
        from spkver.cepstral.gmm import adapt_means, statistics, train_em
        from spkver.cepstral.likelihood import mean_shift, typicality

        frames = np.vstack([cepstral_frames(self.options, recording) for recording in recordings])
        if not len(frames):
            return None
        fit = {"typicality": np.array(typicality(self.ubm, frames))}
        if self.options.adaptation == "em":
            gmm = train_em(self.ubm, lambda g: statistics(g, frames), self.options.speaker_passes)
            return {"natural": gmm.natural} | fit
        means = adapt_means(self.ubm, statistics(self.ubm, frames), self.options.relevance)
        slopes, offsets = mean_shift(self.ubm, means)
        return {"slopes": slopes, "offsets": offsets} | fit

    def represent(self, recording: Recording) -> Arrays | None:
        from spkver.cepstral.likelihood import log_likelihoods, top_components, typicality

        if not len(frames := cepstral_frames(self.options, recording)):
            return None
        test = {"frames": frames, "typicality": np.array(typicality(self.ubm, frames))}
        if self.options.adaptation == "em":
            return test | {"ubm": log_likelihoods([self.ubm.natural], frames)}
        components, log_posteriors = top_components(self.ubm, frames, self.options.top)
        return test | {"components": components, "log_posteriors": log_posteriors}

    def score(self, models: Sequence[Arrays], test: Arrays) -> np.ndarray:
        from spkver.cepstral.likelihood import log_likelihoods, mean_of_best, top_ratios

        if self.options.adaptation == "em":
            ratios = log_likelihoods([m["natural"] for m in models], test["frames"]) - test["ubm"]
        else:
            shifts = [(model["slopes"], model["offsets"]) for model in models]
            ratios = top_ratios(shifts, test["frames"], test["components"], test["log_posteriors"])
        return mean_of_best(ratios, self.options.best_frames)

    def measures(self, models: Sequence[Arrays], test: Arrays) -> Arrays:
        model_typicality = stack(models, "typicality")
        return {"model_typicality": model_typicality, "test_typicality": test["typicality"]}


@hookimpl
def spkver_subsystems() -> list[type[Subsystem]]:
    return [GmmUbm]
