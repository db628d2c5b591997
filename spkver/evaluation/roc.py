"""The ROC, and the metrics that depend only on the order of the scores.

Trials are counted in bins of rising score. Equal scores share a bin, so their order never matters.
The convex hull and min Cllr follow Brümmer and de Villiers, "The BOSARIS Toolkit" (2013).
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from spkver.evaluation.costs import Cost


def bin_scores(scores: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Bin 2k + 1 holds the scores equal to levels[k], and bin 2k those just below it."""
    below = np.searchsorted(levels, scores)
    return 2 * below + (levels.take(below, mode="clip") == scores)


@dataclass(frozen=True)
class Roc:
    """The weight of the target and nontarget trials in each bin, shaped (..., bins).

    Leading axes, such as bootstrap replicates, carry through to each metric except the hull's.
    """

    targets: np.ndarray
    nontargets: np.ndarray

    @classmethod
    def of(cls, scores: np.ndarray, labels: np.ndarray, weights: np.ndarray | None = None) -> Self:
        """The exact curve, which turns only at the scores of target trials."""
        levels = np.unique(scores[labels])

        def count(chosen: np.ndarray) -> np.ndarray:
            values = scores[chosen]
            if weights is None:
                values.sort()
                total = np.arange(len(values) + 1)
            else:
                order = np.argsort(values)
                values, total = values[order], np.r_[0, np.cumsum(weights[chosen][order])]
            ends = np.c_[values.searchsorted(levels), values.searchsorted(levels, "right")]
            return np.diff(total[ends.ravel()], prepend=0, append=total[-1])

        return cls(count(labels), count(~labels))

    @cached_property
    def miss(self) -> np.ndarray:
        """The miss rate at each threshold, rising from 0 to 1."""
        return _share_below(self.targets)

    @cached_property
    def false_alarm(self) -> np.ndarray:
        """The false-alarm rate at each threshold, falling from 1 to 0."""
        return 1 - _share_below(self.nontargets)

    def eer(self) -> np.ndarray:
        """Where the linearly interpolated curve crosses miss = false alarm."""
        return _at_crossing(self.miss - self.false_alarm, self.miss)

    def false_alarm_at(self, miss: float) -> np.ndarray:
        """The lowest false-alarm rate of the linearly interpolated curve at this miss rate."""
        return _at_crossing(self.miss - miss, self.false_alarm)

    def min_dcf(self, cost: Cost) -> np.ndarray:
        """The normalised cost at the best threshold for each prior."""
        best = [normalised_cost(self.miss, self.false_alarm, beta).min(-1) for beta in cost.betas]
        return np.mean(best, axis=0)

    @cached_property
    def hull(self) -> "Roc":
        """The convex hull: adjacent bins are pooled until their likelihood ratios rise."""
        filled = self.targets + self.nontargets > 0
        counts = np.stack([self.targets[filled], self.nontargets[filled]]).astype(float)
        while not (rises := np.diff(counts[0] / counts.sum(0), prepend=-1) > 0).all():
            counts = np.add.reduceat(counts, np.flatnonzero(rises), axis=1)
        return Roc(*counts)

    def min_cllr(self) -> float:
        """Cllr, in bits, after the best monotonic calibration."""
        shares = np.stack([np.diff(self.hull.miss), -np.diff(self.hull.false_alarm)])
        surprise = np.divide(shares.sum(0), shares, out=np.ones_like(shares), where=shares > 0)
        return float((shares * np.log2(surprise)).sum() / 2)


def normalised_cost(miss: np.ndarray, false_alarm: np.ndarray, beta: float) -> np.ndarray:
    """The detection cost, as a fraction of that of always giving the cheaper answer."""
    return (miss + beta * false_alarm) / min(1, beta)


def _share_below(counts: np.ndarray) -> np.ndarray:
    total = np.insert(counts.cumsum(-1), 0, 0, axis=-1)
    return total / total[..., -1:]


def _at_crossing(rising: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Interpolate `values` at the last place where `rising` is zero."""
    after = np.argmax(rising > 0, axis=-1, keepdims=True)
    x0, x1, y0, y1 = (
        np.take_along_axis(array, index, -1)[..., 0]
        for array in (rising, values)
        for index in (after - 1, after)
    )
    return y0 + (y1 - y0) * x0 / (x0 - x1)
