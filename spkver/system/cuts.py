"""Utterances on their way to a worker, with what earlier stages stored about them."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from spkver.data.audio import read_audio
from spkver.data.datadir import Utterance
from spkver.pitch.frames import FRAME_RATE
from spkver.pitch.track import PitchTrack
from spkver.plugin.recording import Recording
from spkver.plugin.training import Stored
from spkver.storage import Arrays
from spkver.system.hearing import Heard


@dataclass(frozen=True)
class Cut:
    utterance: Utterance
    hearing: Stored | None = None
    """What `hear` returned for `raw()`. Without it, the cut is heard anew each time."""
    track: Stored | None = None
    """The `times` and `f0` of `heard().cleaned`."""
    excerpt: tuple[float, float] | None = None
    """The start and end, in seconds, of the only stretch to use."""

    @property
    def name(self) -> str:
        return self.utterance.id

    @property
    def speaker(self) -> str:
        return self.utterance.speaker

    @property
    def seconds(self) -> float:
        return self.excerpt[1] - self.excerpt[0] if self.excerpt else self.utterance.seconds

    def cropped(self, seconds: float) -> Self:
        """The middle `seconds`, if it is longer."""
        if self.seconds <= seconds:
            return self
        start = (self.excerpt[0] if self.excerpt else 0) + (self.seconds - seconds) / 2
        start = round(start * FRAME_RATE) / FRAME_RATE
        return replace(self, excerpt=(start, start + seconds))

    def raw(self) -> Recording:
        """The audio as it is in the file."""
        return Recording.of(self.name, partial(_read, self.utterance, self.excerpt))

    def heard(self) -> Heard:
        """Its audio is decoded once, however many subsystems use the result."""
        return Heard(self.raw(), self.load_hearing(), self._load_track if self.track else None)

    def recording(self) -> Recording:
        return self.heard().speech

    @cached_property
    def speech_track(self) -> PitchTrack:
        """The track of `recording()`. It is small, and all the cut's copies need it."""
        return self.recording().track

    def load_hearing(self) -> Arrays | None:
        hearing = self.hearing.load() if self.hearing else None
        if hearing and self.excerpt:
            frames = slice(*(round(seconds * FRAME_RATE) for seconds in self.excerpt))
            return hearing | {name: hearing[name][frames] for name in ("speech", "talker")}
        return hearing

    def _load_track(self) -> PitchTrack:
        assert self.track
        track = PitchTrack(**(self.track.load() or {}))
        return track.excerpt(*self.excerpt) if self.excerpt else track


def _read(utterance: Utterance, excerpt: tuple[float, float] | None) -> tuple[np.ndarray, int]:
    return read_audio(utterance.source.excerpt(*excerpt) if excerpt else utterance.source)
