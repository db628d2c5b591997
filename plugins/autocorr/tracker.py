"""Candidates from the normalised autocorrelation of the low band, then one Viterbi search."""

from functools import cache

import numpy as np

from spkver.pitch import correlation, frames, viterbi

STEP = 2
"""The correlation is taken at 4 kHz."""
TAPS = 65
LOW_CUT, CORNER = 60.0, 700.0
SPAN = 2
CANDIDATES = 5
TILT = 0.03
JUMP, SWITCH = 1.0, 0.4
THRESHOLD = 0.5
QUIET_DB, PER_DB = -15.0, 0.02
"""The voicing threshold rises by `PER_DB` for each decibel under `QUIET_DB`."""


@cache
def low_band() -> np.ndarray:
    """A zero-phase filter that keeps the first harmonics, and weakens formants and rumble."""
    hertz = np.fft.rfftfreq(512, 1 / frames.RATE)
    gain = hertz**2 / (hertz**2 + LOW_CUT**2) / np.hypot(1, hertz / CORNER) * (hertz < 1400)
    taper = np.hanning(TAPS + 2)[1:-1]
    taps = np.roll(np.fft.irfft(gain), TAPS // 2)[:TAPS] * taper
    return (taps - taper * taps.sum() / taper.sum()).astype(np.float32)


def find_candidates(audio: np.ndarray, floor: float, ceiling: float) -> list[np.ndarray]:
    """F0 and merit, both (frames, CANDIDATES), and the low band's power (frames,)."""
    rate, hop = frames.RATE // STEP, frames.HOP // STEP
    lags = correlation.count_lags(floor, rate)
    margin = correlation.reach(lags, hop, SPAN)
    pieces = []
    for excerpt in frames.excerpts(audio, margin * STEP + TAPS // 2):
        band = frames.windows(excerpt, TAPS, STEP) @ low_band()
        coarse, power = correlation.correlate(band, hop, lags, SPAN, margin)
        fine = correlation.at_full_rate(coarse, rate)
        pieces.append((*correlation.pick_peaks(fine, floor, ceiling, CANDIDATES, TILT), power))
    return [np.concatenate(part) for part in zip(*pieces, strict=True)]


def estimate_f0(audio: np.ndarray, floor: float, ceiling: float) -> np.ndarray:
    """F0 in Hz (frames,) of 8 kHz audio; 0 is unvoiced."""
    f0, merit, power = find_candidates(audio, floor, ceiling)
    unvoiced = THRESHOLD + PER_DB * np.maximum(QUIET_DB - frames.relative_level(power), 0)
    f0, merit = np.column_stack([f0, np.zeros_like(power)]), np.column_stack([merit, unvoiced])
    return viterbi.along(f0, viterbi.best_path(f0, merit, JUMP, SWITCH))
