"""Diagonal Gaussian mixtures: posteriors, statistics, EM and MAP (Reynolds et al., 2000).

Log densities are one float32 matrix product of `[x, x^2, 1]` with the mixture's natural
parameters. All but a few components are negligible in any frame, so posteriors are sparse.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numba import njit

BLOCK = 512
GROUP = 8
"""So many components' flags, a byte each, are tested at once as one integer."""
TURN = 32
"""Frames: a syllable or two."""
BEAM = 7.0
"""A component this many nats below a frame's best gets no posterior."""
SOFT_BEAM = 4.0
VARIANCE_FLOOR = 0.01
"""As a share of the variance of all the data."""
MIN_COUNT = 3.0


@dataclass(frozen=True)
class Gmm:
    """`weights` (components,); `means` and `variances` (components, dimensions)."""

    weights: np.ndarray
    means: np.ndarray
    variances: np.ndarray

    @cached_property
    def natural(self) -> np.ndarray:
        """(2 * dimensions + 1, components): `expand(x) @ natural` is log(weight * density)."""
        linear = self.means / self.variances
        spread = (self.means * linear + np.log(2 * np.pi * self.variances)).sum(axis=1)
        constant = np.log(self.weights) - 0.5 * spread
        return np.vstack([linear.T, -0.5 / self.variances.T, constant]).astype(np.float32)

    @cached_property
    def standardiser(self) -> tuple[np.ndarray, np.ndarray]:
        return self.means.astype(np.float32), np.sqrt(self.variances).astype(np.float32)

    def arrays(self) -> dict[str, np.ndarray]:
        return {"weights": self.weights, "means": self.means, "variances": self.variances}


class Posteriors(NamedTuple):
    """Frame `t` has the `weights` of the `components` in `starts[t]:starts[t + 1]`."""

    starts: np.ndarray
    components: np.ndarray
    weights: np.ndarray
    peaks: float
    """The sum of each frame's highest log density."""


@njit(cache=True, fastmath=True)
def expand(frames: np.ndarray, width: int = 0) -> np.ndarray:
    """(frames, 2 * dimensions + 1): `[x, x^2, 1]`, and then zeros up to any greater `width`."""
    count, size = frames.shape
    expanded = np.empty((count, max(2 * size + 1, width)), np.float32)
    for t in range(count):
        x, squares = frames[t], expanded[t, size:]
        for i in range(size):
            expanded[t, i] = x[i]
        for i in range(size):
            squares[i] = x[i] * x[i]
        squares[size] = 1
        squares[size + 1 :] = 0
    return expanded


