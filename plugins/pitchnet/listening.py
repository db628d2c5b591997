"""One pass of the network over a recording, a block at a time."""

from typing import NamedTuple

import numpy as np

from spkver.pitch.frames import count_frames
from spkver.pitch.high_voices import has_high_voice

from .features import analyse, pad, peak_level, step_power
from .network import BINS, Network, to_hertz

BLOCK = 512
"""Steps that are analysed at once, so that work stays in the cache and memory is bounded."""
NEIGHBOURS = np.arange(-2, 3)
AROUND = np.clip(np.arange(BINS) + NEIGHBOURS[:, None], 0, BINS - 1)
"""The bins that count towards a peak at each bin: (NEIGHBOURS, BINS)."""
FAVOUR = 0.3
"""Log-odds added for two voices: it finds more of the overlaps, for few false ones."""
TOP = 540.0
"""The highest pitch, in Hz, for which the network can be trusted."""
FAIRLY_HIGH = 255.0
LOUD = 0.1
"""A loud step has this share of the power of the loudest one nearby."""
GLANCE = 4
"""A glance looks at one step in this many."""


class Heard(NamedTuple):
    """What the network made of each frame."""

    f0: np.ndarray
    """(frames, talkers) Hz: each frame's voices from the lowest up, then zeros."""
    timbre: np.ndarray
    """(frames, talkers, n)."""
    too_high: np.ndarray
    """(frames,): whether the spectrum shows a pitch above `TOP`, which `f0` misses."""
    power: np.ndarray
    """(frames,)."""


def listen(network: Network, audio: np.ndarray) -> Heard:
    """Run the network on 8 kHz audio. Blocks overlap, so that their seams leave no trace."""
    samples = pad(audio)
    power = step_power(samples)
    level = peak_level(power)
    loud = power > LOUD * level**2
    reach = network.reach + 1  # the smoothing of voicing looks one frame further
    blocks = []
    for start in range(0, len(level), BLOCK):
        first, end = max(start - reach, 0), start + BLOCK + reach
        features, spectra = analyse(samples, level[first:end], first)
        states = network(features)
        f0 = frame_f0(network, states)
        too_high = high_frames(spectra, f0[::2, 0], loud[first:end])
        own = slice(2 * (start - first), 2 * (start - first + BLOCK))
        blocks.append((f0[own], network.timbre(states)[own], too_high[own]))
    whole = map(np.concatenate, zip(*blocks, strict=True)) if len(blocks) > 1 else blocks[0]
    frames = count_frames(audio)
    return Heard(*(part[:frames] for part in (*whole, power.repeat(2))))


def high_frames(spectra: np.ndarray, f0: np.ndarray, loud: np.ndarray) -> np.ndarray:
    """Which frames have a pitch above `TOP`. The arguments have a row for each step.

    The network hears such a voice as a fairly high one, or as a loud sound with no pitch. A glance
    at those steps usually shows that the rest need no test.
    """
    odd = ((f0 > FAIRLY_HIGH) | (loud & (f0 == 0))).nonzero()[0][GLANCE - 1 :: GLANCE]
    if len(odd) and (f0.max() > TOP or has_high_voice(spectra[odd], f0[odd], TOP).any()):
        return has_high_voice(spectra, f0, TOP).repeat(2)
    return np.zeros(2 * len(f0), bool)


def frame_f0(network: Network, states: np.ndarray) -> np.ndarray:
    """(frames, talkers) Hz. The pitch head runs only on the steps that have a voice."""
    counts = network.count(states)
    counts[1:-1] = 0.5 * counts[1:-1] + 0.25 * (counts[:-2] + counts[2:])
    if network.talkers == 2:
        counts[:, 2] += FAVOUR
    voices = counts.argmax(axis=1)
    voiced_steps = voices[::2] + voices[1::2] > 0
    logits = network.pitch(states.T[voiced_steps].T)
    f0 = np.zeros((len(voices), network.talkers), np.float32)
    f0[voiced_steps.repeat(2)] = peak_f0(logits.reshape(-1, BINS)).reshape(-1, network.talkers)
    return f0 * (voices[:, None] > np.arange(network.talkers))


def peak_f0(logits: np.ndarray) -> np.ndarray:
    """For each row, the centre of mass of its highest peak, in Hz."""
    peaks = logits.argmax(axis=1)
    heights = logits.take(AROUND.take(peaks, axis=1) + np.arange(0, logits.size, BINS))
    mass = np.exp(heights - heights[len(NEIGHBOURS) // 2])
    return to_hertz(peaks + NEIGHBOURS @ mass / mass.sum(axis=0))
