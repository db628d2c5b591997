"""What a subsystem sees of one utterance."""

import math
from collections.abc import Callable
from functools import cache, cached_property, partial
from typing import Protocol, Self, runtime_checkable

import numpy as np

from spkver.errors import SpkverError
from spkver.pitch.contour import Contour, f0_on_grid
from spkver.pitch.frames import FRAME_RATE, runs
from spkver.pitch.track import PitchTrack
from spkver.plugin.blame import Named, working_on

WIDEBAND_HERTZ = 4800
"""Speech that reaches above this has not been through a telephone line."""


@runtime_checkable
class Tracks(Named, Protocol):
    """A tracker plugin, as far as a recording needs it."""

    rate: int

    def track(self, audio: np.ndarray, rate: int) -> PitchTrack: ...


class Recording:
    """Audio and its pitch track, each loaded when first asked for. It carries no labels.

    What a subsystem gets holds little but speech: long pauses, other sounds and hum are gone.
    """

    def __init__(
        self,
        name: str,
        audio: Callable[[int], np.ndarray],
        track: Callable[[], PitchTrack] | Tracks | None = None,
        bandwidth: float = math.inf,
        keep_audio: bool = True,
    ) -> None:
        self.name = name
        self.bandwidth = bandwidth
        """The highest frequency, in Hz, that carries speech, whatever the file's sample rate."""
        self._audio: Callable[[int], np.ndarray] = cache(audio) if keep_audio else audio
        self._track = track
        self._read: Callable[[], tuple[np.ndarray, int]] | None = None

    @classmethod
    def of(
        cls,
        name: str,
        read: Callable[[], tuple[np.ndarray, int]],
        track: Callable[[], PitchTrack] | Tracks | None = None,
        bandwidth: float = math.inf,
    ) -> Self:
        """`read` gives the samples and their rate. It is called once, for all rates."""
        read = cache(read)
        recording = cls(name, partial(_resampled, read), track, bandwidth)
        recording._read = read
        return recording

    def audio(self, rate: int) -> np.ndarray:
        """Mono float32 samples at `rate` Hz. Others share the array: do not write to it."""
        return self._audio(rate)

    @property
    def own_rate(self) -> int | None:
        """The sample rate at which the audio was recorded, if that is known."""
        return self._read()[1] if self._read else None

    @property
    def wideband(self) -> bool:
        return self.bandwidth > WIDEBAND_HERTZ

    @cached_property
    def track(self) -> PitchTrack:
        """The track from the system's `pitch.tracker`."""
        if self._track is None:
            raise SpkverError("A subsystem that reads the pitch track must set `evidence`.")
        return self.tracked_by(self._track) if isinstance(self._track, Tracks) else self._track()

    @cached_property
    def contour(self) -> Contour:
        """The track on a regular grid, with the audio that goes with it."""
        return Contour.of([self])

    def tracked_by(self, tracker: Tracks) -> PitchTrack:
        """Run a tracker on the audio."""
        audio = self.audio(tracker.rate)
        with working_on(tracker, f"utterance '{self.name}'"):
            track = tracker.track(audio.copy(), tracker.rate)
            if not isinstance(track, PitchTrack):
                raise TypeError(f"track() must return a PitchTrack, not {type(track).__name__}")
            if len(track.times) and track.times[-1] > len(audio) / tracker.rate + 1:
                raise ValueError("its times run past the audio; they must be in seconds")
        return track

    def only(self, frames: np.ndarray) -> "Recording":
        """The 10 ms frames that are true in `frames`, joined into one recording."""
        if frames.all():
            return self

        def audio(rate: int) -> np.ndarray:
            whole = self.audio(rate)
            stretches = (whole[start:end] for start, end in runs(frames) * rate // FRAME_RATE)
            return np.concatenate([whole[:0], *stretches])

        def track() -> PitchTrack:
            f0 = f0_on_grid(self.track, len(frames))[frames]
            return PitchTrack((np.arange(len(f0)) + 0.5) / FRAME_RATE, f0)

        return Recording(self.name, audio, track, self.bandwidth)


def _resampled(read: Callable[[], tuple[np.ndarray, int]], rate: int) -> np.ndarray:
    from spkver.data.audio import resample

    return resample(*read(), rate)
