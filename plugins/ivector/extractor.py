"""The total variability model of Dehak et al. (2011), on `centred_statistics`."""

from functools import cached_property

import numpy as np


class Extractor:
    """`loadings` is (components, dimensions, rank), in units of the UBM's deviations."""

    def __init__(self, loadings: np.ndarray) -> None:
        self.loadings, self.rank = loadings.astype(np.float32), loadings.shape[2]

    @cached_property
    def _gram(self) -> np.ndarray:
        return (self.loadings.transpose(0, 2, 1) @ self.loadings).reshape(len(self.loadings), -1)

    def _posterior(self, counts: np.ndarray, sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The precisions (pieces, rank, rank), and their products with the means."""
        precisions = (counts @ self._gram).reshape(-1, self.rank, self.rank) + np.eye(self.rank)
        linear = sums.reshape(len(sums), -1) @ self.loadings.reshape(-1, self.rank)
        return precisions, linear[..., None]

    def extract(self, counts: np.ndarray, sums: np.ndarray) -> np.ndarray:
        """(pieces, rank) i-vectors, from (pieces, components) counts and their sums."""
        return np.linalg.solve(*self._posterior(counts, sums))[..., 0]

    def expect(self, counts: np.ndarray, sums: np.ndarray) -> list[np.ndarray]:
        """The E-step. Its results for several batches add up."""
        precisions, linear = self._posterior(counts, sums)
        covariances = np.linalg.inv(precisions)
        means = covariances @ linear
        moments = (covariances + means * means.transpose(0, 2, 1)).astype(np.float32)
        return [
            counts.T @ moments.reshape(len(counts), -1),
            sums.reshape(len(sums), -1).T @ means[..., 0].astype(np.float32),
            moments.sum(axis=0, dtype=np.float64),
            np.array(len(counts)),
        ]

    def maximise(self, totals: list[np.ndarray]) -> "Extractor":
        """The M-step, then the minimum-divergence step that keeps the prior standard."""
        weighted, cross, moments, pieces = totals
        weighted = weighted.reshape(-1, self.rank, self.rank) + 1e-3 * np.eye(self.rank)
        cross = cross.reshape(self.loadings.shape).transpose(0, 2, 1)
        loadings = np.linalg.solve(weighted, cross).transpose(0, 2, 1)
        return Extractor(loadings @ np.linalg.cholesky(moments / pieces))
