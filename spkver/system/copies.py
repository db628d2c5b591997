"""Turning a training set into a fixed number of test-sized pieces, most of them altered."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from spkver.channels.mixing import add_stretch, at_peak, change_speed, rms
from spkver.pitch.frames import FRAME_RATE, RATE
from spkver.pitch.track import PitchTrack
from spkver.plugin.recording import Recording
from spkver.plugin.training import Augmentation, Stored
from spkver.storage import Arrays
from spkver.system.cuts import Cut
from spkver.system.hearing import WIDE_RATE

PIECE_SECONDS = 8
SHORTEST_SECONDS = 0.5
SPEEDS = (1.0, 0.92, 1.08, 0.84, 1.16)
"""A speaker at another speed counts as another speaker."""
TELEPHONE_SHARE = 0.35
BABBLERS = 8
FULL_SCALE = 32767


@dataclass(frozen=True)
class Copy:
    """One piece of a cut's speech, what is done to it and, once that is done, its audio."""

    name: str
    cut: Cut
    start: float
    end: float
    """Seconds into the cut's speech."""
    bandwidth: float
    speed: float = 1.0
    channel: bool = False
    telephone: bool = False
    overlapped: bool = False
    audio: Stored | None = None

    @property
    def speaker(self) -> str:
        return f"{self.cut.speaker} at {self.speed}"

    @property
    def seconds(self) -> float:
        return (self.end - self.start) / self.speed

    @property
    def rate(self) -> int:
        return WIDE_RATE if self.bandwidth > RATE / 2 else RATE

    def recording(self) -> Recording:
        return Recording.of(self.name, self._read, self._track, self.bandwidth)

    def _read(self) -> tuple[np.ndarray, int]:
        stored = self.audio and self.audio.load()
        assert stored, "the copy has not been rendered"
        return stored["samples"] * np.float32(1 / FULL_SCALE), self.rate

    def _track(self) -> PitchTrack:
        """The cut's stored track at the new speed: far cheaper than tracking the copy."""
        return self.cut.speech_track.excerpt(self.start, self.end, self.speed)


def plan_copies(cuts: Sequence[Cut], how: Augmentation, seed: int) -> list[Copy]:
    """About `how.pieces` copies. The first one of each piece is the piece as it is."""
    pieces = []
    for cut in cuts:
        heard = cut.heard()
        seconds = np.count_nonzero(heard.voice_frames[0]) / FRAME_RATE
        if seconds >= SHORTEST_SECONDS:
            edges = np.linspace(0, seconds, max(1, round(seconds / PIECE_SECONDS)) + 1).tolist()
            bandwidth = heard.cleaned.bandwidth if heard.cleaned.wideband else RATE / 2
            pieces += [(cut, start, end, bandwidth) for start, end in pairwise(edges)]
    each = np.clip(how.pieces / max(len(pieces), 1), 1, how.copies)
    rng, copies = np.random.default_rng(seed), list[Copy]()
    for cut, start, end, bandwidth in pieces:
        copies.append(Copy(f"{cut.name} copy {len(copies)}", cut, start, end, bandwidth))
        for _ in range(int(each + rng.random()) - 1):
            speed = float(rng.choice(SPEEDS)) if how.speeds else 1.0
            channel = rng.random() < how.channels or (speed == 1 and how.channels > 0)
            # A wideband corpus has no telephone speech of its own, so it gets more.
            may_be_telephone = channel or (bandwidth > RATE / 2 and how.channels > 0)
            telephone = may_be_telephone and rng.random() < TELEPHONE_SHARE
            channel = channel or telephone
            overlapped = rng.random() < how.overlaps
            name, band = f"{cut.name} copy {len(copies)}", RATE / 2 if telephone else bandwidth
            copies.append(Copy(name, cut, start, end, band, speed, channel, telephone, overlapped))
    return copies


class Copier:
    """Renders copies. The second talkers and the babble come from the training set itself."""

    def __init__(self, bystanders: dict[int, list[np.ndarray]], seed: int) -> None:
        """`bystanders` holds the same few voices at each sample rate."""
        self.bystanders, self.seed = bystanders, seed
        self.babble = {rate: np.sum(some[:BABBLERS], axis=0) for rate, some in bystanders.items()}
        self._last: tuple[Cut, Recording] | None = None

    @classmethod
    def of(cls, voices: Sequence[Recording], seed: int) -> Self:
        bystanders = {}
        for rate in (RATE, WIDE_RATE):
            sounds = [np.resize(voice.audio(rate), PIECE_SECONDS * rate) for voice in voices]
            bystanders[rate] = [sound / np.float32(rms(sound)) for sound in sounds]
        return cls(bystanders, seed)

    @staticmethod
    def seconds_wanted(how: Augmentation) -> float:
        """So much original audio leaves room for two copies of each piece."""
        return how.pieces * PIECE_SECONDS / min(how.copies, 2)

    def __call__(self, copy: Copy) -> Arrays:
        from spkver.channels.channel import Channel

        rng, rate = np.random.default_rng([self.seed, zlib.crc32(copy.name.encode())]), copy.rate
        audio = self._original(copy.cut).audio(rate)
        audio = change_speed(audio[int(copy.start * rate) : int(copy.end * rate)], copy.speed)
        if copy.channel:
            audio = Channel.draw(rate, rng, copy.telephone, self.babble[rate])(audio, rng)
        if copy.overlapped:
            other = self.bystanders[rate][rng.integers(len(self.bystanders[rate]))]
            audio = add_stretch(audio, other, rng.uniform(0, 10), rng)
        return {"samples": np.rint(at_peak(audio) * FULL_SCALE).astype(np.int16)}

    def _original(self, cut: Cut) -> Recording:
        """A cut's copies come one after another, so it is decoded once."""
        last = self._last
        if last is None or (last[0].name, last[0].excerpt) != (cut.name, cut.excerpt):
            last = self._last = cut, cut.recording()
        return last[1]
