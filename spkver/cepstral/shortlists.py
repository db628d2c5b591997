"""Gaussian selection: E-steps that evaluate only the components that were lately near a frame."""

import numpy as np
from numba import njit

from spkver.cepstral.gmm import BEAM, BLOCK, Gmm, Posteriors, accumulate, expand, log_joint, prune
from spkver.storage import Arrays

WIDE_BEAM = 12.0
"""Wider than the beam of an E-step, as the components move while a list is in use."""


def shortlist(gmm: Gmm, frames: np.ndarray) -> Arrays:
    """The `components` near each frame, one frame after another, and the `counts` of them."""
    blocks = [prune(joint, WIDE_BEAM) for _, joint in log_joint(gmm, frames)]
    none = np.zeros(0, np.uint16)
    return {
        "counts": np.concatenate([none, *(np.diff(b.starts).astype(np.uint16) for b in blocks)]),
        "components": np.concatenate([none, *(block.components for block in blocks)]),
    }


def listed_statistics(gmm: Gmm, frames: np.ndarray, listed: Arrays) -> np.ndarray:
    """Like `gmm.statistics`, among the components on the frames' `shortlist`."""
    size = len(gmm.natural)
    width = size + -size % 32  # Vector instructions cover it with no remainder.
    natural = np.zeros((len(gmm.weights), width), np.float32)
    natural[:, :size] = gmm.natural.T
    starts = np.r_[0, np.cumsum(listed["counts"], dtype=np.int64)]
    total = np.zeros(natural.shape)
    for first in range(0, len(frames), 16 * BLOCK):
        rows = expand(frames[first : first + 16 * BLOCK], width)
        posteriors = _posteriors(rows, natural, starts[first:], listed["components"])
        sums = np.zeros((1, *natural.shape), np.float32)
        accumulate(posteriors, rows, sums)
        total += sums[0]
    return total[:, :size]


@njit(cache=True, fastmath=True)
def _posteriors(
    rows: np.ndarray, natural: np.ndarray, starts: np.ndarray, listed: np.ndarray
) -> Posteriors:
    most = starts[len(rows)] - starts[0]
    kept_starts = np.zeros(len(rows) + 1, np.int32)
    components, weights = np.empty(most, np.uint16), np.empty(most, np.float32)
    joint, end = np.empty(len(natural), np.float32), 0
    for t in range(len(rows)):
        best, start, count = np.float32(-1e30), end, starts[t + 1] - starts[t]
        for k in range(count):
            component, value = listed[starts[t] + k], np.float32(0)
            for i in range(rows.shape[1]):
                value += natural[component, i] * rows[t, i]
            joint[k], best = value, max(best, value)
        for k in range(count):
            components[end], weights[end] = listed[starts[t] + k], joint[k] - best
            end += joint[k] - best >= -BEAM
        total = np.float32(0)
        for k in range(start, end):
            weights[k] = np.exp(weights[k])
            total += weights[k]
        for k in range(start, end):
            weights[k] /= total
        kept_starts[t + 1] = end
    return Posteriors(kept_starts, components[:end], weights[:end], 0.0)
