"""Removing one talker from a mixture, with a comb filter that follows their pitch."""

import numba
import numpy as np

from spkver.pitch.frames import HOP, RATE

REACH = 0.021 * RATE
"""The comb spans this many samples on each side, or two periods if that is more."""


def cancel(audio: np.ndarray, f0: np.ndarray, slope: np.ndarray) -> np.ndarray:
    """8 kHz audio less what repeats at `f0` (frames,), which moves `slope` octaves a frame."""
    return _cancel(audio, f0.astype(np.float64), slope * np.log(2) / HOP, REACH)


@numba.njit(cache=True, nogil=True, fastmath=True)
def _cancel(audio: np.ndarray, f0: np.ndarray, growth: np.ndarray, reach: float) -> np.ndarray:
    residual = audio.copy()
    fade = (1 - np.abs(np.arange(2 * HOP) - HOP) / HOP).astype(np.float32)
    periodic = np.empty(2 * HOP, np.float32)
    for t in np.flatnonzero(f0):
        period, start = RATE / f0[t], (int(t) - 1) * HOP
        span = max(reach, 2 * period)
        teeth = int(span / period - 1e-3)
        periodic[:], total = 0, 0.0
        for tooth in range(-teeth, teeth + 1):
            delay = tooth * period
            weight = np.cos(np.pi / 2 * delay / span) ** 2
            _add_shifted(periodic, audio, start + delay * (1 - growth[t] * delay / 2), weight)
            total += weight
        first = max(-start, 0)
        target, source, gains = residual[start + first :], periodic[first:], fade[first:]
        for n in range(min(len(source), len(target))):
            target[n] -= gains[n] * source[n] / np.float32(total)
    return residual


@numba.njit(inline="always")
def _add_shifted(sums: np.ndarray, audio: np.ndarray, position: float, weight: float) -> None:
    """Add the samples from a fractional `position` on. Beyond the audio there is silence."""
    whole = int(np.floor(position))
    late = np.float32(weight * (position - whole))
    early, skipped = np.float32(weight - late), max(-whole, 0)
    target, source = sums[skipped:], audio[whole + skipped :]
    for n in range(min(len(target), len(source) - 1)):
        target[n] += early * source[n] + late * source[n + 1]
