"""Recognising the same audio in two recordings, whatever their gain, format and start.

A landmark is a run of five peaks of the waveform. Its key holds the times between them, and
whether each is higher than the last. Equal keys suggest where two recordings line up, and
`agree` then compares the waveforms.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

CELL_SECONDS = 0.032
# A peak is the highest sample within this many cells on each side.
REACH_CELLS = 2
QUIETEST_PEAK = 3e-4  # -70 dB: dither and idle lines have no peaks
GAPS, GAP_BITS = 4, 12
# A recording with fewer landmarks than this also gets one from its length and highest peak.
FEW_LANDMARKS = 3

FRAME_SECONDS, LEAST_CORRELATION, QUIET_FRAME_DB = 0.1, 0.9, -25
SLACK_SECONDS = 0.002


class Landmarks(NamedTuple):
    keys: np.ndarray
    times: np.ndarray


def find_landmarks(blocks: Iterable[np.ndarray], rate: int, seconds: float) -> Landmarks:
    """The landmarks in consecutive blocks of mono audio, from a recording of this length.

    The blocks are overwritten.
    """
    times, heights = _peaks(blocks, rate)
    count = max(len(times) - GAPS, 0)
    milliseconds = np.rint(1000 * (times[1:] - times[:-1])).astype(np.int64)
    steps = 2 * np.minimum(milliseconds, 2 ** (GAP_BITS - 1) - 1) + (heights[1:] > heights[:-1])
    keys = steps[:count].copy()
    for gap in range(1, GAPS):
        keys = (keys << GAP_BITS) | steps[gap : gap + count]
    if count < FEW_LANDMARKS and len(times):
        highest = times[heights.argmax()]
        whole = -((round(1000 * seconds) << 32) + round(1000 * highest))
        return Landmarks(np.append(keys, whole), np.append(times[:count], highest))
    return Landmarks(keys, times[:count])


def agree(first: np.ndarray, second: np.ndarray, rate: int) -> np.ndarray:
    """For each frame that is not quiet, whether two aligned waveforms are the same but for gain.

    The alignment may be out by a millisecond or two.
    """
    slack, size = round(SLACK_SECONDS * rate), round(FRAME_SECONDS * rate)
    length = (min(len(first), len(second)) - 2 * slack) // size * size
    if length <= 0:
        return np.zeros(0, bool)
    first = first[slack : slack + length]
    lag = np.abs(np.correlate(second[: length + 2 * slack], first)).argmax()
    frames = np.stack([first, second[lag : lag + length]]).astype(float).reshape(2, -1, size)
    frames -= frames.mean(axis=2, keepdims=True)
    energies = np.square(frames).sum(axis=2)
    loud = (energies > 10 ** (QUIET_FRAME_DB / 10) * energies.max(axis=1, keepdims=True)).any(0)
    products = np.abs((frames[0] * frames[1]).sum(axis=1))
    return (products > LEAST_CORRELATION * np.sqrt(energies.prod(axis=0)))[loud]


def is_steady(audio: np.ndarray, rate: int) -> bool:
    """Whether this is silence, a tone or a hum, which two recordings may share by chance."""
    size = round(FRAME_SECONDS * rate)
    frames = audio[: len(audio) // size * size].reshape(-1, size).astype(float)
    if len(frames) < 2 or np.ptp(frames) < 2 * QUIETEST_PEAK:
        return True
    spectra = np.abs(np.fft.rfft((frames - frames.mean()) * np.hanning(size)))
    return np.square(spectra.mean(axis=0)).sum() > 0.95 * np.square(spectra).mean(axis=0).sum()


def _peaks(blocks: Iterable[np.ndarray], rate: int) -> tuple[np.ndarray, np.ndarray]:
    """The times and heights of the samples that are higher than all near them."""
    size = round(CELL_SECONDS * rate)
    positions, heights = _highest_in_cells(blocks, size)
    is_peak = heights > QUIETEST_PEAK
    for step in range(1, REACH_CELLS + 1):
        # Distances are exact, so that the peaks hardly depend on where the cells begin.
        far = positions[step:] - positions[:-step] > REACH_CELLS * size
        rises = heights[step:] > heights[:-step]
        is_peak[step:] &= far | rises
        is_peak[:-step] &= far | ~rises
    return positions[is_peak] / rate, heights[is_peak]


def _highest_in_cells(blocks: Iterable[np.ndarray], size: int) -> tuple[np.ndarray, np.ndarray]:
    positions, heights = [np.zeros(0, np.intp)], [np.zeros(0, np.float32)]
    left_over, done = np.zeros(0, np.float32), 0
    for block in blocks:
        levels = np.abs(block, out=block)
        if len(left_over):
            levels = np.concatenate([left_over, levels])
        whole = len(levels) // size * size
        # Floats that are not negative are in the same order as integers, which compare faster.
        cells = levels[:whole].view(np.int32).reshape(-1, size)
        highest = cells.argmax(axis=1) + np.arange(0, whole, size)
        positions.append(done + highest)
        heights.append(levels[highest])
        left_over, done = levels[whole:], done + whole
    return np.concatenate(positions), np.concatenate(heights)
