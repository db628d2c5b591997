"""From audio to F0, a block at a time."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np

from spkver.pitch.frames import count_frames
from spkver.storage import load_arrays

from .columns import assign_columns
from .features import features, pad, peak_level, step_power
from .network import BINS, Network, Outputs, to_hertz, to_position

BLOCK = 512
"""Steps that are analysed at once, so that work stays in the cache and memory is bounded."""
NEIGHBOURS = np.arange(-2, 3)[:, None]
FAVOUR = np.array([0, 0, 0.3], np.float32)
"""Log-odds added for each number of voices: it finds more of the overlaps, for few false ones."""


@cache
def load_network(talkers: int) -> Network:
    return Network(load_arrays(Path(__file__).with_name(f"talkers{talkers}.safetensors")))


def estimate_f0(audio: np.ndarray, talkers: int, floor: float, ceiling: float) -> np.ndarray:
    """(frames, talkers) Hz, from samples at 8 kHz."""
    samples, frames = pad(audio), count_frames(audio)
    power = step_power(samples)
    blocks = [
        (frame_f0(outputs, floor, ceiling), outputs.timbre.copy())
        for outputs in run_blocks(load_network(talkers), samples, peak_level(power))
    ]
    f0, timbre = (np.concatenate(part)[:frames] for part in zip(*blocks, strict=True))
    return f0 if talkers == 1 else assign_columns(f0, timbre, power.repeat(2)[:frames])


def run_blocks(network: Network, samples: np.ndarray, level: np.ndarray) -> Iterator[Outputs]:
    """The outputs, with voicing smoothed. Blocks overlap, so that their seams leave no trace."""
    reach = network.reach + 1  # the smoothing looks one frame further
    for start in range(0, len(level), BLOCK):
        first, end = max(start - reach, 0), start + BLOCK + reach
        pitch, voices, timbre = network(features(samples, level[first:end], first))
        voices[1:-1] = 0.5 * voices[1:-1] + 0.25 * (voices[:-2] + voices[2:])
        own = slice(2 * (start - first), 2 * (start - first + BLOCK))
        yield Outputs(pitch[own], voices[own], timbre[own])


def frame_f0(outputs: Outputs, floor: float, ceiling: float) -> np.ndarray:
    """(frames, talkers) Hz: each frame's voices from the lowest up, then zeros."""
    talkers = outputs.pitch.shape[1]
    voices = (outputs.voices + FAVOUR[: talkers + 1]).argmax(axis=1)
    present = voices[:, None] > np.arange(talkers)
    f0 = np.zeros(present.shape, np.float32)
    f0[present] = peak_f0(outputs.pitch[present], floor, ceiling)
    return f0


def peak_f0(logits: np.ndarray, floor: float, ceiling: float) -> np.ndarray:
    """For each row, the centre of mass of its highest peak between `floor` and `ceiling` Hz."""
    low, high = round(to_position(floor)), round(to_position(ceiling))
    near = logits[:, low : high + 1].argmax(axis=1) + low + NEIGHBOURS
    heights = logits[np.arange(len(logits)), near.clip(0, BINS - 1)]
    mass = np.exp(heights - heights.max(axis=0))
    return np.clip(to_hertz((mass * near).sum(axis=0) / mass.sum(axis=0)), floor, ceiling)
