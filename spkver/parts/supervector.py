"""Compensated GMM supervectors of any frame features: training, models, tests and scores."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from spkver.parts.background import Background, Extract, train_background
from spkver.plugin import Arrays
from spkver.plugin.options import AfterTraining, OnlyScoring
from spkver.scoring.normalise import cohort_statistics, unit
from spkver.storage import nest, unnest

if TYPE_CHECKING:
    from spkver.plugin.training import TrainingSet

MAX_COHORT = 256
CHANNEL_DIRECTIONS = 50
SCALE = 100
"""Scores are in hundredths of a cosine."""
log = logging.getLogger(__name__)


class SupervectorOptions(Background):
    relevance: float = Field(3, gt=0, description="MAP's relevance factor.")
    rank: int = Field(200, ge=1, le=2000, description="The number of directions that are shrunk.")
    between: float = Field(0.2, ge=0, le=1, description="The weight of speaker variation in them.")
    power: float = Field(1.3, ge=0, description="How hard to shrink: 1 whitens, 0 leaves alone.")
    discount: OnlyScoring[float] = Field(
        4, ge=0, description="The most that a shared channel takes off a score."
    )
    cohort: AfterTraining[int] = Field(
        40, ge=0, description="The nearest speakers in s-norm; 0 turns it off."
    )


def train_supervectors(options: SupervectorOptions, data: TrainingSet, extract: Extract) -> Arrays:
    """The state for `Supervectors`. It is empty if the training set gives no frames."""
    from spkver.cepstral import compensation
    from spkver.cepstral.overlap import train_detector

    if (trained := train_background(options, data, extract)) is None:
        log.warning("The training set has no usable speech: this subsystem will always abstain.")
        return {}
    ubm, records, labels, overlapped = trained
    vectors, counts = np.empty((len(labels), ubm.means.size), np.float32), []
    for vector, record in zip(vectors, records, strict=True):
        arrays = record.load() or {}
        vector[:] = compensation.supervectors(
            arrays["counts"], arrays["sums"], ubm.weights, options.relevance
        )
        counts.append(arrays["counts"])
    vectors -= (mean := vectors.mean(axis=0))
    directions, gains, speakers = compensation.nuisance_directions(
        vectors, labels, options.rank, options.between, options.power, data.seed
    )
    best_known = np.argsort(-np.bincount(labels), kind="stable")[:MAX_COHORT]
    cohort = compensation.as_model(speakers[best_known], directions, gains)
    return nest("ubm", ubm.arrays()) | {
        "mean": mean,
        "directions": compensation.quantise(directions),
        "gains": gains,
        "cohort": compensation.quantise(cohort),
        "overlap": train_detector(np.vstack(counts), overlapped),
    }


class Supervectors:
    """The cosine between compensated supervectors, less each side's likeness to the cohort.

    A shared channel makes two recordings alike even outside the shrunk directions. How far they
    agree inside the strongest of those measures it, and is discounted.
    """

    def __init__(self, options: SupervectorOptions, state: Arrays) -> None:
        from spkver.cepstral.gmm import Gmm

        self.options, self.state = options, state
        self.ubm = Gmm(**unnest("ubm", state)) if state else None

    @cached_property
    def _directions(self) -> np.ndarray:
        from spkver.cepstral.compensation import FULL_SCALE

        return self.state["directions"] / np.float32(FULL_SCALE)

    def enrol(self, frames: np.ndarray) -> Arrays | None:
        from spkver.cepstral.compensation import FULL_SCALE, as_model, quantise

        if (test := self.represent(frames)) is None:
            return None
        vector = test["vector"] / np.float32(FULL_SCALE)
        model = quantise(as_model(vector, self._directions, self.state["gains"]))
        return {"vector": model, "likeness": test["likeness"], "channel": test["channel"]}

    def represent(self, frames: np.ndarray, weights: np.ndarray | None = None) -> Arrays | None:
        """A test, in which each frame counts as much as its weight."""
        from spkver.cepstral import compensation
        from spkver.cepstral.gmm import centred_statistics
        from spkver.cepstral.overlap import overlap_probability

        if self.ubm is None or not len(frames):
            return None
        options, state = self.options, self.state
        counts, sums = centred_statistics(self.ubm, frames, options.sharpness, weights)
        plain = compensation.supervectors(counts, sums, self.ubm.weights, options.relevance)
        vector = compensation.quantise(unit(plain - state["mean"]))
        along = compensation.products(state["directions"], vector)
        length, likeness = compensation.shrunk_length(along, state["gains"], 1), 0
        if options.cohort:
            cosines = compensation.products(state["cohort"], vector) / length
            likeness = cohort_statistics(cosines, options.cohort)[0]
        return {
            "vector": vector,
            "length": np.array(length),
            "likeness": np.array(likeness, float),
            "channel": unit((along * state["gains"])[:CHANNEL_DIRECTIONS]).astype(np.float32),
            "frames": np.array(len(frames)),
            "overlap": np.array(overlap_probability(state["overlap"], counts)),
        }

    def score(self, models: Sequence[Arrays], test: Arrays) -> np.ndarray:
        from spkver.cepstral.compensation import products

        cosines = products(np.array([model["vector"] for model in models]), test["vector"])
        likeness = np.array([model["likeness"] for model in models]) + test["likeness"]
        shared = np.array([model["channel"] for model in models]) @ test["channel"]
        return SCALE * (cosines / test["length"] - likeness) - self.options.discount * shared
