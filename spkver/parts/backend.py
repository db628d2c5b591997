"""Scoring fixed-length vectors, such as i-vectors and neural embeddings."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import Field

from spkver.errors import SpkverError
from spkver.plugin import Arrays, Options
from spkver.scoring.normalise import cohort_statistics, s_norm, unit
from spkver.scoring.plda import class_means, diagonalise, plda_ratios

MAX_COHORT = 2000


class Backend(Options):
    """Centring and length normalisation; the cosine, or LDA and PLDA; then adaptive s-norm.

    A plugin's options inherit from it. The `state` that the methods take is what `fit` returned.
    """

    scoring: Literal["cosine", "plda"] = Field("cosine", description="How vectors are compared.")
    lda: int = Field(200, ge=1, description="The most dimensions that LDA keeps for PLDA.")
    shrinkage: float | None = Field(
        None, ge=0, le=1, description="Of PLDA's covariances. By default, less with more speakers."
    )
    cohort: int = Field(40, ge=0, description="The nearest speakers in s-norm; 0 turns it off.")

    def fit(self, vectors: np.ndarray, speakers: Sequence[object] | np.ndarray) -> Arrays:
        """Train on (vectors, dimensions), with a speaker for each."""
        labels = np.unique(np.asarray(speakers), return_inverse=True)[1]
        if not len(labels) or not labels.max():
            raise SpkverError("The training set needs speech from at least two speakers.")
        state = {"mean": vectors.mean(axis=0, dtype=np.float64)}
        if self.scoring == "plda":
            if len(labels) == labels.max() + 1:
                raise SpkverError("PLDA needs several recordings of some training speakers.")
            normalised, size = unit(vectors - state["mean"]), vectors.shape[1]
            default = size / (size + labels.max() + 1)
            shrinkage = default if self.shrinkage is None else self.shrinkage
            transform, between = diagonalise(normalised, labels, shrinkage)
            state["centre"] = normalised.mean(axis=0)
            state |= {"transform": transform[:, : self.lda], "between": between[: self.lda]}
        speaker_means = class_means(self._project(state, vectors), labels)
        state["cohort"] = self._rescale(
            state, speaker_means[:: len(speaker_means) // MAX_COHORT + 1]
        )
        return state

    def describe(self, state: Arrays, vectors: np.ndarray) -> Arrays:
        """A model from one speaker's (vectors, dimensions), or a test from its one vector."""
        vector = self._rescale(state, self._project(state, np.atleast_2d(vectors)).mean(axis=0))
        statistics = np.array([0.0, 1.0])
        if self.cohort:
            statistics = cohort_statistics(
                self._compare(state, state["cohort"], vector), self.cohort
            )
        return {"vector": vector, "cohort": statistics}

    def compare(self, state: Arrays, models: Sequence[Arrays], test: Arrays) -> np.ndarray:
        vectors, statistics = (np.array([m[key] for m in models]) for key in ("vector", "cohort"))
        return s_norm(self._compare(state, vectors, test["vector"]), statistics, test["cohort"])

    def _project(self, state: Arrays, vectors: np.ndarray) -> np.ndarray:
        vectors = unit(vectors - state["mean"])
        if self.scoring == "plda":
            vectors = (vectors - state["centre"]) @ state["transform"]
        return self._rescale(state, vectors)

    def _rescale(self, state: Arrays, vectors: np.ndarray) -> np.ndarray:
        """To the length that the model expects."""
        if self.scoring == "cosine":
            return unit(vectors)
        deviations = np.sqrt(1 + state["between"])
        return unit(vectors / deviations) * deviations * np.sqrt(len(deviations))

    def _compare(self, state: Arrays, models: np.ndarray, test: np.ndarray) -> np.ndarray:
        if self.scoring == "cosine":
            return models @ test
        return plda_ratios(models, test, state["between"])
