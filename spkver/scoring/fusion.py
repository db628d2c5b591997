"""Fusion and calibration by prior-weighted logistic regression (Brümmer et al., 2007).

Scores are (trials, subsystems) and quality measures (trials, measures). NaN is an abstention.
"""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

FOLDS = 5
PENALTY = 1e-3
"""The ridge on standardised inputs, against a mean loss of about 1."""
MIN_TRIALS = 5
"""The fewest targets, and nontargets, that weights are trained on."""


@dataclass(frozen=True)
class Fusion:
    """A log-likelihood ratio that is linear in the scores, with weights linear in the qualities.

    `weights` is (1 + measures, 1 + subsystems): its first row and column multiply a constant 1.
    A score counts from its `centres` entry, which favours neither answer, so an abstention adds
    nothing. A quality is clipped to the range seen in training, `lows` to `highs`, and mapped
    onto [-1, 1].
    """

    weights: np.ndarray
    centres: np.ndarray
    lows: np.ndarray
    highs: np.ndarray

    def inputs(self, scores: np.ndarray, quality: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(trials, 1 + measures) and (trials, 1 + subsystems). With no scores the latter is 0."""
        middle, half = (self.highs + self.lows) / 2, np.maximum((self.highs - self.lows) / 2, 1e-9)
        gates = np.nan_to_num((np.clip(quality, self.lows, self.highs) - middle) / half)
        evidence = np.nan_to_num(scores - self.centres)
        return np.c_[np.ones(len(gates)), gates], np.c_[~np.isnan(scores).all(axis=1), evidence]

    def parts(self, scores: np.ndarray, quality: np.ndarray) -> np.ndarray:
        """(trials, 1 + subsystems): the offset, and each subsystem's share of the ratio."""
        gates, evidence = self.inputs(scores, quality)
        return (gates @ self.weights) * evidence

    def __call__(self, scores: np.ndarray, quality: np.ndarray) -> np.ndarray:
        return self.parts(scores, quality).sum(axis=1)


def fixed_fusion(weights: np.ndarray, centres: np.ndarray, measures: int) -> Fusion:
    """A weighted sum that ignores the quality measures."""
    matrix = np.zeros((1 + measures, 1 + len(weights)))
    matrix[0, 1:] = weights
    return Fusion(matrix, centres, np.zeros(measures), np.zeros(measures))


def train_fusion(
    scores: np.ndarray, quality: np.ndarray, target: np.ndarray, prior: float = 0.5
) -> Fusion | None:
    """Minimise the cross-entropy at the target `prior`. None if there are too few trials."""
    from sklearn.linear_model import LogisticRegression

    scored = ~np.isnan(scores).all(axis=1)
    scores, quality, target = scores[scored], quality[scored], target[scored]
    targets, nontargets = int(target.sum()), int((~target).sum())
    if min(targets, nontargets) < MIN_TRIALS:
        return None
    centres = (_mean(scores[target]) + _mean(scores[~target])) / 2
    lows, highs = np.fmin.reduce(quality, axis=0), np.fmax.reduce(quality, axis=0)
    blank = Fusion(np.zeros(0), centres, np.nan_to_num(lows), np.nan_to_num(highs))
    gates, evidence = blank.inputs(scores, quality)
    scale = np.sqrt(np.mean(evidence**2, axis=0)) + 1e-12
    design = (gates[:, :, None] * (evidence / scale)[:, None]).reshape(len(target), -1)
    weights = np.where(target, prior / targets, (1 - prior) / nontargets) / min(prior, 1 - prior)
    # With few targets, one that chance has separated from the nontargets must not earn certainty.
    ridge = PENALTY + 1 / min(targets, nontargets) / 10
    model = LogisticRegression(C=1 / ridge, solver="newton-cholesky", fit_intercept=False)
    design[:, 0] = 100  # So that the ridge leaves the offset free.
    fitted = model.fit(design, target, sample_weight=weights).coef_.reshape(gates.shape[1], -1)
    fitted[0, 0] = 100 * fitted[0, 0] - np.log(prior / (1 - prior))
    return Fusion(fitted / scale, centres, blank.lows, blank.highs)


def cross_validate(
    scores: np.ndarray,
    quality: np.ndarray,
    target: np.ndarray,
    speakers: tuple[np.ndarray, np.ndarray],
    prior: float,
    fallback: Fusion,
) -> tuple[np.ndarray, int]:
    """Fuse each trial with weights that saw neither its model's speaker nor its test's.

    Also returns how many trials fell to `fallback`, as too few others were left to train on.
    """
    _, numbers = np.unique(np.r_[speakers], return_inverse=True)
    low, high = np.sort(numbers.reshape(2, -1) % FOLDS, axis=0)
    fused, untrained = np.empty(len(scores)), 0
    for pair in combinations_with_replacement(range(FOLDS), 2):
        if (held := (low == pair[0]) & (high == pair[1])).any():
            rest = ~(np.isin(low, pair) | np.isin(high, pair))
            fusion = train_fusion(scores[rest], quality[rest], target[rest], prior)
            fused[held] = (fusion or fallback)(scores[held], quality[held])
            untrained += 0 if fusion else int(held.sum())
    return fused, untrained


def _mean(scores: np.ndarray) -> np.ndarray:
    """Of each column, without its NaNs; 0 if that leaves nothing."""
    return np.nansum(scores, axis=0) / np.maximum((~np.isnan(scores)).sum(axis=0), 1)
