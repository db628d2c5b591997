"""The vocal tract: a chain of resonators, whose frequencies are the formants."""

import numpy as np

HOP_SECONDS = 0.016
"""The formants may change this often."""
RINGING = 4
"""How many hops the response to one hop lasts."""


def hop_length(rate: int) -> int:
    return round(HOP_SECONDS * rate)


def through_tract(
    source: np.ndarray, rate: int, formants: np.ndarray, bandwidths: np.ndarray, tilt: float
) -> np.ndarray:
    """Filter each hop of `source` with its own resonators, and add up the ringing.

    `formants` are in Hz: (resonators,) for a steady vowel, or (hops, resonators) for one that
    moves. `tilt` is the pole of a low-pass filter that stands for the shape of a glottal pulse.
    """
    hop = hop_length(rate)
    pieces = np.pad(source, (0, -len(source) % hop)).reshape(-1, hop)
    delay = np.exp(-2j * np.pi * np.fft.rfftfreq(RINGING * hop)).astype(np.complex64)
    denominator = 1 - float(tilt) * delay
    for hertz, bandwidth in zip(np.atleast_2d(formants).T, bandwidths, strict=True):
        radius = float(np.exp(-np.pi * bandwidth / rate))
        angle = 2 * np.pi * np.minimum(hertz / rate, 0.48).astype(np.float32)
        resonator = 1 + radius**2 * delay**2 - 2 * radius * delay * np.cos(angle)[:, None]
        denominator = denominator * resonator
    responses = np.fft.irfft(np.fft.rfft(pieces, RINGING * hop) / denominator)
    sound = np.zeros((len(pieces) + RINGING, hop), np.float32)
    for lag, part in enumerate(np.hsplit(responses, RINGING)):
        sound[lag : lag + len(pieces)] += part
    return sound.ravel()[: len(source)]
