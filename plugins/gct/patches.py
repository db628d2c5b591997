"""The paper's pitch candidates: peaks in the GCT of 600 Hz by 100 ms patches (its section 3)."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from spkver.pitch.frames import HOP, RATE

from . import lone
from .gratings import FFT_SIZE, magnitudes

WINDOW, WINDOW_HOP = 200, 20
"""25 ms, with 90% overlap."""
PATCH_WINDOWS, PATCH_HOP = 40, 10
PATCH_BINS = round(600 * FFT_SIZE / RATE)
FIRST_BINS = np.rint(np.arange(0, RATE / 2 - 600, 150) * FFT_SIZE / RATE).astype(int)
STEP = PATCH_HOP * WINDOW_HOP / HOP
"""The 25 ms between patches, in frames."""
HIGHEST_F0 = 300
"""A patch must hold two harmonics. A slower ripple is a formant as often as a voice."""
QUORUM = 12
"""If this many patches agree on a lone talker's pitch above `HIGHEST_F0`, it is no formant."""
LAG_STEP = 2
MODULATIONS = np.arange(-40, 41, 10)
"""Where the transform is taken along time, in Hz."""


def patch_frames(start: int, end: int) -> np.ndarray:
    """The centres of the patches that cover frames `start` to `end`, in fractional frames."""
    return start + STEP * np.arange(round((end - 1 - start) / STEP) + 1)


@cache
def along_frequency(floor: float, ceiling: float) -> tuple[np.ndarray, np.ndarray]:
    """Pitch periods in samples, and the windowed Fourier matrix that measures them."""
    lags = np.arange(RATE / ceiling - LAG_STEP, RATE / floor + 2 * LAG_STEP, LAG_STEP)
    taper = np.hamming(PATCH_BINS)[:, None]
    across = taper * np.exp(-2j * np.pi * np.arange(PATCH_BINS)[:, None] * lags / FFT_SIZE)
    across -= taper * across.sum(axis=0) / taper.sum()  # removes equation 1's pedestal
    return lags, across.astype(np.complex64)


@cache
def along_time() -> np.ndarray:
    """The windowed Fourier matrix (modulations, PATCH_WINDOWS)."""
    seconds = np.arange(PATCH_WINDOWS) * WINDOW_HOP / RATE
    along = np.hamming(PATCH_WINDOWS) * np.exp(-2j * np.pi * MODULATIONS[:, None] * seconds)
    return along.astype(np.complex64)


def find_candidates(
    audio: np.ndarray, centres: np.ndarray, talkers: int, limits: tuple[float, float]
) -> np.ndarray:
    """F0 (centres, candidates): one peak for each talker, from each patch along frequency.

    A lone talker has one candidate, on which the patches agree.
    """
    floor, ceiling = limits
    usual_ceiling = min(ceiling, max(HIGHEST_F0, 1.5 * floor))
    spans = cut_spans(audio, centres)
    in_time = along_time() @ spans.transpose(0, 2, 1).astype(np.complex64, order="C")
    patches = in_time[:, :, FIRST_BINS[:, None] + np.arange(PATCH_BINS)]
    f0, heights = pick_peaks(patches, talkers, floor, usual_ceiling)
    if talkers == 1:
        usual, _ = lone.consensus(f0, heights)
        higher, votes = lone.consensus(*pick_peaks(patches, 1, floor, ceiling))
        rough = np.where((votes >= QUORUM) & (higher > usual_ceiling), higher, usual)
        f0 = lone.sharpen(rough, spans @ np.hanning(PATCH_WINDOWS))[:, None]
    return f0.clip(floor, ceiling)


def cut_spans(audio: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """The spectrogram's 100 ms around each centre: (centres, bins, PATCH_WINDOWS)."""
    reach = ((PATCH_WINDOWS - 1) * WINDOW_HOP + WINDOW) // 2
    wanted = np.arange(round(centres[0] * HOP) - reach, round(centres[-1] * HOP) + reach)
    samples = audio.take(wanted, mode="clip") if len(audio) else np.zeros(len(wanted), np.float32)
    spectra = magnitudes(samples - samples.mean(), WINDOW, WINDOW_HOP)
    return sliding_window_view(spectra, PATCH_WINDOWS, axis=0)[::PATCH_HOP]


def pick_peaks(
    patches: np.ndarray, count: int, floor: float, ceiling: float
) -> tuple[np.ndarray, np.ndarray]:
    """The F0 and the height of each patch's `count` best peaks, both (centres, bands * count).

    `patches` (centres, modulations, bands, PATCH_BINS) are already transformed along time.
    """
    lags, across = along_frequency(floor, ceiling)
    ridges = np.abs(np.tensordot(patches, across, 1)).max(axis=1)  # (centres, bands, lags)
    places = highest_peaks(ridges, count)
    heights = np.take_along_axis(ridges, np.rint(places).astype(int), axis=-1)
    f0 = RATE / (lags[0] + LAG_STEP * places)  # equation 3
    return f0.reshape(len(patches), -1), heights.reshape(len(patches), -1)


def highest_peaks(ridges: np.ndarray, count: int) -> np.ndarray:
    """The fractional places of the best local maxima along the last axis. The best fills gaps."""
    left, top, right = ridges[..., :-2], ridges[..., 1:-1], ridges[..., 2:]
    heights = np.where((top > left) & (top >= right), top, 0)
    offsets = 0.5 * (right - left) / np.where(heights > 0, (top - left) + (top - right), np.inf)
    best = np.argsort(-heights, axis=-1)[..., np.minimum(np.arange(count), top.shape[-1] - 1)]
    best = np.where(np.take_along_axis(heights, best, -1) > 0, best, best[..., :1])
    return best + 1 + np.take_along_axis(offsets, best, -1)
