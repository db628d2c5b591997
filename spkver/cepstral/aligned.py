"""Statistics of frames under a UBM, which may see fewer of their features than are summed.

A UBM of a few smooth features sorts frames by the sound that is spoken, not by who speaks it. The
fine features of two recordings are then compared sound by sound.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from spkver.cepstral.gmm import Gmm, soft_sums


class Statistics(NamedTuple):
    counts: np.ndarray
    """(components,)"""
    sums: np.ndarray
    """(components, summed features), centred and in units of each component's deviation."""
    difference: np.ndarray
    """Likewise, one half of the frames less the other: what the words add, not voice or channel."""
    fit: float


@dataclass(frozen=True)
class Aligner:
    """The UBM sees the first features of each frame, and the last `means.shape[1]` are summed."""

    ubm: Gmm
    means: np.ndarray
    deviations: np.ndarray
    """Both (components, summed features), as float32."""

    @classmethod
    def fit(cls, ubm: Gmm, frames: np.ndarray, aligning: int) -> Self:
        """If `aligning` is not 0, only the features after so many are summed."""
        if not aligning:
            return cls(ubm, *ubm.standardiser)
        values = frames[:, aligning:]
        moments = np.hstack([values, values**2])
        (counts,), (sums,), _ = soft_sums(ubm, frames[:, :aligning], moments)
        means, squares = np.split(sums / (counts[:, None] + np.float32(1e-3)), 2, axis=1)
        floor = np.float32(0.01) * values.var(axis=0) + np.float32(1e-6)
        return cls(ubm, means, np.sqrt(np.maximum(squares - means**2, floor)))

    def emphasising(self, gains: np.ndarray) -> Self:
        """One whose sums of each feature are so many times as large."""
        return replace(self, deviations=self.deviations / gains)

    def statistics(
        self, frames: np.ndarray, sharpness: float = 1, weights: np.ndarray | None = None
    ) -> Statistics:
        """`sharpness` and `weights` are as in `soft_sums`."""
        seen, summed = frames[:, : self.ubm.means.shape[1]], frames[:, -self.means.shape[1] :]
        counts, sums, fit = soft_sums(self.ubm, seen, summed, sharpness, weights, halves=2)
        first, second = (sums - counts[..., None] * self.means) / self.deviations
        return Statistics(counts.sum(axis=0), first + second, first - second, fit)