def log_joint(gmm: Gmm, frames: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Block by block, the expanded frames and their (frames, components) log(weight * density)."""
    for start in range(0, len(frames), BLOCK):
        expanded = expand(np.ascontiguousarray(frames[start : start + BLOCK], np.float32))
        yield expanded, expanded @ gmm.natural


def prune(joint: np.ndarray, beam: float, sharpness: float = 1) -> Posteriors:
    """Normalise each row of log densities over the components within `beam` of its best."""
    starts, components, weights, peaks = _within(joint, np.float32(beam))
    weights *= np.float32(sharpness)
    _normalise(starts, np.exp(weights, out=weights))
    return Posteriors(starts, components, weights, peaks)


@njit(cache=True, fastmath=True)
def _within(
    joint: np.ndarray, beam: np.float32
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """The kept components, how far below the best each is, and the sum of the best."""
    frames, width = joint.shape
    starts = np.zeros(frames + 1, np.int32)
    components, gaps = np.empty(joint.size + GROUP, np.uint16), np.empty(joint.size, np.float32)
    groups = (width + GROUP - 1) // GROUP
    flags, occupied = np.zeros(groups * GROUP, np.uint8), np.empty(groups, np.uint64)
    grouped_flags = flags.view(np.uint64)
    end, peaks = np.uint64(0), 0.0
    for t in range(frames):
        row = joint[t]
        best = _maximum(row)
        peaks += float(best)
        bound, start = best - beam, end
        for c in range(width):
            flags[c] = row[c] >= bound
        # Most groups keep nothing. Both lists grow without a branch, which would be mispredicted.
        count = np.uint64(0)
        for group in range(groups):
            occupied[count] = group * GROUP
            count += np.uint64(grouped_flags[group] != 0)
        for first in occupied[:count]:
            for offset in range(GROUP):
                component = first + np.uint64(offset)
                components[end] = component
                end += np.uint64(flags[component])
        for k in range(start, end):
            gaps[k] = row[components[k]] - best
        starts[t + 1] = end
    return starts, components[:end], gaps[:end], peaks


@njit(cache=True, fastmath=True)
def _maximum(row: np.ndarray) -> np.float32:
    """Compared as integers of the same order, which the compiler vectorises, unlike floats."""
    bits, best = row.view(np.int32), np.int32(-(2**31))
    for c in range(len(bits)):
        best = max(best, np.int32(bits[c] ^ ((bits[c] >> 31) & 0x7FFFFFFF)))
    return np.int32(best ^ ((best >> 31) & 0x7FFFFFFF)).view(np.float32)


@njit(cache=True, fastmath=True)
def _normalise(starts: np.ndarray, weights: np.ndarray) -> None:
    for t in range(len(starts) - 1):
        own = weights[starts[t] : starts[t + 1]]
        scale = np.float32(1) / own.sum()
        for k in range(len(own)):
            own[k] *= scale


@njit(cache=True, fastmath=True)
def accumulate(posteriors: Posteriors, values: np.ndarray, sums: np.ndarray) -> None:
    """Add each frame's row of `values`, times its posteriors, to `sums`.

    That is (parts, components, columns), and the parts take turns of TURN frames.
    """
    starts, components, weights, _ = posteriors
    for t in range(len(values)):
        row, part = values[t], sums[t // TURN % len(sums)]
        for k in range(starts[t], starts[t + 1]):
            weight, target = weights[k], part[components[k]]
            for i in range(len(row)):
                target[i] += weight * row[i]


def statistics(gmm: Gmm, frames: np.ndarray, beam: float = BEAM) -> np.ndarray:
    """The E-step: (components, 2 * dimensions + 1) posterior-weighted sums of `[x, x^2, 1]`."""
    total = np.zeros(gmm.natural.shape[::-1])
    for start in range(0, len(frames), 64 * BLOCK):
        sums = np.zeros(total.shape, np.float32)
        for expanded, joint in log_joint(gmm, frames[start : start + 64 * BLOCK]):
            accumulate(prune(joint, beam), expanded, sums[None])
        total += sums
    return total


def soft_sums(
    gmm: Gmm,
    frames: np.ndarray,
    values: np.ndarray,
    sharpness: float = 1,
    weights: np.ndarray | None = None,
    halves: int = 1,
) -> tuple[np.ndarray, np.ndarray, float]:
    """Each component's count of `frames`, its sum of their `values`, and how well they fit.

    The fit is the mean log density of a frame's best component, for each dimension. `sharpness`
    scales the log densities: below 1, a frame is shared among more components. `weights` says
    how much each frame counts. Counts and sums have a first axis of `halves`: if that is 2, the
    frames are dealt to two halves in turns.
    """
    size, fit = values.shape[1], 0.0
    sums = np.zeros((halves, len(gmm.weights), 32 * (size // 32 + 1)), np.float32)
    for block, (_, joint) in enumerate(log_joint(gmm, frames)):
        rows = slice(block * BLOCK, (block + 1) * BLOCK)
        # `[values, 1]`, padded to a width that vector instructions cover with no remainder.
        padded = np.zeros((len(joint), sums.shape[2]), np.float32)
        padded[:, :size], padded[:, size] = values[rows], 1
        if weights is not None:
            padded *= weights[rows, None]
        posteriors = prune(joint, SOFT_BEAM / sharpness, sharpness)
        accumulate(posteriors, padded, sums)
        fit += posteriors.peaks
    return sums[..., size], sums[..., :size], fit / max(frames.size, 1)


def centred_statistics(
    gmm: Gmm, frames: np.ndarray, sharpness: float = 1
) -> tuple[np.ndarray, np.ndarray]:
    """Each component's count, and its sum of frames less its mean, in units of its deviation."""
    (counts,), (sums,), _ = soft_sums(gmm, frames, frames, sharpness)
    means, deviations = gmm.standardiser
    return counts, (sums - counts[:, None] * means) / deviations


def maximise(sums: np.ndarray, previous: Gmm) -> Gmm:
    """The M-step. A component with too few frames keeps its `previous` mean and variance."""
    counts = np.maximum(sums[:, -1:], 1e-3)
    means, squares = np.split(sums[:, :-1] / counts, 2, axis=1)
    overall_mean, overall_square = np.split(sums[:, :-1].sum(axis=0) / counts.sum(), 2)
    floor = VARIANCE_FLOOR * (overall_square - overall_mean**2) + 1e-6
    variances = np.maximum(squares - means**2, floor)
    means = np.where(counts < MIN_COUNT, previous.means, means)
    variances = np.where(counts < MIN_COUNT, previous.variances, variances)
    return Gmm(counts[:, 0] / counts.sum(), means, variances)


def seed_gmm(frames: np.ndarray, components: int, rng: np.random.Generator) -> Gmm:
    """Means at random frames, each with the variance of all the frames."""
    chosen = rng.choice(len(frames), components, replace=len(frames) < components)
    variances = np.tile(frames.var(axis=0, dtype=np.float64) + 1e-6, (components, 1))
    return Gmm(np.full(components, 1 / components), frames[chosen].astype(float), variances)


def train_em(gmm: Gmm, expect: Callable[[Gmm], np.ndarray], iterations: int) -> Gmm:
    """EM, with `expect(gmm)` giving the `statistics` of all the data, however it is held."""
    for _ in range(iterations):
        gmm = maximise(expect(gmm), gmm)
    return gmm


def adapt_means(ubm: Gmm, sums: np.ndarray, relevance: float) -> np.ndarray:
    """MAP means (components, dimensions), from `statistics` under the UBM."""
    first = sums[:, : ubm.means.shape[1]]
    return (first + relevance * ubm.means) / (sums[:, -1:] + relevance)
