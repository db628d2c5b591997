"""The detector's input: a row for each step of 40 ms, which holds two spectra.

A spectrum gives the levels of its bands, and a few measures of its ripple, the pattern that
harmonics leave. The ripple of a voice glides and fades, while that of a note or a tone stays put.
"""

import numpy as np

from .spectra import HOP, RATE, excerpt, magnitudes, mel_bands, windows

FRAMES_PER_STEP = 4
STEP = FRAMES_PER_STEP * HOP
SIZE = 256
BANDS = 24
RIPPLE_EDGES = (0, 600, 1300, 2400, 4000)
"""The ripple is measured between each pair of these frequencies."""
LAGS = (0, 1, 2, 5)
"""It is compared with the ripple of so many spectra before."""
WIDTH = 2 * (BANDS + (len(LAGS) + 1) * (len(RIPPLE_EDGES) - 1))
PEAK_REACH = 25
"""Levels are relative to the loudest band within this many steps, so that gain is of no account."""
DEPTH = 3e-4
"""The share of that peak below which a band counts as empty."""


def _ripple_weights() -> np.ndarray:
    """(bins, regions) means. They leave out the bins that lack neighbours."""
    regions = np.digitize(np.fft.rfftfreq(SIZE, 1 / RATE), RIPPLE_EDGES[1:-1])
    members = np.eye(len(RIPPLE_EDGES) - 1, dtype=np.float32)[regions]
    members[:4] = members[-4:] = 0
    return members / members.sum(axis=0)


TO_BANDS, TO_REGIONS = mel_bands(SIZE, BANDS), _ripple_weights()


def features(audio: np.ndarray, start: int, stop: int) -> np.ndarray:
    """(stop - start, WIDTH), for those steps of audio at 8 kHz."""
    overhang = (SIZE - STEP // 2) // 2
    samples = excerpt(audio, start * STEP - overhang, stop * STEP + overhang)
    spectra = magnitudes(windows(samples, SIZE, STEP // 2))
    bands = spectra @ TO_BANDS
    peak = _nearby_peak(bands)
    levels = 0.5 * np.log(bands / peak + DEPTH) + 2
    spectra += DEPTH * peak
    return np.hstack([levels, *_ripple_measures(spectra)]).reshape(-1, WIDTH)


def _nearby_peak(bands: np.ndarray) -> np.ndarray:
    """(spectra, 1)."""
    peaks = np.ascontiguousarray(bands.reshape(-1, 2 * BANDS).T).max(axis=0)
    padded = excerpt(peaks, -PEAK_REACH, len(peaks) + PEAK_REACH)
    return windows(padded, len(peaks)).max(axis=0).repeat(2)[:, None] + np.float32(1e-20)


def _ripple_measures(spectra: np.ndarray) -> np.ndarray:
    """(measures, spectra, regions): the ripple's likeness to earlier ones, and its glide.

    The spectra are overwritten. They are laid end to end, which makes every shift a cheap slice.
    """
    bins, logs = spectra.shape[1], np.log(spectra, out=spectra).ravel()
    past = max(LAGS) * bins
    history = np.zeros(past + len(logs), np.float32)
    ripple = history[past:]
    np.add(logs[:-4], logs[4:], out=ripple[2:-2])
    ripple *= -0.5
    ripple += logs

    def earlier(values: int) -> np.ndarray:
        return history[past - values :][: len(ripple)]

    def likeness(other: np.ndarray) -> np.ndarray:
        return np.multiply(ripple, other, out=logs).reshape(-1, bins) @ TO_REGIONS

    measures = [likeness(earlier(lag * bins)) for lag in LAGS]
    glide = likeness(np.subtract(earlier(bins + 1), earlier(bins - 1), out=logs))
    doubled = 2 * np.array([*measures, glide])
    return doubled / np.sqrt(1 + np.abs(doubled))  # a pure tone would dwarf everything else
