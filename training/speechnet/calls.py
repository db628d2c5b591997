"""Simulated calls, in which it is known who speaks when. All audio is float32 at 8 kHz."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spkver.channels.channel import Channel
from spkver.channels.mixing import add_at, change_speed, log_uniform, rms
from spkver.channels.sounds import random_noise
from spkver.speech.spectra import HOP, RATE


class Call(NamedTuple):
    audio: np.ndarray
    talkers: np.ndarray
    """For each frame, whose turn it is."""


def draw_turns(frames: int, rng: np.random.Generator) -> np.ndarray:
    """Turns of 1 to 10 s, none of which is more than 60% of the whole."""
    longest = min(1000, 0.6 * frames)
    lengths = [int(log_uniform(rng, min(100, longest), longest)) for _ in range(frames // 100 + 2)]
    return np.repeat(np.arange(len(lengths)) % 2, lengths)[:frames]


def draw_call(
    readers: Sequence[np.ndarray], seconds: float, rng: np.random.Generator, apart: bool = False
) -> Call:
    """One reader, or two who take turns at one level. They share a channel unless `apart`."""
    frames = int(seconds * RATE / HOP)
    talkers = draw_turns(frames, rng) if len(readers) == 2 else np.zeros(frames, int)
    audio = np.zeros((frames, HOP), np.float32)
    for talker, reader in enumerate(readers):
        samples = HOP * (talkers == talker).sum()
        start = rng.integers(max(len(reader) - samples, 1))
        speech = np.resize(reader[start : start + samples], samples)
        if apart:
            speech = Channel.draw(RATE, rng, telephone=True)(speech, rng)
        audio[talkers == talker] = speech.reshape(-1, HOP) / rms(speech)
    if apart or rng.random() < 0.25:
        return Call(audio.ravel(), talkers)
    return Call(Channel.draw(RATE, rng, rng.random() < 0.5)(audio.ravel(), rng), talkers)


def with_changing_noise(call: Call, rng: np.random.Generator) -> Call:
    """Add a background that becomes another every few seconds, which is no change of talker."""
    pieces = []
    while sum(map(len, pieces)) < len(call.audio):
        noise = random_noise(int(RATE * rng.uniform(2, 8)), RATE, rng)
        pieces.append(noise * (rng.lognormal(0, 0.6) / rms(noise)))
    return call._replace(audio=add_at(call.audio, np.concatenate(pieces), rng.uniform(5, 20)))


def new_voice(reader: np.ndarray, seconds: float, rng: np.random.Generator) -> np.ndarray:
    """A stretch of a reader at another speed, which makes more speakers of the few."""
    speed = log_uniform(rng, 0.9, 1.12)
    samples = int(speed * seconds * RATE)
    start = rng.integers(max(len(reader) - samples, 1))
    return change_speed(reader[start : start + samples], speed)
