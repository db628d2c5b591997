"""A rough description of a recording's channel, which needs no training."""

from functools import cache

import numpy as np

from spkver.cepstral.filters import filter_bank
from spkver.speech.spectra import HOP, RATE, magnitudes, spread, windows

BANDS, SIZE, MOST_FRAMES = 16, 256, 300
DEPTH = slice(0, BANDS)
"""Where a description holds how far each band's loud frames rise above its quiet ones, in nats."""
COLOUR = slice(BANDS, 2 * BANDS)
"""And where it holds the log spectrum of the loud frames, less its mean."""


def describe_acoustics(audio: np.ndarray, speech: np.ndarray) -> np.ndarray:
    """(2 * BANDS,) from audio at 8 kHz and its `speech` frames. Noise and echo fill the depth."""
    frames = windows(audio, SIZE, HOP)
    spoken = np.flatnonzero(speech[: len(frames)])
    if not len(spoken):
        return np.zeros(2 * BANDS, np.float32)
    powers = magnitudes(frames[spoken[spread(len(spoken), MOST_FRAMES)]]) ** 2 @ _filters()
    levels = np.sort(np.log(powers + np.float32(1e-9 * powers.max() + 1e-30)), axis=0)
    quiet = levels[: 1 + len(levels) // 8].mean(axis=0)
    loud = levels[len(levels) // 2 :].mean(axis=0)
    return np.concatenate([loud - quiet, loud - loud.mean()])


@cache
def _filters() -> np.ndarray:
    return filter_bank(np.fft.rfftfreq(SIZE, 1 / RATE), BANDS, 40, RATE / 2)
