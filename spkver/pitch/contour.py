"""Prosody on a regular grid: what a pitch model is given."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Protocol

import numpy as np

from spkver.pitch.frames import HOP, RATE
from spkver.pitch.track import PitchTrack


class Tracked(Protocol):
    """Audio with its pitch track, such as a `Recording`."""

    @property
    def track(self) -> PitchTrack: ...

    def audio(self, rate: int) -> np.ndarray: ...


def f0_on_grid(track: PitchTrack, frames: int) -> np.ndarray:
    """(frames, talkers) F0 at the centres of 10 ms frames."""
    # The nudge settles the tie for a track whose frames lie half-way between ours.
    return track.at((np.arange(frames) + 0.5) * HOP / RATE - 1e-6)


class Contour:
    """One talker's prosody every 10 ms. Frame `i` is centred on sample `80 * i + 40` of `audio`."""

    step = HOP / RATE
    rate = RATE

    def __init__(self, f0: np.ndarray, audio: Callable[[], np.ndarray]) -> None:
        self.f0 = f0
        """(frames,) Hz; 0 is unvoiced."""
        self._audio = audio

    @classmethod
    def of(cls, recordings: Sequence[Tracked]) -> "Contour":
        """The first track of each recording, one after another."""
        tracks = [recording.track for recording in recordings]
        lengths = [max(int(t.times[-1] / cls.step) + 1, 0) if len(t.times) else 0 for t in tracks]
        f0 = [f0_on_grid(track, n)[:, 0] for track, n in zip(tracks, lengths, strict=True)]

        def audio() -> np.ndarray:
            joined = np.zeros(sum(lengths) * HOP, np.float32)
            start = 0
            for length, recording in zip(lengths, recordings, strict=True):
                samples = recording.audio(RATE)[: length * HOP]
                joined[start : start + len(samples)] = samples
                start += length * HOP
            return joined

        return cls(np.concatenate(f0), audio)

    @cached_property
    def audio(self) -> np.ndarray:
        """(80 * frames,) samples at 8 kHz, for measures of voice quality."""
        return self._audio()

    @cached_property
    def cycles(self) -> np.ndarray:
        """(voiced frames, 4): the `cycle_measures` of voice quality."""
        from spkver.pitch.voice import cycle_measures

        rows = np.flatnonzero(self.f0)
        periods = RATE / self.f0[rows].astype(np.float64)
        return cycle_measures(self.audio, rows * HOP + HOP // 2, periods)

    @cached_property
    def energy(self) -> np.ndarray:
        """(frames,) the natural log of the power in about 20 ms."""
        blocks = self.audio.reshape(-1, HOP)
        power = np.zeros(len(blocks) + 2, blocks.dtype)
        power[1:-1] = np.einsum("ij,ij->i", blocks, blocks) / HOP
        return np.log(0.25 * power[:-2] + 0.5 * power[1:-1] + 0.25 * power[2:] + 1e-10)
