"""Prosody on a regular grid: what a pitch model is given."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from spkver.recording import Recording

RATE, HOP = 8000, 80


class Contour:
    """One talker's prosody every 10 ms. Frame `i` is centred on sample `80 * i + 40` of `audio`."""

    step = HOP / RATE
    rate = RATE

    def __init__(self, f0: np.ndarray, audio: Callable[[], np.ndarray]) -> None:
        self.f0 = f0
        """(frames,) Hz; 0 is unvoiced."""
        self._audio = audio

    @classmethod
    def of(cls, recordings: Sequence[Recording]) -> "Contour":
        """The first track of each recording, one after another."""
        tracks = [recording.track for recording in recordings]
        lengths = [int(t.times[-1] / cls.step) + 1 if len(t.times) else 0 for t in tracks]
        grids = [(np.arange(max(n, 0)) + 0.5) * cls.step for n in lengths]
        # The nudge settles the tie for a track whose frames lie half-way between ours.
        f0 = [track.at(grid - 1e-6)[:, 0] for track, grid in zip(tracks, grids, strict=True)]

        def audio() -> np.ndarray:
            cut = [r.audio(RATE)[: len(g) * HOP] for r, g in zip(recordings, grids, strict=True)]
            return np.concatenate(
                [np.pad(x, (0, len(g) * HOP - len(x))) for x, g in zip(cut, grids, strict=True)]
            )

        return cls(np.concatenate(f0), audio)

    @cached_property
    def audio(self) -> np.ndarray:
        """(80 * frames,) samples at 8 kHz, for measures of voice quality."""
        return self._audio()

    @cached_property
    def energy(self) -> np.ndarray:
        """(frames,) the natural log of the power in about 20 ms."""
        blocks = self.audio.reshape(-1, HOP)
        power = np.pad(np.einsum("ij,ij->i", blocks, blocks) / HOP, 1)
        return np.log(0.25 * power[:-2] + 0.5 * power[1:-1] + 0.25 * power[2:] + 1e-10)
