"""How high in frequency the speech of a recording reaches, whatever its sampling rate."""

import numpy as np

from .spectra import FRAMES_PER_SECOND, magnitudes, spread, windows

SPECTRA = 64
"""The most frames that are looked at."""
BAND_HERTZ = 125
CORE = slice(2, 27)
"""The bands that any telephone passes. The levels below are in dB, relative to their mean."""
EMPTY = -50.0
"""A band below this level is empty."""
FAINT = -22.0
"""A band below this level counts only if it rises and falls as speech does."""
SWING = 7.0
"""How far the mean level of such a band is above that of its quieter moments."""


def bandwidth(audio: np.ndarray, rate: int, speech: np.ndarray) -> float:
    """The highest frequency in Hz that carries speech. `speech` has a flag for each frame.

    Where there is nothing to measure, the answer is half the rate.
    """
    size = 4 * round(rate / BAND_HERTZ)
    frames, spoken = windows(audio, size), np.flatnonzero(speech)
    if len(frames) == 0 or len(spoken) == 0:
        return rate / 2
    centres = (spoken[spread(len(spoken), SPECTRA)] + 0.5) * rate / FRAMES_PER_SECOND
    starts = np.clip(centres.astype(int) - size // 2, 0, len(frames) - 1)
    spectra = magnitudes(frames[starts])[:, 1:]
    spectra[:, 0] = 0  # where an offset leaks to
    if spectra.max() == 0:
        return rate / 2
    bands = size // 8
    power = (spectra[:, : 4 * bands] / spectra.max()) ** 2
    power = np.sort(power.reshape(-1, bands, 4) @ np.ones(4, np.float32), axis=0) + 1e-20
    mean = power.mean(axis=0)
    level = 10 * np.log10(mean / mean[CORE].mean())
    swing = 10 * np.log10(mean / power[len(power) // 4])
    live = (level > FAINT) | ((level > EMPTY) & (swing > SWING))
    # Speech fills neighbouring bands, unlike a whine.
    runs = np.flatnonzero(live[2:] & live[1:-1] & live[:-2])
    return float((runs[-1] + 3) * 4 * rate / size) if len(runs) else rate / 2
