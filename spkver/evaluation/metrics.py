"""Detection metrics on arrays of scores and labels.

Rates are fractions. A trial is accepted if its score is at least the threshold. Actual DCF and Cllr
read the scores as natural-log likelihood ratios. An undefined metric is None.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from spkver.errors import SpkverError
from spkver.evaluation.costs import DEFAULT_COST, Cost
from spkver.evaluation.roc import Roc, normalised_cost


@dataclass(frozen=True)
class Metrics:
    targets: int
    nontargets: int
    eer: float | None = None
    eer_rocch: float | None = None
    min_dcf: float | None = None
    act_dcf: float | None = None
    cllr: float | None = None
    min_cllr: float | None = None
    fa_at_1_miss: float | None = None
    fa_at_10_miss: float | None = None


def evaluate(
    scores: ArrayLike,
    labels: ArrayLike,
    cost: Cost = DEFAULT_COST,
    partitions: ArrayLike | None = None,
) -> Metrics:
    """Measure scores against labels that are true for target trials.

    With `partitions`, a name or number for each trial, every partition weighs the same.
    """
    scores, labels = check_trials(scores, labels)
    targets = int(labels.sum())
    if targets in (0, len(labels)):
        return Metrics(targets, len(labels) - targets)
    weights = None if partitions is None else equalising_weights(partitions, labels)
    roc = Roc.of(scores, labels, weights)
    return Metrics(
        targets=targets,
        nontargets=len(labels) - targets,
        eer=float(roc.eer()),
        eer_rocch=float(roc.hull.eer()),
        min_dcf=float(roc.min_dcf(cost)),
        act_dcf=actual_dcf(scores, labels, cost, weights),
        cllr=cllr(scores, labels, weights),
        min_cllr=roc.min_cllr(),
        fa_at_1_miss=float(roc.false_alarm_at(0.01)),
        fa_at_10_miss=float(roc.false_alarm_at(0.1)),
    )


def check_trials(scores: ArrayLike, labels: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Float scores and Boolean labels, one of each for a trial."""
    scores, labels = np.asarray(scores, float), np.asarray(labels)
    if scores.ndim != 1 or scores.shape != labels.shape:
        raise SpkverError(f"Give a label for each score, not {labels.shape} for {scores.shape}.")
    if labels.dtype != bool and not np.isin(labels, (0, 1)).all():
        raise SpkverError("Labels must be True or 1 for a target trial, and False or 0 otherwise.")
    if (nan := np.flatnonzero(np.isnan(scores))).size:
        raise SpkverError(f"{nan.size} of the scores are NaN, the first at index {nan[0]}.")
    return scores, labels.astype(bool, copy=False)


def equalising_weights(partitions: ArrayLike, labels: np.ndarray) -> np.ndarray:
    """Weights under which all partitions have as many targets, and as many nontargets."""
    if np.shape(partitions) != labels.shape:
        raise SpkverError(f"Give a partition for each of the {len(labels)} trials.")
    names = np.asarray(partitions)
    cells = 2 * np.searchsorted(np.unique(names), names) + labels
    return 1 / np.bincount(cells)[cells]


def error_rates(
    scores: np.ndarray, labels: np.ndarray, threshold: float, weights: np.ndarray | None = None
) -> np.ndarray:
    """The miss and false-alarm rates at a threshold."""
    return _class_means((scores >= threshold) != labels, labels, weights)


def actual_dcf(
    scores: np.ndarray, labels: np.ndarray, cost: Cost, weights: np.ndarray | None = None
) -> float:
    """The normalised cost of deciding at the Bayes threshold."""
    total = 0.0
    for beta in cost.betas:
        miss, false_alarm = error_rates(scores, labels, np.log(beta), weights)
        total += float(normalised_cost(miss, false_alarm, beta))
    return total / len(cost.betas)


def cllr(scores: np.ndarray, labels: np.ndarray, weights: np.ndarray | None = None) -> float:
    """The mean logarithmic cost of the two classes, in bits."""
    wrong = np.where(labels, -scores, scores)
    # log(1 + exp(x)), several times faster than np.logaddexp.
    loss = np.log1p(np.exp(-np.abs(wrong))) + np.maximum(wrong, 0)
    return float(_class_means(loss, labels, weights).mean() / np.log(2))


def _class_means(values: np.ndarray, labels: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    return np.array(
        [
            np.average(values[chosen], weights=None if weights is None else weights[chosen])
            for chosen in (labels, ~labels)
        ]
    )
