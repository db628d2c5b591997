"""Short-time normalised autocorrelation, and its peaks as pitch candidates."""

from functools import cache

import numba
import numpy as np

from spkver.pitch.frames import RATE, SILENCE

SINC_REACH = 5
"""How many lags on each side an interpolated lag is made from."""


def count_lags(floor: float, rate: int) -> int:
    """How many lags at `rate` it takes to find pitch down to `floor`."""
    return int(rate / floor) + SINC_REACH + 1


def reach(lags: int, hop: int, span: int) -> int:
    """How many samples `correlate` needs on each side of a frame's centre."""
    return (span * hop + lags) // 2 + 1


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def correlate(
    samples: np.ndarray, hop: int, lags: int, span: int, margin: int
) -> tuple[np.ndarray, np.ndarray]:
    """The normalised correlation (lags, frames) and the power (frames,) of float32 samples.

    Frame k is centred on sample `margin + k * hop`. Each lag compares two stretches of `span`
    hops, placed evenly about that centre. `margin` must be at least `reach(lags, hop, span)`.
    """
    frames = (len(samples) - 2 * margin - 1) // hop + 1
    # With one row for each position within a hop, every inner loop runs along time, in SIMD.
    phases = np.zeros((hop, len(samples) // hop + 2), np.float32)
    for column in range(len(samples) // hop + 1):
        for phase, value in enumerate(samples[column * hop : (column + 1) * hop]):
            phases[phase, column] = value
    scales = _inverse_norms(phases, span)
    sums = np.empty(frames + span - 1, np.float32)
    result = np.zeros((lags, frames), np.float32)
    start = margin - span * hop // 2
    for lag in range(lags):
        early = start - lag // 2
        late = early + lag
        sums[:] = 0
        for n in range(hop):
            a, b = _from(phases, early + n), _from(phases, late + n)
            for k in range(len(sums)):
                sums[k] += a[k] * b[k]
        row, a, b = result[lag], _from(scales, early), _from(scales, late)
        _add_runs(sums, span, row)
        for k in range(frames):
            row[k] *= a[k] * b[k]
    return result, _from(scales, start)[:frames] ** -2 / np.float32(span * hop)


@numba.njit(inline="always")
def _from(phases: np.ndarray, sample: int) -> np.ndarray:
    """The values at `sample`, and at every hop after it."""
    return phases[sample % len(phases), sample // len(phases) :]


@numba.njit(inline="always")
def _add_runs(values: np.ndarray, span: int, totals: np.ndarray) -> None:
    for offset in range(span):
        shifted = values[offset:]
        for k in range(len(totals)):
            totals[k] += shifted[k]


@numba.njit(cache=True, fastmath=True, error_model="numpy")
def _inverse_norms(phases: np.ndarray, span: int) -> np.ndarray:
    """One over the norm of the `span` hops that start at each sample, laid out like `phases`."""
    hop, columns = phases.shape
    # Sums from both ends of a hop: a running sum would leave rounding errors in quiet stretches.
    before, after = np.zeros((2, hop + 1, columns), np.float32)
    for n in range(hop):
        m = hop - 1 - n
        for k in range(columns):
            before[n + 1, k] = before[n, k] + phases[n, k] ** 2
        for k in range(columns):
            after[m, k] = after[m + 1, k] + phases[m, k] ** 2
    scales = np.full((hop, columns - span), SILENCE * span * hop, np.float32)
    for n in range(hop):
        row = scales[n]
        _add_runs(after[n], span, row)
        _add_runs(before[n, 1:], span, row)
        for k in range(len(row)):
            row[k] = np.float32(1) / np.sqrt(row[k])
    return scales


@cache
def _interpolator(lags: int, factor: int) -> np.ndarray:
    """A windowed sinc (lags, finer lags), for a function that is even in the lag."""
    fine = np.arange((lags - SINC_REACH) * factor + 2) / factor
    offsets = np.array([fine - sign * np.arange(lags)[:, None] for sign in (1, -1)])
    taper = np.cos(np.pi / 2 * np.clip(offsets / (SINC_REACH + 1), -1, 1)) ** 2
    matrix = (np.sinc(offsets) * taper).sum(axis=0)
    matrix[0] /= 2
    return (matrix / matrix.sum(axis=0)).astype(np.float32)


def at_full_rate(correlation: np.ndarray, rate: int) -> np.ndarray:
    """From (lags, frames) at `rate` to (frames, lags) at 8 kHz."""
    return correlation.T @ _interpolator(len(correlation), RATE // rate)


@numba.njit(cache=True, nogil=True, error_model="numpy")
def pick_peaks(
    correlation: np.ndarray, floor: float, ceiling: float, count: int, tilt: float
) -> tuple[np.ndarray, np.ndarray]:
    """The F0 and merit, both (frames, count), of the best peaks of (frames, lags) at 8 kHz.

    Multiples of a period correlate as well as the period, so a peak's merit is its height less a
    share `tilt` for each octave below the ceiling. Spare places have a merit of -1.
    """
    frames, lags = correlation.shape
    f0 = np.full((frames, count), np.sqrt(floor * ceiling), np.float32)
    merit = np.full((frames, count), -1, np.float32)
    weights = 1 - tilt * np.log2(np.arange(1, lags + 1) * ceiling / RATE)
    for t in range(frames):
        row = correlation[t]
        for lag in range(int(RATE / ceiling), min(int(RATE / floor) + 2, lags - 1)):
            left, top, right = row[lag - 1], row[lag], row[lag + 1]
            if not ((top > left) & (top >= right) & (top > 0)):
                continue
            shift = 0.5 * (right - left) / ((top - left) + (top - right))
            value = (top + 0.25 * (right - left) * shift) * weights[lag - 1]
            worst = 0
            for place in range(1, count):
                if merit[t, place] < merit[t, worst]:
                    worst = place
            if value > merit[t, worst]:
                f0[t, worst] = min(max(RATE / (lag + shift), floor), ceiling)
                merit[t, worst] = value
    return f0, merit
