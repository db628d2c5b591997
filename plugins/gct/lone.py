"""Peak picking for a lone talker. The paper has only mixtures, and gives no rule for its peaks.

A patch without harmonics has a peak too, anywhere, and would pull a centroid away from the voice.
With one talker, the true peaks are those that agree.
"""

import numpy as np

from .gratings import HERTZ

AGREEING = 0.1
"""Two peaks agree if their F0s are within this share."""
NUDGES = np.linspace(1 - AGREEING, 1 + AGREEING, 41, dtype=np.float32)
LOW_BINS = 96
"""The harmonics below 1.5 kHz, which even a glide leaves sharp."""


def consensus(f0: np.ndarray, heights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The F0 that each step's peaks (steps, bands) support most, and how many agree with it."""
    near = np.abs(np.log(f0[:, :, None] / f0[:, None, :])) < AGREEING
    support = np.vecdot(near, np.sqrt(heights)[:, None, :])
    agreeing = near[np.arange(len(f0)), support.argmax(axis=1)]
    return f0.mean(axis=1, where=agreeing), agreeing.sum(axis=1)


def sharpen(f0: np.ndarray, spectra: np.ndarray) -> np.ndarray:
    """Move each step's F0 until its multiples lie on the crests of its spectrum (steps, bins).

    A patch holds two or three harmonics, whose spacing alone can be several percent off.
    """
    trials = f0[:, None].astype(np.float32) * NUDGES
    gratings = np.cos(2 * np.pi * HERTZ[:LOW_BINS].astype(np.float32) / trials[..., None])
    tapered = spectra[:, None, :LOW_BINS] ** 2 * np.hanning(2 * LOW_BINS)[LOW_BINS:]
    return trials[np.arange(len(f0)), np.vecdot(gratings, tapered).argmax(axis=1)]
