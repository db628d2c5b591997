"""Candidates from the normalised autocorrelation of the low band, then one Viterbi search."""

from functools import cache

import numpy as np

from spkver.pitch import correlation, frames, viterbi
from spkver.pitch.high_voices import unvoice_above

STEP = 2
"""The correlation is taken at 4 kHz."""
TAPS, BATCH = 65, 16
WAVEFORM_CORNER, ENVELOPE_CORNER = 450.0, 100.0
LONG, SHORT, ENVELOPE = 0.6, 0.25, 0.15
"""The shares of the waveform over 20 ms, the waveform over 10 ms and the envelope over 20 ms."""
CANDIDATES = 6
TILT = 0.03
JUMP, SWITCH = 1.25, 0.3
THRESHOLD = 0.41
QUIET_DB, PER_DB = -17.0, 0.03
"""The voicing threshold rises by `PER_DB` for each decibel under `QUIET_DB`."""


@cache
def low_band(corner: float) -> np.ndarray:
    """A zero-phase filter that keeps the first harmonics, weakens formants and blocks DC.

    It has a column for each of `BATCH` successive outputs, so that filtering is one matrix product.
    """
    hertz = np.fft.rfftfreq(512, 1 / frames.RATE)
    gain = (hertz < 1400) / np.hypot(1, hertz / corner)
    taper = np.hanning(TAPS + 2)[1:-1]
    taps = np.roll(np.fft.irfft(gain), TAPS // 2)[:TAPS] * taper
    taps -= taper * taps.sum() / taper.sum()
    columns = [np.pad(taps, (STEP * k, STEP * (BATCH - 1 - k))) for k in range(BATCH)]
    return np.column_stack(columns).astype(np.float32)


def find_candidates(audio: np.ndarray, floor: float, ceiling: float) -> list[np.ndarray]:
    """F0 and merit, both (frames, CANDIDATES), and the low band's power (frames,)."""
    rate, hop = frames.RATE // STEP, frames.HOP // STEP
    lags = correlation.count_lags(floor, rate)
    margin = correlation.reach(lags, hop, 2)
    pieces = []
    for excerpt in frames.excerpts(audio, margin * STEP + TAPS // 2):
        padded = np.concatenate([excerpt, np.zeros(STEP * (BATCH - 1), np.float32)])
        runs = frames.windows(padded, TAPS + STEP * (BATCH - 1), STEP * BATCH)
        outputs = (len(excerpt) - TAPS) // STEP + 1
        waveform = (runs @ low_band(WAVEFORM_CORNER)).ravel()[:outputs]
        # Rectifying restores a fundamental that a telephone line has removed.
        envelope = (np.abs(runs) @ low_band(ENVELOPE_CORNER)).ravel()[:outputs]
        long, power = correlation.correlate(waveform, hop, lags, 2, margin)
        short, _ = correlation.correlate(waveform, hop, lags, 1, margin)
        beats, _ = correlation.correlate(envelope, hop, lags, 2, margin)
        fine = correlation.at_full_rate(LONG * long + SHORT * short + ENVELOPE * beats, rate)
        pieces.append((*correlation.pick_peaks(fine, floor, ceiling, CANDIDATES, TILT), power))
    return [np.concatenate(part) for part in zip(*pieces, strict=True)]


def estimate_f0(audio: np.ndarray, floor: float, ceiling: float) -> np.ndarray:
    """F0 in Hz (frames,) of 8 kHz audio; 0 is unvoiced."""
    f0, merit, power = find_candidates(audio, floor, ceiling)
    unvoiced = THRESHOLD + PER_DB * np.maximum(QUIET_DB - frames.relative_level(power), 0)
    f0, merit = np.column_stack([f0, np.zeros_like(power)]), np.column_stack([merit, unvoiced])
    path = viterbi.best_path(f0, merit, JUMP, SWITCH)
    return unvoice_above(ceiling, audio, viterbi.along(f0, path))
