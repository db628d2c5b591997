"""Picking the frames that stand out from a recording's own floor, as those between words do not."""

import numpy as np

SILENCE_DB = -65
"""Band powers that add up to less are a few steps of a 16-bit converter."""
STEADY_DB = 6
"""Speech swings by more than this. Hum, tones and steady noise do not."""


def loud_frames(powers: np.ndarray, threshold: float) -> np.ndarray:
    """(frames,) whether each row of band powers is loud enough to be of use.

    `threshold` is the share of the way, in decibels, from the noise floor to the loud frames.
    """
    level = 10 * np.log10(powers @ np.ones(powers.shape[1], np.float32) + 1e-20)
    audible = level > SILENCE_DB
    ranked = np.sort(level[audible])
    if not len(ranked):
        return audible
    # The peak is taken high up, so that a recording which is nearly all pause still has speech.
    floor, loud, peak = ranked[(np.array([0.05, 0.95, 0.995]) * (len(ranked) - 1)).astype(int)]
    if peak - floor < STEADY_DB:
        return np.zeros_like(audible)
    if loud - floor < STEADY_DB:
        loud = peak
    return audible & (level >= floor + threshold * (loud - floor)) if threshold else audible
