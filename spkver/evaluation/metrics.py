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
    accepted: float | None = None
    """The share of nontargets that reach the cost's threshold."""
    missed: float | None = None
    """The share of targets that do not."""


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
    accepted = scores >= cost.threshold
    return Metrics(
        targets=targets,
        nontargets=len(labels) - targets,
        eer=float(roc.eer()),
        eer_rocch=float(roc.hull.eer()),
        min_dcf=float(roc.min_dcf(cost)),
        act_dcf=total_loss(decision_losses(scores, labels, cost), labels, weights),
        cllr=total_loss(log_losses(scores, labels), labels, weights),
        min_cllr=roc.min_cllr(),
        fa_at_1_miss=float(roc.false_alarm_at(0.01)),
        fa_at_10_miss=float(roc.false_alarm_at(0.1)),
        accepted=_share(accepted, ~labels, weights),
        missed=_share(~accepted, labels, weights),
    )


def _share(happened: np.ndarray, among: np.ndarray, weights: np.ndarray | None) -> float:
    if weights is None:
        return float(np.count_nonzero(happened & among) / np.count_nonzero(among))
    return float(weights[happened & among].sum() / weights[among].sum())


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


def decision_losses(scores: np.ndarray, labels: np.ndarray, cost: Cost) -> np.ndarray:
    """What each trial's decision at the Bayes threshold costs. See `total_loss`."""
    losses = np.zeros(len(scores))
    for beta in cost.betas:
        wrong = np.flatnonzero((scores >= np.log(beta)) != labels)
        losses[wrong] += normalised_cost(labels[wrong], ~labels[wrong], beta) / len(cost.betas)
    return losses


def log_losses(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Half of each trial's logarithmic cost, in bits. See `total_loss`."""
    wrong = np.where(labels, -scores, scores)
    # log(1 + exp(x)), several times faster than np.logaddexp.
    return (np.log1p(np.exp(-np.abs(wrong))) + np.maximum(wrong, 0)) / np.log(4)


def total_loss(losses: np.ndarray, labels: np.ndarray, weights: np.ndarray | None) -> float:
    """The targets' mean plus the nontargets' mean: actual DCF or Cllr, according to the losses."""
    return sum(
        float(np.average(losses[chosen], weights=None if weights is None else weights[chosen]))
        for chosen in (labels, ~labels)
    )
