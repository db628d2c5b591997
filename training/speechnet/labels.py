"""Which frames of a clean recording are speech, by a rule on their level."""

import numpy as np
from scipy import ndimage

from spkver.speech.spectra import HOP, excerpt, magnitudes, windows

SPEECH, OTHER, UNSURE = 1, 0, -1


def label_frames(clean: np.ndarray) -> np.ndarray:
    """SPEECH, OTHER or UNSURE for each frame of clean speech, by its level above 150 Hz."""
    frames = windows(excerpt(clean, -HOP // 2, len(clean) + HOP // 2), 2 * HOP, HOP)
    power = magnitudes(frames)[:, 3:] ** 2
    level = 10 * np.log10(power @ np.linspace(1, 6, power.shape[1]) + 1e-12)
    floor, peak = np.percentile(level, [3, 95])
    loud = level > np.clip(floor + 10, peak - 32, peak - 18)
    loud = ndimage.binary_opening(loud, np.ones(4))
    speech = loud | ndimage.binary_closing(loud, np.ones(10))  # the closures of stops
    near = ndimage.binary_dilation(speech, np.ones(7)) | (level > max(floor + 10, peak - 38))
    return np.select([speech, near], [SPEECH, UNSURE], OTHER).astype(np.int8)
