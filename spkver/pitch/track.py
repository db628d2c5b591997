"""A pitch track: F0 over time, for one talker or several."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True, init=False, eq=False)
class PitchTrack:
    """`times` (frames,) are frame centres in seconds; `f0` (frames, talkers) is Hz, or 0."""

    times: np.ndarray
    f0: np.ndarray

    def __init__(self, times: ArrayLike, f0: ArrayLike) -> None:
        """A one-talker `f0` may be flat."""
        times, f0 = np.asarray(times, np.float64), np.asarray(f0, np.float32)
        if f0.ndim == 1:
            f0 = f0[:, None]
        if times.ndim != 1 or f0.ndim != 2 or len(times) != len(f0):
            raise ValueError(f"times has shape {times.shape}, but f0 has {f0.shape}")
        if not (np.isfinite(f0).all() and (f0 >= 0).all()):
            raise ValueError("f0 must be finite and not negative; use 0 for unvoiced frames")
        if not (np.isfinite(times).all() and (np.diff(times) > 0).all()):
            raise ValueError("times must be finite and increasing")
        object.__setattr__(self, "times", times)
        object.__setattr__(self, "f0", f0)

    @property
    def talkers(self) -> int:
        return self.f0.shape[1]

    def at(self, times: np.ndarray) -> np.ndarray:
        """The F0 of the frame nearest to each time: (len(times), talkers)."""
        if not len(self.times):
            return np.zeros((len(times), self.talkers), np.float32)
        return self.f0[np.searchsorted((self.times[1:] + self.times[:-1]) / 2, times)]

    def excerpt(self, start: float, end: float, speed: float = 1) -> "PitchTrack":
        """The track of the audio from `start` to `end` seconds, played `speed` times as fast."""
        inside = slice(*np.searchsorted(self.times, [start, end]))
        return PitchTrack((self.times[inside] - start) / speed, self.f0[inside] * speed)
