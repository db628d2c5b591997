"""The frame grid of this package, and short-time spectra in single precision."""

from functools import cache

import numpy as np

RATE = 8000
"""Hum, speech and turns are all found in audio at this rate."""
FRAMES_PER_SECOND = 100
HOP = RATE // FRAMES_PER_SECOND
"""Frame i is centred on sample (i + 0.5) * HOP."""


@cache
def hann(size: int) -> np.ndarray:
    """A window whose copies, half its size apart, add up to one."""
    return (np.sin(np.pi * (np.arange(size) + 0.5) / size) ** 2).astype(np.float32)


def excerpt(audio: np.ndarray, start: int, stop: int) -> np.ndarray:
    """A float32 copy of `audio[start:stop]`, with zeros where that lies outside the audio."""
    samples = np.zeros(stop - start, np.float32)
    inside = audio[max(start, 0) : max(stop, 0)]
    samples[max(-start, 0) :][: len(inside)] = inside
    return samples


def windows(samples: np.ndarray, size: int, hop: int = 1) -> np.ndarray:
    """A view, (count, size), of every whole window that starts at a multiple of `hop`."""
    count, stride = max((len(samples) - size) // hop + 1, 0), samples.strides[0]
    return np.lib.stride_tricks.as_strided(samples, (count, size), (hop * stride, stride))


def magnitudes(frames: np.ndarray) -> np.ndarray:
    """The spectrum of each row. A sinusoid of amplitude 1 has a peak of 1/4."""
    windowed = np.multiply(frames, hann(frames.shape[1]), dtype=np.float32)
    # With the default norm numpy transforms in double precision, which is far slower.
    return np.abs(np.fft.rfft(windowed, norm="forward"))


def triangles(positions: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """(positions, centres) weights that share each position between its two nearest centres."""
    peaks = np.eye(len(centres))
    return np.stack([np.interp(positions, centres, peak) for peak in peaks], 1).astype(np.float32)


def mel_bands(size: int, count: int) -> np.ndarray:
    """(bins, count) weights that average a spectrum. They leave out the two bins of a DC offset."""
    centres = np.geomspace(90 + 700, 3800 + 700, count) - 700
    weights = triangles(np.fft.rfftfreq(size, 1 / RATE), centres)
    weights[:2] = 0
    return weights / weights.sum(axis=0)


def spread(count: int, most: int) -> np.ndarray:
    """At most `most` evenly spaced indices below `count`."""
    taken = min(count, most)
    return (2 * np.arange(taken) + 1) * count // max(2 * taken, 1)


def moving_sum(values: np.ndarray, reach: int) -> np.ndarray:
    """The sum of each row and the `reach` rows on either side of it."""
    totals = np.zeros((len(values) + 2 * reach + 1, *values.shape[1:]), values.dtype)
    totals[reach + 1 :][: len(values)] = values
    np.cumsum(totals, axis=0, out=totals)
    return totals[2 * reach + 1 :] - totals[: len(values)]
