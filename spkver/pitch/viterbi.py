"""Dynamic programming through pitch candidates."""

import numba
import numpy as np


def best_path(
    f0: np.ndarray, merit: np.ndarray, jump: float, switch: float, leap: float = np.inf
) -> np.ndarray:
    """The index of one candidate in each frame, such that merits less costs are greatest.

    `f0` and `merit` are (frames, candidates), and an F0 of 0 is unvoiced. Moving costs `jump` for
    each octave between voiced candidates, up to `leap`, and `switch` for a change of voicing. If
    `f0` is (frames, candidates, talkers), the talkers' costs add up.
    """
    octaves = np.log2(np.maximum(np.atleast_3d(f0), 1), dtype=np.float32, order="C")
    merit = np.ascontiguousarray(merit, np.float32)
    return _viterbi(octaves, merit, float(jump), float(switch), float(leap))


def decide_voicing(evidence: np.ndarray, switch: float) -> np.ndarray:
    """The flags with the greatest sum of `evidence` (frames,), less `switch` for each change."""
    states = np.tile(np.array([0, 100], np.float32), (len(evidence), 1))
    merit = np.column_stack([np.zeros_like(evidence), evidence])
    return best_path(states, merit, 0, switch) == 1


def along(values: np.ndarray, path: np.ndarray) -> np.ndarray:
    """From (frames, candidates, ...) values, those on the path."""
    return values[np.arange(len(path)), path]


@numba.njit(cache=True, nogil=True)
def _viterbi(
    octaves: np.ndarray, merit: np.ndarray, jump: float, switch: float, leap: float
) -> np.ndarray:
    frames, states, talkers = octaves.shape
    path = np.zeros(frames, np.int64)
    if frames == 0:
        return path
    came_from = np.zeros((frames, states), np.int16)
    total, previous = merit[0].astype(np.float64), np.empty(states)
    for t in range(1, frames):
        total, previous = previous, total
        for j in range(states):
            best, origin = -np.inf, 0
            for i in range(states):
                value = previous[i]
                for talker in range(talkers):
                    here, there = octaves[t, j, talker], octaves[t - 1, i, talker]
                    same = (here > 0) == (there > 0)
                    value -= min(jump * abs(here - there), leap) if same else switch
                if value > best:
                    best, origin = value, i
            total[j], came_from[t, j] = best + merit[t, j], origin
    path[-1] = total.argmax()
    for t in range(frames - 1, 0, -1):
        path[t - 1] = came_from[t, path[t]]
    return path
