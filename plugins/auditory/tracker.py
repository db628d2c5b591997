"""Steps (ii) to (vii): from the bands' correlations to pitch and voicing."""

from functools import cache

import numpy as np

from spkver.pitch import correlation, frames, viterbi
from spkver.pitch.high_voices import unvoice_above

from . import cochlea

HOP = frames.HOP // cochlea.STEP
SPAN = 2
COMPRESSION = 0.45
"""A band's weight in the sum is its power to this exponent, as loudness is."""
CANDIDATES = 5
TILT = 0.1
JUMP, SWITCH = 0.5, 0.2
NEIGHBOUR = 0.6
"""The share of an adjacent frame's periodicity that a frame may claim."""
THRESHOLD = 0.37
QUIET_DB, PER_DB = -15.0, 0.02
"""The voicing threshold rises by `PER_DB` for each decibel under `QUIET_DB`."""


@cache
def white_noise_correlations(lags: int) -> np.ndarray:
    """What step (ii) gives for white noise, on average: (bands, lags)."""
    noise = np.random.default_rng(0).standard_normal(10 * frames.RATE, np.float32)
    margin = correlation.reach(lags, HOP, SPAN)
    bands = cochlea.split_bands(noise)
    return np.array([correlation.correlate(x, HOP, lags, SPAN, margin)[0].mean(1) for x in bands])


def summary_correlation(bands: np.ndarray, lags: int, margin: int) -> tuple[np.ndarray, np.ndarray]:
    """Steps (ii) to (iv): the frames' correlation (frames, 8 kHz lags) and power (frames,)."""
    results = [correlation.correlate(band, HOP, lags, SPAN, margin) for band in bands]
    powers = np.array([power for _, power in results])
    weights = powers**COMPRESSION
    weights /= weights.sum(axis=0)
    noise = white_noise_correlations(lags).T @ weights
    summary = -noise
    for (function, _), weight in zip(results, weights, strict=True):
        summary += function * weight
    # Without this, a band's own ringing would count against a high pitch, and halve it.
    headroom = 1 - np.minimum(correlation.at_full_rate(noise, cochlea.RATE), 0.9)
    return correlation.at_full_rate(summary, cochlea.RATE) / headroom, powers.sum(axis=0)


def find_candidates(audio: np.ndarray, floor: float, ceiling: float) -> list[np.ndarray]:
    """F0 and merit, both (frames, CANDIDATES), and the power (frames,)."""
    lags = correlation.count_lags(floor, cochlea.RATE)
    margin = correlation.reach(lags, HOP, SPAN) + HOP  # a hop more, for the envelopes to settle
    pieces = []
    for excerpt in frames.excerpts(audio, margin * cochlea.STEP + cochlea.TAPS // 2):
        summary, power = summary_correlation(cochlea.split_bands(excerpt), lags, margin)
        pieces.append((*correlation.pick_peaks(summary, floor, ceiling, CANDIDATES, TILT), power))
    return [np.concatenate(part) for part in zip(*pieces, strict=True)]


def greatest_periodicity(f0: np.ndarray, merit: np.ndarray, pitch: np.ndarray) -> np.ndarray:
    """Step (vi): the best peak at the tracked period, in this frame or one beside it.

    A window that straddles a quick change of amplitude correlates badly, and its neighbour well.
    """
    periodicity = np.zeros(len(pitch), np.float32)
    for shift, share in ((0, 1.0), (-1, NEIGHBOUR), (1, NEIGHBOUR)):
        rows = np.clip(np.arange(len(pitch)) + shift, 0, len(pitch) - 1)
        near = np.abs(f0[rows] / pitch[:, None] - 1) < 0.1
        periodicity = np.maximum(periodicity, share * (merit[rows] * near).max(axis=1))
    return periodicity


def estimate_f0(audio: np.ndarray, floor: float, ceiling: float) -> np.ndarray:
    """F0 in Hz (frames,) of 8 kHz audio; 0 is unvoiced."""
    f0, merit, power = find_candidates(audio, floor, ceiling)
    pitch = viterbi.along(f0, viterbi.best_path(f0, merit, JUMP, 0))  # step (v)
    threshold = THRESHOLD + PER_DB * np.maximum(QUIET_DB - frames.relative_level(power), 0)
    evidence = greatest_periodicity(f0, merit, pitch) - threshold
    voiced = viterbi.decide_voicing(evidence, SWITCH)  # step (vii)
    return unvoice_above(ceiling, audio, pitch * voiced)
