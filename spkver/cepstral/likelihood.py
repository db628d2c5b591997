"""Frame log-likelihood ratios of speaker GMMs against a UBM."""

from collections.abc import Sequence

import numpy as np
from numba import njit

from spkver.cepstral.gmm import Gmm, expand, log_joint

DEEPEST = -80.0
"""Logarithms are clipped here before `exp`: float32 denormals are very slow."""


def log_sum_exp(values: np.ndarray) -> np.ndarray:
    """Over the first axis of float32 (components, frames), which is overwritten."""
    peaks = _subtract_peaks(values)
    return np.log(np.exp(values, out=values).sum(axis=0)) + peaks


@njit(cache=True, fastmath=True)
def _subtract_peaks(values: np.ndarray) -> np.ndarray:
    """Take each column's largest value off that column, and return those values."""
    peaks = values[0].copy()
    for k in range(1, len(values)):
        for t in range(len(peaks)):
            peaks[t] = max(peaks[t], values[k, t])
    for k in range(len(values)):
        for t in range(len(peaks)):
            values[k, t] = max(values[k, t] - peaks[t], np.float32(DEEPEST))
    return peaks


def log_likelihoods(naturals: Sequence[np.ndarray], frames: np.ndarray) -> np.ndarray:
    """(models, frames) exact log-likelihoods, given each model's `Gmm.natural`."""
    result = np.empty((len(naturals), len(frames)), np.float32)
    for start in range(0, len(frames), 2048):
        expanded = expand(frames[start : start + 2048]).T
        for row, natural in zip(result, naturals, strict=True):
            row[start : start + 2048] = log_sum_exp(natural.T @ expanded)
    return result


def typicality(ubm: Gmm, frames: np.ndarray) -> float:
    """The mean log-likelihood, for each dimension, of at most about 100 of the frames."""
    some = np.ascontiguousarray(frames[:: 1 + len(frames) // 100])
    return float(log_likelihoods([ubm.natural], some).mean() / frames.shape[1])


def top_components(ubm: Gmm, frames: np.ndarray, top: int) -> tuple[np.ndarray, np.ndarray]:
    """Each frame's best components, and their log posteriors among themselves: (top, frames)."""
    top = min(top, len(ubm.weights))
    blocks = [_largest(joint, top) for _, joint in log_joint(ubm, frames)]
    components, joint = (np.vstack(part).T.copy() for part in zip(*blocks, strict=True))
    return components, joint - log_sum_exp(joint.copy())


@njit(cache=True, fastmath=True)
def _largest(joint: np.ndarray, top: int) -> tuple[np.ndarray, np.ndarray]:
    frames, width = joint.shape
    indices, values = np.empty((frames, top), np.uint16), np.empty((frames, top), np.float32)
    previous, found = np.arange(top), np.empty(width, np.int64)
    for t in range(frames):
        row = joint[t]
        # No winner is below all of the last frame's winners, and speech changes slowly.
        bound = row[previous[0]]
        for k in range(1, top):
            bound = min(bound, row[previous[k]])
        count = 0
        for c in range(width):
            found[count] = c
            count += row[c] >= bound
        for k in range(top):
            best, value = k, row[found[k]]
            for j in range(k + 1, count):
                other = row[found[j]]
                best = j if other > value else best
                value = max(other, value)
            found[k], found[best] = found[best], found[k]
            indices[t, k], values[t, k], previous[k] = found[k], value, found[k]
    return indices, values


def mean_shift(ubm: Gmm, means: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """With only its mean moved, a component's log density rises by `slope @ x + offset`."""
    slopes = (means - ubm.means) / ubm.variances
    offsets = -0.5 * (slopes * (means + ubm.means)).sum(axis=1)
    return _padded(slopes.astype(np.float32)), offsets.astype(np.float32)


def top_ratios(
    shifts: Sequence[tuple[np.ndarray, np.ndarray]],
    frames: np.ndarray,
    components: np.ndarray,
    log_posteriors: np.ndarray,
) -> np.ndarray:
    """(models, frames) log-likelihood ratios over `top_components`, for each `mean_shift`."""
    frames = _padded(frames)
    ratios = np.empty((len(shifts), len(frames)), np.float32)
    joint = np.empty(components.shape, np.float32)
    for (slopes, offsets), row in zip(shifts, ratios, strict=True):
        _shifted(slopes, offsets, frames, components, log_posteriors, joint)
        row[:] = log_sum_exp(joint)
    return ratios


def _padded(rows: np.ndarray) -> np.ndarray:
    """Zeros up to a width that vector instructions cover with no remainder."""
    count, width = rows.shape
    padded = np.zeros((count, width + -width % 32), rows.dtype)
    padded[:, :width] = rows
    return padded


@njit(cache=True, fastmath=True)
def _shifted(
    slopes: np.ndarray,
    offsets: np.ndarray,
    frames: np.ndarray,
    components: np.ndarray,
    log_posteriors: np.ndarray,
    out: np.ndarray,
) -> None:
    for k in range(len(components)):
        for t in range(len(frames)):
            c, total = components[k, t], np.float32(0)
            for i in range(frames.shape[1]):
                total += slopes[c, i] * frames[t, i]
            out[k, t] = total + offsets[c] + log_posteriors[k, t]


def mean_of_best(ratios: np.ndarray, share: float) -> np.ndarray:
    """The mean of the highest `share` of each row of (models, frames)."""
    dropped = ratios.shape[1] - max(1, round(share * ratios.shape[1]))
    kept = np.partition(ratios, dropped, axis=1)[:, dropped:] if dropped else ratios
    return kept.mean(axis=1, dtype=np.float64)
