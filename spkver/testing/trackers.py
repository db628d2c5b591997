"""The checks of a tracker. It is called as the recipe calls it."""

import pickle

import cloudpickle
import numpy as np
import soxr

from spkver.pitch.track import PitchTrack
from spkver.plugin import Tracker
from spkver.plugin.recording import Recording
from spkver.testing.signals import babble, voice
from spkver.testing.suite import TINY_CLIPS, require, require_real_time

TOLERANCE, SHARE = 0.05, 0.8
"""This share of a voice's frames must have an F0 within this fraction of the truth."""


class TrackerChecks:
    def __init__(self, tracker: Tracker) -> None:
        self.tracker, self.rate = tracker, tracker.rate

    def check_tones(self) -> None:
        for hertz in (90, 140, 220, 330):
            self._follows(np.full(self.rate, hertz), self.rate, f"a steady {hertz} Hz")

    def check_glides(self) -> None:
        for start, end in ((110, 220), (280, 160)):
            glide = np.geomspace(start, end, self.rate)
            self._follows(glide, self.rate, f"a glide from {start} to {end} Hz")

    def check_silence(self) -> None:
        voiced = np.count_nonzero(self._track(np.zeros(self.rate, np.float32)).f0)
        require(not voiced, f"{voiced} frames of digital silence are voiced: give them an F0 of 0")

    def check_tiny_clips(self) -> None:
        for samples in TINY_CLIPS:
            self._track(voice(np.full(samples, 150), self.rate), f"a clip of {samples} samples")

    def check_sample_rates(self) -> None:
        for rate in (8000, 16000, 44100):
            self._follows(np.full(rate, 170), rate, f"170 Hz in a recording made at {rate} Hz")

    def check_frame_times(self) -> None:
        # The voice comes late, where a wrong frame rate has added up.
        seconds = np.arange(6 * self.rate) / self.rate
        track = self._track(voice(160.0 * (np.abs(seconds - 5) < 0.4), self.rate))
        times, voiced = track.times, track.times[track.f0.any(axis=1)]
        require(
            len(times) > 1 and 0 <= times[0] < 0.1 and 5.9 < times[-1] < 6.02,
            "the times must be in seconds, and run from the start of the audio to its end",
        )
        require(np.diff(times).max() < 0.051, "frames must come at least every 50 ms")
        require(len(voiced), "no frame of a voice at 160 Hz is voiced")
        require(
            abs(late := np.median(voiced) - 5) <= 0.0151,
            f"a voice centred on 5 s is found {1000 * late:+.0f} ms off: give each frame's centre",
        )

    def check_determinism(self) -> None:
        audio, other = (babble(speaker, 0, 2, self.rate)[0] for speaker in (1, 2))
        copy = TrackerChecks(pickle.loads(cloudpickle.dumps(self.tracker)))
        first, _ = self._track(audio), self._track(other)
        for again, how in ((self, "after another recording"), (copy, "from a worker's copy")):
            f0 = again._track(audio).f0
            same = f0.shape == first.f0.shape and np.allclose(f0, first.f0, rtol=1e-4)
            require(same, f"the same audio gives another track {how}: seed any random numbers")

    def check_speed(self) -> str:
        audio = babble(1, 0, 5, self.rate)[0]
        return require_real_time(lambda: self._track(audio), 5)

    def _track(self, audio: np.ndarray, name: str = "a test signal") -> PitchTrack:
        return Recording(name, lambda _: audio).tracked_by(self.tracker)

    def _follows(self, f0: np.ndarray, rate: int, name: str) -> None:
        pause = rate // 4
        audio = soxr.resample(voice(np.pad(f0.astype(float), pause), rate), rate, self.rate)
        inside = np.arange(rate // 10, len(f0) - rate // 10, rate // 100)
        found = self._track(audio, name).at((inside + pause) / rate)
        right = (np.abs(found / f0[inside, None] - 1) < TOLERANCE).any(axis=1).mean()
        require(
            right >= SHARE,
            f"on {name}, only {right:.0%} of the frames are within {TOLERANCE:.0%}; "
            f"the median estimate is {np.median(found[:, 0]):.0f} Hz",
        )
