"""Intervals and paired tests from a bootstrap over speakers.

Trials that share a speaker are not independent, so speakers are drawn, with replacement. A target
trial then counts as often as its speaker was drawn, and a nontarget trial as the product of its two
speakers' counts. Trials are tallied once by pair of speakers and bin of score, after which all the
replicates are one matrix product.
"""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from spkver.evaluation.costs import DEFAULT_COST, Cost
from spkver.evaluation.metrics import Metrics, decision_losses, log_losses
from spkver.evaluation.roc import Roc, bin_scores

REPLICATES = 1000
RAW_REPLICATES = 200
"""Enough for the interval of a subsystem's raw scores, which no paired test uses."""
FEWEST_SPEAKERS = 5
MOST_GROUPS = 128
"""More speakers than this are dealt into random groups, which are drawn whole."""
QUANTILES = np.array([NormalDist().cdf(z) for z in np.linspace(-3.5, 3, 96)])
"""Where bins end among the target scores: evenly along a DET plot's axis."""

Replicates = dict[str, np.ndarray]


@dataclass(frozen=True)
class Difference:
    """One system's metric minus another's. `p_value` is two-sided."""

    difference: float
    interval: tuple[float, float]
    p_value: float


class SpeakerBootstrap:
    """Draws of the speakers of a trial list. Systems measured on the same draws are paired.

    The arguments have one element for each trial. Speakers are integers.
    """

    def __init__(
        self,
        labels: np.ndarray,
        model_speakers: np.ndarray,
        test_speakers: np.ndarray,
        weights: np.ndarray | None = None,
        seed: int = 0,
    ) -> None:
        self.labels, self.weights = labels, weights
        self.speakers = len(np.unique(model_speakers[labels]))
        """How many speakers have target trials."""
        random = np.random.default_rng(seed)
        present = np.flatnonzero(np.bincount(np.r_[model_speakers, test_speakers]))
        size = min(len(present), MOST_GROUPS)
        group = np.zeros(present[-1] + 1, int)
        group[random.permutation(present)] = np.arange(len(present)) % size
        # Row 0 of `counts` is the list as it stands. The last column is a constant 1.
        counts = np.ones((REPLICATES + 1, size + 1), np.float32)
        counts[1:, :-1] = random.multinomial(size, np.full(size, 1 / size), REPLICATES)
        first, second = group[model_speakers], np.where(labels, size, group[test_speakers])
        pairs = np.maximum(first, second) * size + np.minimum(first, second)
        occurs = np.bincount(pairs) > 0
        self._pair = (occurs.cumsum() - 1)[pairs]
        high, low = np.divmod(np.flatnonzero(occurs), size)
        self._draws = counts[:, high] * counts[:, low]
        self._first_target = int(np.searchsorted(high, size))

    def replicates(
        self, scores: np.ndarray, metrics: Metrics, cost: Cost = DEFAULT_COST, raw: bool = False
    ) -> Replicates:
        """Each metric in each draw, given its value on the whole list. Empty with few speakers.

        `raw` scores are not likelihood ratios. They get fewer draws, and no actual DCF or Cllr.
        """
        if self.speakers < FEWEST_SPEAKERS or metrics.eer is None:
            return {}
        draws = self._draws[: 1 + (RAW_REPLICATES if raw else REPLICATES)]
        ordered = np.sort(scores[self.labels])
        levels = np.unique(ordered[(QUANTILES * len(ordered)).astype(int)])
        bins = bin_scores(scores, levels)
        roc = Roc(*self._tally(draws, bins, 2 * len(levels) + 1, self.weights))
        totals = roc.targets.sum(-1), roc.nontargets.sum(-1)

        def total_loss(losses: np.ndarray) -> np.ndarray:
            weighted = losses if self.weights is None else losses * self.weights
            sums = self._tally(draws, 0, 1, weighted)
            return sums[0][:, 0] / totals[0] + sums[1][:, 0] / totals[1]

        # A draw that lacks a class gives NaN, and is left out later.
        with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
            drawn = {
                "eer": roc.eer(),
                "min_dcf": roc.min_dcf(cost),
                "fa_at_1_miss": roc.false_alarm_at(0.01),
                "fa_at_10_miss": roc.false_alarm_at(0.1),
            }
            if not raw:
                drawn["act_dcf"] = total_loss(decision_losses(scores, self.labels, cost))
                drawn["cllr"] = total_loss(log_losses(scores, self.labels))
            # Row 0 shows the small error of binning, which is taken off.
            return {
                name: np.clip(
                    values[1:] - values[0] + getattr(metrics, name),
                    0,
                    np.inf if name in ("act_dcf", "cllr") else 1,
                )
                for name, values in drawn.items()
            }

    def _tally(
        self, draws: np.ndarray, bins: np.ndarray | int, size: int, weights: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The weight of targets and of nontargets in each bin: two of (draws, size)."""
        cells = np.bincount(self._pair * size + bins, weights, draws.shape[1] * size)
        table, split = cells.reshape(-1, size).astype(np.float32), self._first_target
        return draws[:, split:] @ table[split:], draws[:, :split] @ table[:split]


def intervals(replicates: Replicates) -> dict[str, tuple[float, float]]:
    """The central 95% of each metric's replicates."""
    finite = {name: values[np.isfinite(values)] for name, values in replicates.items()}
    return {name: _central(values) for name, values in finite.items() if values.size}


def paired_test(
    system: tuple[Metrics, Replicates], baseline: tuple[Metrics, Replicates]
) -> dict[str, Difference]:
    """The system minus the baseline in each metric. Both must come from the same bootstrap."""
    tests = {}
    for name, values in system[1].items():
        others = baseline[1][name]
        if (finite := np.isfinite(values + others)).any():
            change = values[finite] - others[finite]
            tail = min((change <= 0).sum(), (change >= 0).sum())
            tests[name] = Difference(
                getattr(system[0], name) - getattr(baseline[0], name),
                _central(change),
                min(1.0, float(2 * (tail + 1) / (len(change) + 1))),
            )
    return tests


def _central(values: np.ndarray) -> tuple[float, float]:
    low, high = np.quantile(values, [0.025, 0.975]).tolist()
    return low, high
