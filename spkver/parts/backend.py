"""A back end: what compares fixed-length vectors, such as i-vectors and neural embeddings."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from pydantic import Field

from spkver.errors import SpkverError
from spkver.parts.vector_statistics import Statistics
from spkver.plugin.options import OnlyScoring, Options
from spkver.scoring.normalise import cohort_statistics, s_norm, unit
from spkver.scoring.plda import diagonalise, plda_ratios
from spkver.storage import Arrays

Scoring = OnlyScoring[Literal["plain", "cosine", "plda"]]


class BackendOptions(Options):
    scoring: Scoring = Field("cosine", description="How vectors are compared.")
    centre: OnlyScoring[bool] = Field(True, description="Remove the mean before the cosine.")
    whitening: OnlyScoring[float] = Field(
        0.3, ge=0, lt=1, description="How far the cosine plays down what varies within a speaker."
    )
    lda: OnlyScoring[int] = Field(200, ge=1, description="The most dimensions that PLDA keeps.")
    shrinkage: OnlyScoring[float | None] = Field(
        None, ge=0, le=1, description="Of PLDA's covariances. By default, less with more speakers."
    )
    cohort: OnlyScoring[int] = Field(
        40, ge=0, description="The nearest speakers in s-norm; 0 turns it off."
    )


@dataclass(frozen=True)
class Backend:
    """A shift and a linear map; the cosine or PLDA; then adaptive s-norm. Each may be absent."""

    centre: np.ndarray | float = 0.0
    transform: np.ndarray | None = None
    between: np.ndarray | None = None
    """PLDA's variances between speakers. Without them, the score is the cosine."""
    cohort: np.ndarray | None = None
    """Training speakers, as `rescale` gives them."""
    nearest: int = 0
    """How many of them s-norm uses."""

    @classmethod
    def fit(cls, statistics: Statistics, options: BackendOptions) -> Self:
        if options.scoring == "plda":
            centre, (transform, between) = statistics.mean, _fit_plda(statistics, options)
        else:
            centre, between = statistics.mean * options.centre, None
            transform = _partial_whitening(statistics.within, options.whitening)
        mapped = cls(centre, transform, between)
        cohort = mapped.rescale(mapped.project(statistics.cohort))
        return cls(centre, transform, between, cohort, options.cohort)

    def project(self, vectors: np.ndarray) -> np.ndarray:
        centred = vectors.astype(np.float64) - self.centre
        return centred if self.transform is None else centred @ self.transform

    def rescale(self, projected: np.ndarray) -> np.ndarray:
        """To the length that the cosine or PLDA expects."""
        if self.between is None:
            return unit(projected)
        deviations = np.sqrt(1 + self.between)
        return unit(projected / deviations) * deviations * np.sqrt(len(deviations))

    def describe(self, projected: np.ndarray) -> Arrays:
        """What `compare` needs of (vectors, dimensions), with a row for each."""
        vectors = self.rescale(projected)
        statistics = np.tile([0.0, 1.0], (len(vectors), 1))
        if self.cohort is not None and self.nearest:
            for row, vector in zip(statistics, vectors, strict=True):
                row[:] = cohort_statistics(self._raw_scores(self.cohort, vector), self.nearest)
        return {"vector": vectors, "cohort": statistics}

    def compare(self, models: Arrays, test: Arrays) -> np.ndarray:
        """The score of each of the described `models` against one described test."""
        scores = self._raw_scores(models["vector"], test["vector"][0])
        return s_norm(scores, models["cohort"], test["cohort"][0])

    def _raw_scores(self, models: np.ndarray, test: np.ndarray) -> np.ndarray:
        return models @ test if self.between is None else plda_ratios(models, test, self.between)


def _fit_plda(statistics: Statistics, options: BackendOptions) -> tuple[np.ndarray, np.ndarray]:
    if not statistics.within.any():
        raise SpkverError("PLDA needs several recordings of some training speakers.")
    size, shrinkage = len(statistics.mean), options.shrinkage
    if shrinkage is None:
        shrinkage = size / (size + int(statistics.speakers))
    transform, between = diagonalise(statistics.within, statistics.between, shrinkage)
    return transform[:, : options.lda], between[: options.lda]


def _partial_whitening(within: np.ndarray, amount: float) -> np.ndarray:
    """Within-class covariance normalisation (Hatch et al., 2006), shrunk towards doing nothing."""
    variances, directions = np.linalg.eigh(within)
    relative = variances / (variances.mean() + 1e-20)
    return directions / np.sqrt(amount * relative + 1 - amount) @ directions.T
