"""The trackers' time grid: 8 kHz audio, with frame k centred at k x 10 ms."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from spkver.data.audio import resample
from spkver.pitch.track import PitchTrack

RATE = 8000
HOP = 80
FRAME_RATE = RATE // HOP
SILENCE = 1e-11
"""A power below that of 16-bit rounding noise."""


def at_analysis_rate(audio: np.ndarray, rate: int) -> np.ndarray:
    """Float32 samples at `RATE`."""
    return resample(np.ascontiguousarray(audio, np.float32), rate, RATE)


def count_frames(audio: np.ndarray) -> int:
    return len(audio) // HOP + 1


def on_grid(f0: np.ndarray) -> PitchTrack:
    return PitchTrack(np.arange(len(f0)) / FRAME_RATE, f0)


def excerpts(audio: np.ndarray, margin: int, frames: int = 512) -> Iterator[np.ndarray]:
    """Pieces of at most `frames` frames, so that work stays in the cache and memory is bounded.

    Each runs from `margin` samples before its first frame's centre to `margin` after its last
    one's, and has no offset. The recording's end samples are held beyond its ends.
    """
    total = count_frames(audio)
    source = audio if len(audio) else np.zeros(1, np.float32)
    for first in range(0, total, frames):
        start, end = first * HOP - margin, (min(first + frames, total) - 1) * HOP + margin + 1
        inside = source[max(start, 0) : end]
        before = np.full(max(-start, 0), source[0])
        after = np.full(max(end - len(source), 0), source[-1])
        piece = np.concatenate([before, inside, after])
        yield piece - piece.mean()


def windows(samples: np.ndarray, length: int, step: int) -> np.ndarray:
    """Every `step`-th run of `length` samples, as a new array: (windows, length)."""
    return sliding_window_view(samples, length)[::step].copy()


def relative_level(power: np.ndarray, whole: np.ndarray | None = None) -> np.ndarray:
    """Each frame's power in dB, up to 0, against its loud frames or those of `whole`."""
    rank = int(0.98 * (len(power) - 1))
    loud = np.partition(power if whole is None else whole, rank)[rank]
    return np.minimum(10 * np.log10((power + SILENCE) / (loud + 100 * SILENCE)), 0)


def runs(flags: np.ndarray) -> np.ndarray:
    """The start and the exclusive end of each run of true values: (runs, 2)."""
    return np.flatnonzero(np.diff(np.concatenate([[False], flags, [False]]))).reshape(-1, 2)
