"""Compensated GMM supervectors of any frame features: models, tests and scores."""

from collections.abc import Sequence

import numpy as np

from spkver.cepstral import compensation
from spkver.cepstral.aligned import Aligner
from spkver.cepstral.compensation import FULL_SCALE, products, quantise
from spkver.cepstral.gmm import Gmm
from spkver.cepstral.overlap import overlap_probability
from spkver.parts.supervector_training import SupervectorOptions
from spkver.plugin.models import stack
from spkver.scoring.normalise import cohort_statistics, unit
from spkver.storage import Arrays, unnest

CHANNEL_DIRECTIONS = 50
SCALE = 100
"""Scores are in hundredths of a cosine."""
MEASURES = ("likeness", "length", "typicality", "size", "consistency")
"""What a model and a test both hold for the calibration."""


class Supervectors:
    """The cosine between compensated supervectors, less each side's likeness to the cohort.

    A shared channel makes two recordings alike even outside the shrunk directions. How far they
    agree inside the strongest of those measures it, and is discounted.
    """

    def __init__(self, options: SupervectorOptions, state: Arrays) -> None:
        """With an empty `state`, it always abstains."""
        self.options, self.state, self.aligner = options, state, None
        if state:
            ubm = Gmm(**unnest("ubm", state))
            self.aligner = Aligner(ubm, state["feature_means"], state["feature_deviations"])

    def enrol(self, frames: np.ndarray) -> Arrays | None:
        """Like a test, but with the compensation of both sides already in its vector."""
        if (described := self._describe(frames)) is None:
            return None
        test, along = described
        shrinking = along * (1 - self.state["gains"] ** 2)
        removed = compensation.combination(self.state["directions"], shrinking)
        return test | {"vector": quantise((test["vector"] / FULL_SCALE - removed) / test["length"])}

    def represent(self, frames: np.ndarray, weights: np.ndarray | None = None) -> Arrays | None:
        """A test, in which each frame counts as much as its weight."""
        described = self._describe(frames, weights)
        return described[0] if described else None

    def score(self, models: Sequence[Arrays], test: Arrays) -> np.ndarray:
        cosines = products(stack(models, "vector"), test["vector"]) / test["length"]
        scores = SCALE * (cosines - stack(models, "likeness") - test["likeness"])
        scores -= self.options.discount * (stack(models, "channel") @ test["channel"])
        if self.options.voice:
            scores += self.options.voice * (stack(models, "voice") @ test["voice"])
        return scores

    def measures(self, models: Sequence[Arrays], test: Arrays) -> Arrays:
        measures = {
            "log_frames": np.log(test["frames"]),
            "overlap": test["overlap"],
            "shared_channel": stack(models, "channel") @ test["channel"],
        }
        for name in MEASURES:
            measures[f"model_{name}"] = stack(models, name)
            measures[f"test_{name}"] = test[name]
        return measures

    def _describe(
        self, frames: np.ndarray, weights: np.ndarray | None = None
    ) -> tuple[Arrays, np.ndarray] | None:
        """A test's arrays, and its vector's coordinates along the shrunk directions."""
        if self.aligner is None or not len(frames):
            return None
        options, state = self.options, self.state
        counts, sums, difference, fit = self.aligner.statistics(frames, options.sharpness, weights)
        shares = self.aligner.ubm.weights
        plain = compensation.supervectors(counts, sums, shares, options.relevance) - state["mean"]
        chance = compensation.supervectors(counts, difference, shares, options.relevance)
        size = np.linalg.norm(plain) + np.float32(1e-20)
        vector = quantise(plain / size)
        along = products(state["directions"], vector)
        length, likeness = compensation.shrunk_length(along, state["gains"], 1), 0
        if options.cohort:
            cosines = products(state["cohort"], vector) / length
            likeness = cohort_statistics(cosines, options.cohort)[0]
        test = {
            "vector": vector,
            "length": np.array(length),
            "likeness": np.array(likeness, float),
            "typicality": np.array(fit),
            "size": np.log(size * length),
            "consistency": np.log(size * length / (np.linalg.norm(chance) + 1e-20)),
            "channel": unit((along * state["gains"])[:CHANNEL_DIRECTIONS]).astype(np.float32),
            "voice": unit(along @ state["voice"]).astype(np.float32),
            "frames": np.array(len(frames)),
            "overlap": np.array(overlap_probability(state["overlap"], counts)),
        }
        return test, along
