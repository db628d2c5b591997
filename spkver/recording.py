"""What a subsystem sees of one utterance."""

from collections.abc import Callable
from functools import cache, cached_property

import numpy as np

from spkver.blame import working_on
from spkver.errors import SpkverError
from spkver.pitch.track import PitchTrack
from spkver.plugin import Tracker


class Recording:
    """Audio and its pitch track, each loaded when first asked for. It carries no labels."""

    def __init__(
        self,
        name: str,
        audio: Callable[[int], np.ndarray],
        track: Callable[[], PitchTrack] | Tracker | None = None,
    ) -> None:
        self.name = name
        self._audio, self._track = cache(audio), track

    def audio(self, rate: int) -> np.ndarray:
        """Mono float32 samples at `rate` Hz. Others share the array: do not write to it."""
        return self._audio(rate)

    @cached_property
    def track(self) -> PitchTrack:
        """The track from the system's `pitch.tracker`."""
        if self._track is None:
            raise SpkverError("A subsystem that reads the pitch track must set `evidence`.")
        return self.tracked_by(self._track) if isinstance(self._track, Tracker) else self._track()

    def tracked_by(self, tracker: Tracker) -> PitchTrack:
        """Run a tracker on the audio."""
        audio = self.audio(tracker.rate)
        with working_on(tracker, f"utterance '{self.name}'"):
            track = tracker.track(audio.copy(), tracker.rate)
            if not isinstance(track, PitchTrack):
                raise TypeError(f"track() must return a PitchTrack, not {type(track).__name__}")
            if len(track.times) and track.times[-1] > len(audio) / tracker.rate + 1:
                raise ValueError("its times run past the audio; they must be in seconds")
        return track
