"""Step (i): a bank of 14 auditory filters, with outputs at 2 kHz.

As in the auditory nerve, low bands carry their waveform and high bands their envelope, which
beats at the pitch when the band holds several harmonics.
"""

from functools import cache

import numba
import numpy as np

from spkver.pitch import frames

STEP = 4
RATE = frames.RATE // STEP
TAPS = 81
WAVEFORM_CENTRES = np.array([110, 190, 280, 380, 490, 610, 740])
ENVELOPE_CENTRES = np.geomspace(900, 3200, 7)
BANDS = len(WAVEFORM_CENTRES) + len(ENVELOPE_CENTRES)
ADAPTATION = 0.8
"""The pole of the high-pass filter that takes the slow level out of an envelope."""


@cache
def filter_bank() -> np.ndarray:
    """Zero-phase Gabor filters (filters, TAPS): each band's cosine, then the envelopes' sines."""
    centres = np.concatenate([WAVEFORM_CENTRES, ENVELOPE_CENTRES])[:, None]
    widths = 55 + 0.09 * centres  # the standard deviation of each passband, in Hz
    seconds = (np.arange(TAPS) - TAPS // 2) / frames.RATE
    tapers = np.exp(-0.5 * (2 * np.pi * widths * seconds) ** 2)
    tapers /= tapers.sum(axis=1, keepdims=True)
    taps = tapers * np.exp(2j * np.pi * centres * seconds)
    taps -= tapers * taps.sum(axis=1, keepdims=True)
    return np.vstack([taps.real, taps.imag[len(WAVEFORM_CENTRES) :]]).astype(np.float32)


def split_bands(audio: np.ndarray) -> np.ndarray:
    """The bands (BANDS, samples) of 8 kHz audio, less `TAPS // 2` samples at each end."""
    outputs = filter_bank() @ frames.windows(audio, TAPS, STEP).T
    envelopes = outputs[len(WAVEFORM_CENTRES) : BANDS]
    np.sqrt(envelopes**2 + outputs[BANDS:] ** 2, out=envelopes)
    _adapt(envelopes, ADAPTATION)
    return outputs[:BANDS]


@numba.njit(cache=True, nogil=True)
def _adapt(envelopes: np.ndarray, pole: float) -> None:
    levels = envelopes[:, 0].astype(np.float64) + 1e-12
    for n in range(envelopes.shape[1]):
        for band in range(len(envelopes)):
            # The tiny constant keeps the level out of the slow subnormal range in silence.
            levels[band] = pole * levels[band] + (1 - pole) * (envelopes[band, n] + 1e-12)
            envelopes[band, n] -= levels[band]
