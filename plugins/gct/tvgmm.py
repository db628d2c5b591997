"""The Gaussian mixture with time-varying means (TVGMM), fitted by EM: the paper's section 3.1."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial import legendre

DEGREE = 4
ANCHOR = 1e-3
"""The weight of a mean's last value, which holds it in frames where it has no candidate."""


class Pieces(NamedTuple):
    """Which frames of which talker each polynomial covers. Both arrays are (pieces, length)."""

    cells: np.ndarray
    """Indices into the flattened (frames, talkers) means."""
    shares: np.ndarray
    """The piece's share of the mean there. A cell's shares add up to 1; 0 marks padding."""

    @classmethod
    def whole(cls, frames: int, talkers: int) -> "Pieces":
        """One polynomial for each talker, as in the paper."""
        cells = np.arange(frames * talkers).reshape(frames, talkers).T
        return cls(cells, np.ones(cells.shape))

    @classmethod
    def overlapping(cls, runs: np.ndarray, talkers: int, hop: int) -> "Pieces":
        """Cross-faded pieces of two hops, over runs of (talker, first frame, end frame)."""
        counts = (runs[:, 2] - runs[:, 1] - 1) // hop + 2
        talker, start, end = np.repeat(runs, counts, axis=0).T[:, :, None]
        place = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
        frames = start + (place[:, None] - 1) * hop + np.arange(2 * hop)
        fade = 1 - np.abs(np.arange(2 * hop) + 0.5 - hop) / hop
        inside = (frames >= start) & (frames < end)
        return cls(np.clip(frames, start, end - 1) * talkers + talker, fade * inside)


class Observations(NamedTuple):
    """Pitch candidates, all (frames, candidates). A slope is a change of value in one frame."""

    values: np.ndarray
    weights: np.ndarray
    slopes: np.ndarray


@cache
def basis(length: int) -> tuple[np.ndarray, np.ndarray]:
    """Legendre polynomials over `length` frames, and their slopes: both (length, terms)."""
    degree, position = min(DEGREE, length - 1), np.linspace(-1, 1, length)
    slopes = legendre.legval(position, legendre.legder(np.eye(degree + 1))).T
    return legendre.legvander(position, degree), slopes * 2 / max(length - 1, 1)


def posteriors(values: np.ndarray, means: np.ndarray, sd: float, outlier: float) -> np.ndarray:
    """The E-step, equation 11: (talkers, frames, candidates).

    A mean of 0 is an unvoiced talker. `outlier` is the height of a flat component, against 1 at a
    Gaussian's peak.
    """
    # In place: for a long recording this is the largest array.
    heights = (values - means.T[:, :, None]) ** 2
    heights /= -2 * sd**2
    if not outlier:
        heights -= heights.max(axis=0)
    np.exp(np.maximum(heights, -40, out=heights), out=heights)
    heights[means.T == 0] = 0
    heights /= heights.sum(axis=0) + outlier + 1e-30
    return heights


def refit(
    means: np.ndarray, seen: Observations, weights: np.ndarray, pieces: Pieces, slope_weight: float
) -> np.ndarray:
    """The M-step, equation 12: weighted least squares on the candidates' values and slopes."""
    values, slopes = basis(pieces.cells.shape[1])
    mass = weights.sum(axis=2).T
    value_sums, slope_sums = (
        np.einsum("jtk,tk->tj", weights, x) for x in (seen.values, seen.slopes)
    )

    def by_piece(array: np.ndarray) -> np.ndarray:
        return array.ravel()[pieces.cells] * (pieces.shares > 0)

    def gram(masses: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return np.tensordot(masses, columns[:, :, None] * columns[:, None, :], 1)

    normal = gram(by_piece(mass + ANCHOR), values) + slope_weight * gram(by_piece(mass), slopes)
    normal += 1e-9 * np.eye(values.shape[1])  # a piece may have fewer frames than terms
    target = by_piece(value_sums + ANCHOR * means) @ values
    target += slope_weight * by_piece(slope_sums) @ slopes
    curves = np.linalg.solve(normal, target[:, :, None])[:, :, 0] @ values.T
    blended = np.bincount(pieces.cells.ravel(), (curves * pieces.shares).ravel(), means.size)
    return blended.reshape(means.shape)


def fit(
    means: np.ndarray,
    seen: Observations,
    pieces: Pieces,
    sd: float,
    iterations: int,
    outlier: float = 0,
    slope_weight: float = 0,
) -> np.ndarray:
    """Run EM from `means` (frames, talkers) until they settle, with a fixed deviation `sd`."""
    for _ in range(iterations):
        weights = posteriors(seen.values, means.astype(seen.values.dtype), sd, outlier)
        weights *= seen.weights
        means, previous = refit(means, seen, weights, pieces, slope_weight), means
        if np.abs(means - previous).max() < sd / 100:
            break
    return means
