"""Noticing a voice that is higher than a tracker looks.

A sound of 900 Hz also repeats 450 and 300 times a second, so a tracker that stops at 500 Hz reports
one of those with confidence. The spectrum tells them apart: it has only every second or third
harmonic of that estimate.
"""

from functools import cache

import numpy as np

from spkver.pitch import frames
from spkver.speech.spectra import magnitudes, windows

SIZE = 512
"""The spectra are of this many samples at 8 kHz, under a Hann window."""
HERTZ = np.fft.rfftfreq(SIZE, 1 / frames.RATE).astype(np.float32)
COMB_PITCHES = 2 ** (np.arange(48, dtype=np.float32) / 32)
"""As multiples of the lowest. A comb for any higher pitch is part of one of these."""
ON_COMB, UNHEARD_ON_COMB = 0.65, 0.8
"""The share of the power in a high voice's harmonics; more, where the tracker heard no voice."""
LEFT_OVER, BY_CHANCE = 0.005, 0.25
"""The shares of all the power, and of what lies off the comb, that may repeat at the estimate."""
APART = 1.2
"""How many times the estimate a pitch must be, to count as another pitch."""
PROBE = 4
"""A track is tested at one frame in this many."""
VOTES, NEARBY = 4, 5
"""If `VOTES` of `NEARBY` successive tests show a high voice, it is taken to span them all."""


@cache
def combs(lowest: float) -> np.ndarray:
    """(pitches, bins): 1 near each harmonic, with room for the window's width and for a glide."""
    pitch = lowest * COMB_PITCHES[:, None]
    harmonic = pitch * np.maximum(np.rint(HERTZ / pitch), 1)
    reach = np.minimum(25 + 0.02 * harmonic, 0.15 * pitch)
    return (np.abs(HERTZ - harmonic) < reach).astype(np.float32)


def has_high_voice(spectra: np.ndarray, f0: np.ndarray, lowest: float) -> np.ndarray:
    """Which rows of `spectra`, (rows, bins) magnitudes, have a pitch above `lowest` Hz.

    `f0` (rows,) is a tracker's estimate, or 0. A row counts if a comb of higher harmonics holds
    most of its power, and the rest is not periodic at `f0`.
    """
    power = spectra * spectra
    total = np.vecdot(spectra, spectra)
    held = combs(lowest) @ power.T
    held[lowest * COMB_PITCHES[:, None] < APART * f0] = 0
    high = held.max(axis=0) > np.where(f0 > 0, ON_COMB, UNHEARD_ON_COMB) * total

    doubted = np.flatnonzero(high & (f0 > 0))
    if len(doubted):
        rest = power[doubted] * (1 - combs(lowest)[held[:, doubted].argmax(axis=0)])
        repeating = np.vecdot(rest, np.cos(2 * np.pi * HERTZ / f0[doubted, None]))
        high[doubted] = repeating < LEFT_OVER * total[doubted] + BY_CHANCE * rest.sum(axis=1)
    return high


def unvoice_above(ceiling: float, audio: np.ndarray, f0: np.ndarray) -> np.ndarray:
    """The track of 8 kHz audio, unvoiced where it is only a fraction of a pitch above `ceiling`.

    `f0` is (frames,) or (frames, talkers). A frame is kept if any talker's pitch is really there.
    """
    estimates = f0.reshape(len(f0), -1)[::PROBE]
    high = estimates.max(axis=1) > 0
    first = 0
    for excerpt in frames.excerpts(audio, SIZE // 2, 256 * PROBE):
        probes = windows(excerpt, SIZE, PROBE * frames.HOP)
        voiced = np.flatnonzero(high[first : first + len(probes)])
        spectra = magnitudes(probes[voiced])
        for talker_f0 in estimates[first + voiced].T:
            high[first + voiced] &= (talker_f0 == 0) | has_high_voice(spectra, talker_f0, ceiling)
        first += len(probes)
    window = np.ones(NEARBY, int)
    carried = np.convolve(high, window) >= VOTES
    spanned = np.convolve(carried, window)[NEARBY - 1 :] > 0
    checked = f0.copy()
    checked[spanned.repeat(PROBE)[PROBE // 2 :][: len(f0)]] = 0
    return checked
