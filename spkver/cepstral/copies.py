"""Turning a training set into a fixed number of test-sized pieces, most of them altered."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from spkver.channels.channel import Channel
from spkver.channels.mixing import add_stretch, at_peak, change_speed, rms
from spkver.data.audio import resample
from spkver.pitch.track import PitchTrack
from spkver.recording import Recording

if TYPE_CHECKING:
    from spkver.runner.training import TrainingSet

PIECE_SECONDS = 10
SPEEDS = (1.0, 0.92, 1.08, 0.84, 1.16)
"""A speaker at another speed counts as another speaker."""
BYSTANDERS, BABBLERS = 24, 8


class Copy(NamedTuple):
    recording: Recording
    speed: int
    """An index into SPEEDS."""
    overlapped: bool
    rng: np.random.Generator


@dataclass(frozen=True)
class Copier:
    """`channels` and `overlaps` are the shares of altered copies with a new channel or a talker."""

    rate: int
    seed: int
    speeds: bool
    channels: float
    overlaps: float
    bystanders: list[np.ndarray]
    babble: np.ndarray

    @classmethod
    def of(
        cls, data: "TrainingSet", rate: int, speeds: bool, channels: float, overlaps: float
    ) -> "Copier":
        """The second talkers and the babble come from the training set itself."""
        length = PIECE_SECONDS * rate
        few = data.sample(BYSTANDERS * data.seconds / len(data.speakers))
        stored = few.compute(lambda recording: {"audio": recording.audio(rate)[:length]})
        voices = [np.resize((s.load() or {})["audio"], length) for s in stored[:BYSTANDERS]]
        babble = np.sum([voice / rms(voice) for voice in voices[:BABBLERS]], axis=0)
        return cls(rate, data.seed, speeds, channels, overlaps, voices, babble)

    def copies(self, recording: Recording, count: float, original: bool) -> Iterator[Copy]:
        """`count` copies of each piece on average, the first one unaltered if `original`."""
        rng = np.random.default_rng([self.seed, zlib.crc32(recording.name.encode()), original])
        audio = recording.audio(self.rate)
        pieces = max(1, round(len(audio) / self.rate / PIECE_SECONDS))
        edges = np.linspace(0, len(audio), pieces + 1).astype(int)
        for start, end in pairwise(edges):
            for index in range(int(count + rng.random())):
                piece, speed, overlapped = audio[start:end], 0, False
                if (index or not original) and len(piece) > self.rate // 10:
                    piece, speed, overlapped = self._alter(piece, rng)
                track = partial(
                    _moved, recording, start / self.rate, end / self.rate, SPEEDS[speed]
                )
                copy = Recording(recording.name, partial(resample, piece, self.rate), track)
                yield Copy(copy, speed, overlapped, rng)

    def _alter(self, audio: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, int, bool]:
        speed = int(rng.integers(len(SPEEDS))) if self.speeds else 0
        audio = change_speed(audio, SPEEDS[speed])
        if rng.random() < self.channels or (self.channels and not speed):
            audio = Channel.draw(self.rate, rng, rng.random() < 0.4, self.babble)(audio, rng)
        if overlapped := rng.random() < self.overlaps:
            other = self.bystanders[rng.integers(len(self.bystanders))]
            audio = at_peak(add_stretch(audio, other, rng.uniform(0, 10), rng))
        return audio, speed, overlapped


def _moved(recording: Recording, start: float, end: float, speed: float) -> PitchTrack:
    """The stored track of a stretch, at a new speed: far cheaper than tracking the copy."""
    return recording.track.excerpt(start, end, speed)
