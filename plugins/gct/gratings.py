"""Pitch candidates from the GCT of wide patches of a whitened spectrogram.

A patch is 2 kHz by 50 ms. Its 2-D transform is taken in two steps, and only at the gratings that a
voice can make: along frequency, cosines with a crest at each harmonic; then along time, a sum that
follows each pitch slope, fanning out as the harmonics of a glide do in so wide a patch.
"""

from functools import cache
from typing import NamedTuple

import numba
import numpy as np
from scipy import fft

from spkver.pitch import frames

WINDOW, FFT_SIZE, BINS = 385, 512, 128
HERTZ = np.arange(BINS) * frames.RATE / FFT_SIZE
POWER_WINDOW = 241
"""Shorter than the spectrogram's window, so that voicing starts and ends sharply."""
STEPS_PER_OCTAVE = 48
SLOPES = np.linspace(-3, 3, 9)
"""In grid steps for each frame: up to 6 octaves a second."""
REACH = 2
"""How many frames a patch has on each side of its centre."""
TIME_SD = 0.8
SLOPE_COST = 0.003
ENVELOPE_SD = 90.0
WHITENING = 0.55
FREQUENCY_DECAY, HARMONIC_DECAY = 0.6, 21.0
OCTAVE_COST, TWELFTH_COST = 0.1, 0.05
LOW_BIAS, RESTORED = 0.1, 0.5
FLATNESS = 0.1
COUNT = 5


class Candidates(NamedTuple):
    """The first three are (frames, COUNT); spare places have a merit of -1."""

    f0: np.ndarray
    merit: np.ndarray
    slope: np.ndarray
    """Octaves for each frame."""
    power: np.ndarray


@cache
def bin_weights() -> np.ndarray:
    """The patch's taper along frequency. Low harmonics are the clearest."""
    edges = np.clip((HERTZ[-1] - HERTZ) / 400, 0, 1) * np.clip(HERTZ / 60, 0, 1)
    return (edges * (1 + HERTZ / 300) ** -FREQUENCY_DECAY).astype(np.float32)


@cache
def envelope_smoother() -> np.ndarray:
    weights = np.exp(-0.5 * ((HERTZ[:, None] - HERTZ) / ENVELOPE_SD) ** 2)
    # Subnormal weights would make the product very slow.
    return (weights / weights.sum(axis=0) * (weights > 1e-6)).astype(np.float32)


@cache
def gratings(floor: float, ceiling: float) -> tuple[np.ndarray, np.ndarray]:
    """A grid of F0, and for each a grating (BINS, grid) of zero mean and about unit norm."""
    steps = np.arange(-2, STEPS_PER_OCTAVE * np.log2(ceiling / floor) + 3)
    grid = floor * 2 ** (steps / STEPS_PER_OCTAVE)
    harmonic, weights = HERTZ[:, None] / grid, bin_weights()[:, None]
    phase = 2 * np.pi * harmonic
    # A half or a third of the true F0 also has a crest at every harmonic.
    waves = np.cos(phase) - OCTAVE_COST * np.cos(phase / 2) - TWELFTH_COST * np.cos(phase / 3)
    taper = np.exp(-harmonic / HARMONIC_DECAY) * np.clip(4 * harmonic - 1, 0, 1)
    waves = taper * (waves - np.average(waves, axis=0, weights=taper * weights))
    waves *= (150 / grid) ** LOW_BIAS / np.sqrt((waves**2 * weights).sum(axis=0))
    # Taking the envelope away also takes part of a high voice's wide ripple.
    waves /= (1 - np.exp(-2 * (np.pi * ENVELOPE_SD / grid) ** 2)) ** RESTORED
    return grid, (waves * weights).astype(np.float32)


def magnitudes(samples: np.ndarray, length: int, step: int) -> np.ndarray:
    """A spectrogram with a Hann window: (windows, FFT_SIZE // 2 + 1)."""
    windows = frames.windows(samples, length, step)
    windows *= (np.hanning(length + 2)[1:-1] * 2 / length).astype(np.float32)
    return np.abs(fft.rfft(windows, FFT_SIZE))


def whiten(spectra: np.ndarray) -> np.ndarray:
    """The harmonic ripple of (frames, BINS) magnitudes, with a norm that is 0 if they are flat."""
    compressed = np.sqrt(spectra + np.float32(1e-8))
    envelope = compressed @ envelope_smoother()
    gain = envelope ** np.float32(-WHITENING)
    ripple = (compressed - envelope) * gain
    norm = np.sqrt((ripple**2 + FLATNESS * (envelope * gain) ** 2) @ bin_weights())
    return ripple / norm[:, None]


def find_candidates(audio: np.ndarray, limits: tuple[float, float]) -> Candidates:
    """The GCT's highest peaks in each frame of 8 kHz audio."""
    grid, waves = gratings(*limits)
    taper = np.exp(-0.5 * (np.arange(-REACH, REACH + 1) / TIME_SD) ** 2)
    taper = (taper / taper.sum()).astype(np.float32)
    pieces = []
    for excerpt in frames.excerpts(audio, WINDOW // 2 + REACH * frames.HOP):
        spectra = magnitudes(excerpt, WINDOW, frames.HOP)[:, :BINS]
        steps, merit, slope = _peaks(whiten(spectra) @ waves, taper, SLOPE_COST)
        f0 = np.clip(grid[0] * 2 ** (steps / STEPS_PER_OCTAVE), *limits).astype(np.float32)
        trim = (WINDOW - POWER_WINDOW) // 2 + REACH * frames.HOP
        brief = magnitudes(excerpt[trim:-trim], POWER_WINDOW, frames.HOP)
        power = brief[:, :BINS] ** 2 @ bin_weights()
        pieces.append((f0, merit, slope / STEPS_PER_OCTAVE, power))
    return Candidates(*(np.concatenate(part) for part in zip(*pieces, strict=True)))


@numba.njit(cache=True, nogil=True, fastmath=True)
def _peaks(rows: np.ndarray, taper: np.ndarray, slope_cost: float) -> np.ndarray:
    """Sum (frames, grid) along each slope. Return the peaks' grid steps, heights and slopes."""
    size, margin = rows.shape[1], int(SLOPES[-1] * REACH)
    padded = np.zeros((len(rows), size + 2 * margin), np.float32)
    padded[:, margin:-margin] = rows
    peaks = np.zeros((3, len(rows) - 2 * REACH, COUNT), np.float32)
    steps, merit, slope = peaks
    merit[:] = -1
    plane, ridge = np.empty((len(SLOPES), size), np.float32), np.empty(size, np.float32)
    for t in range(len(merit)):
        ridge[:] = -1
        for s, rise in enumerate(SLOPES):
            sums = plane[s]
            sums[:] = -slope_cost * abs(rise)
            for d, weight in enumerate(taper):
                row = padded[t + d, margin + round(rise * (d - REACH)) :]
                for k in range(size):
                    sums[k] += weight * row[k]
            for k in range(size):
                ridge[k] = max(ridge[k], sums[k])
        for k in range(1, size - 1):
            left, top, right = ridge[k - 1], ridge[k], ridge[k + 1]
            if top > left and top >= right and top > merit[t].min():
                place = merit[t].argmin()
                steps[t, place] = k + 0.5 * (right - left) / ((top - left) + (top - right))
                merit[t, place], slope[t, place] = top, SLOPES[plane[:, k].argmax()]
    return peaks
