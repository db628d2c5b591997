"""Voice quality from neighbouring glottal cycles: harmonicity, jitter and shimmer."""

import numpy as np
from numba import njit

SEARCH = 3
"""Samples by which a cycle's length may differ from the track's period."""
MEASURES = 4


@njit(cache=True, fastmath=True)
def cycle_measures(audio: np.ndarray, centres: np.ndarray, periods: np.ndarray) -> np.ndarray:
    """Compare the cycle at each centre with the one before and the one after, all in samples.

    The (frames, 4) columns are: log harmonics-to-noise ratio; log jitter, the relative change in
    length from cycle to cycle; log shimmer, the change in power beyond a steady trend; and the log
    of the exact period over the given one. Frames too near an end keep typical values.
    """
    measures = np.empty((len(centres), MEASURES), np.float32)
    for frame in range(len(centres)):
        period = round(periods[frame])
        start = centres[frame] - period // 2
        if period <= SEARCH or not period + SEARCH <= start <= len(audio) - 2 * period - SEARCH:
            measures[frame] = 2, -4, -2, 0
            continue
        cycle = audio[start : start + period]
        back, like_before, power_before = _match(cycle, audio[start - period - SEARCH :])
        ahead, like_after, power_after = _match(cycle, audio[start + period - SEARCH :])
        likeness = min(max((like_before + like_after) / 2, 0.05), 0.999)
        bend = np.log(power_before * power_after / _dot(cycle, cycle) ** 2)
        measures[frame, 0] = np.log(likeness / (1 - likeness))
        measures[frame, 1] = np.log(abs(ahead + back) / period + 0.002)
        measures[frame, 2] = np.log(abs(bend) + 0.02)
        measures[frame, 3] = np.log((period + (ahead - back) / 2) / periods[frame])
    return measures


@njit(cache=True, fastmath=True, inline="always")
def _dot(a: np.ndarray, b: np.ndarray) -> np.float32:
    total = np.float32(1e-12)
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@njit(cache=True, fastmath=True)
def _match(cycle: np.ndarray, nearby: np.ndarray) -> tuple[float, float, float]:
    """Where `nearby` is most like `cycle`, counting from `SEARCH`; how alike; and its power."""
    best, peak, left, right, previous = 0, -np.inf, 0.0, 0.0, 0.0
    for shift in range(2 * SEARCH + 1):
        product = float(_dot(cycle, nearby[shift:]))
        if product > peak:
            best, peak, left = shift, product, previous
        elif shift == best + 1:
            right = product
        previous = product
    fraction = 0.0
    if 0 < best < 2 * SEARCH:
        fraction = (right - left) / (2 * (2 * peak - left - right) + 1e-20)
        peak += (right - left) * fraction / 4
    other = nearby[best : best + len(cycle)]
    power = float(_dot(other, other))
    return best + fraction - SEARCH, peak / np.sqrt(power * np.float64(_dot(cycle, cycle))), power
