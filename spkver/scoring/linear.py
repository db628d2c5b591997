"""Linear calibration and fusion by prior-weighted logistic regression, with Newton's method.

The objective is that of FoCal and BOSARIS (Brümmer et al., 2007), with no penalty. Scores are
(systems, trials), so that each system's scores lie together in memory.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from spkver.errors import SpkverError

FOLDS = 5
FEWEST_TRIALS = 2
"""The fewest targets, and nontargets, that weights are trained on."""
START_SAMPLE = 50_000
"""The most trials of each class that give the search its starting point."""
FOLD_SAMPLE = 300_000
"""The most trials of each class from which the folds take theirs."""
CHUNK = 1 << 14
"""Trials at a time, so that the intermediate arrays stay in the processor's cache."""
MOST_STEPS = 200
TOLERANCE = 1e-5
"""The fit ends with a step that would lower the loss by less than this share of it."""
OUTLIER = 100
"""A cautious fit clips each score at this many times the scores' spread."""


@dataclass(frozen=True)
class LinearFusion:
    """A log likelihood ratio: `offset + weights @ scores`."""

    weights: np.ndarray
    offset: float
    separable: bool = False
    """Whether some weighting made no error, so that the weights had to be held back."""

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return self.weights @ scores + self.offset


def train_linear(
    scores: np.ndarray, target: np.ndarray, prior: float = 0.5, near: LinearFusion | None = None
) -> LinearFusion:
    """The fusion with the least cross-entropy when targets have the probability `prior`.

    A fusion that is `near` the answer saves time, and does not change the result.
    """
    if not _enough(target):
        raise SpkverError(
            f"Training needs at least {FEWEST_TRIALS} target and {FEWEST_TRIALS} nontarget "
            f"trials, not {target.sum():,} and {(~target).sum():,}."
        )
    classes = [scores.compress(target, axis=1), scores.compress(~target, axis=1)]
    size = START_SAMPLE // 25 if near else START_SAMPLE
    samples = [part[:, _some(part.shape[1], size)] for part in classes]
    centre, spread = _centre_and_spread(np.hstack(samples))
    if near:
        start = np.r_[near.offset + near.weights @ centre, near.weights * spread]
    else:
        rough = _Loss(samples, prior, centre, spread, cautious=True)
        start, _ = _minimise(rough, np.zeros(1 + len(scores)))
    best, finite = _minimise(_Loss(classes, prior, centre, spread), start)
    if not finite:
        best, _ = _minimise(_Loss(classes, prior, centre, spread, cautious=True), start)
    weights = best[1:] / spread
    return LinearFusion(weights, float(best[0] - weights @ centre), not finite)


def cross_validate(
    scores: np.ndarray,
    target: np.ndarray,
    speakers: tuple[np.ndarray, np.ndarray],
    prior: float = 0.5,
) -> tuple[np.ndarray, LinearFusion] | None:
    """Fuse each trial with weights that saw neither its model's speaker nor its test's.

    Also returns the mean of the folds' fusions. None if a trial leaves too few others to train on.
    """
    first, second = _folds(speakers, target)
    cells = FOLDS * np.minimum(first, second) + np.maximum(first, second)
    classes = np.flatnonzero(target), np.flatnonzero(~target)
    pool = np.concatenate([rows[_some(len(rows), FOLD_SAMPLE)] for rows in classes])
    pool_scores, pool_target = scores.take(pool, axis=1), target[pool]
    pool_folds = np.stack([first[pool], second[pool]])
    table = np.zeros((1 + len(scores), FOLDS**2))  # The offset and weights of each cell.
    fusions: list[LinearFusion] = []
    for cell in np.flatnonzero(np.bincount(cells)):
        low, high = divmod(int(cell), FOLDS)
        rest = ((pool_folds != low) & (pool_folds != high)).all(axis=0)
        if not _enough(pool_target[rest]):
            return None
        near = fusions[0] if fusions and not fusions[0].separable else None
        fusion = train_linear(pool_scores.compress(rest, axis=1), pool_target[rest], prior, near)
        table[:, cell] = [fusion.offset, *fusion.weights]
        fusions.append(fusion)
    fused = table[0].take(cells)
    for weights, values in zip(table[1:], scores, strict=True):
        fused += weights.take(cells) * values
    offset, *means = table.sum(axis=1) / len(fusions)
    return fused, LinearFusion(np.array(means), offset, any(k.separable for k in fusions))


def _folds(speakers: tuple[np.ndarray, np.ndarray], target: np.ndarray) -> list[np.ndarray]:
    """The fold of each trial's two speakers. Those with target trials are dealt out first."""
    size = max(int(side.max()) for side in speakers) + 1
    order = np.argsort(np.bincount(speakers[0][target], minlength=size) == 0, kind="stable")
    fold = np.empty(size, np.uint8)
    fold[order] = np.arange(size) % FOLDS
    return [fold[side] for side in speakers]


class _Loss:
    """The cross-entropy of `[offset, *weights]`, applied to standardised scores.

    If a weighting separates the classes, the loss falls for ever as the weights grow. A `cautious`
    loss has a minimum even then. As in Laplace's rule of succession, it takes one trial in N + 2
    of a class of N to score like the other class, which keeps the ratios within about N.
    """

    def __init__(
        self,
        classes: list[np.ndarray],
        prior: float,
        centre: np.ndarray,
        spread: np.ndarray,
        cautious: bool = False,
    ) -> None:
        self.centre, self.spread, self.cautious = centre[:, None], spread[:, None], cautious
        self.log_odds = np.log(prior / (1 - prior))
        self.terms: list[tuple[np.ndarray, int, float]] = []
        """Scores, whether they count as targets (1) or nontargets (-1), and the weight of each."""
        for (own, other), sign, mass in ((classes, 1, prior), (classes[::-1], -1, 1 - prior)):
            doubt = 1 / (own.shape[1] + 2) if cautious else 0
            self.terms.append((own, sign, mass * (1 - doubt) / own.shape[1]))
            if cautious:
                self.terms.append((other, sign, mass * doubt / other.shape[1]))

    def __call__(self, point: np.ndarray) -> tuple[float, np.ndarray, np.ndarray, bool]:
        """The loss, its gradient and its Hessian, and whether the point separates the classes."""
        loss, gradient, hessian = 0.0, np.zeros(len(point)), np.zeros((len(point),) * 2)
        shifted = np.r_[point[0] + self.log_odds, point[1:]]
        worst = {1: np.inf, -1: np.inf}
        for scores, sign, weight in self.terms:
            for inputs in self._inputs(scores):
                margin = sign * shifted @ inputs
                worst[sign] = min(worst[sign], margin.min())
                # The odds of the less likely answer never overflow, whatever the margin.
                odds = np.exp(-np.abs(margin))
                likelier = 1 / (1 + odds)
                unlikelier = odds * likelier
                loss -= weight * (np.log(likelier).sum() + np.minimum(margin, 0).sum())
                gradient -= sign * weight * (inputs @ np.where(margin < 0, likelier, unlikelier))
                hessian += weight * ((inputs * (likelier * unlikelier)) @ inputs.T)
        return loss, gradient, hessian, worst[1] + worst[-1] > 0

    def _inputs(self, scores: np.ndarray) -> Iterator[np.ndarray]:
        """Chunks of (1 + systems, trials): a row of ones, and the standardised scores."""
        buffer = np.ones((1 + len(scores), min(CHUNK, scores.shape[1])))
        for start in range(0, scores.shape[1], CHUNK):
            chunk = scores[:, start : start + CHUNK]
            inputs = buffer[:, : chunk.shape[1]]
            np.subtract(chunk, self.centre, out=inputs[1:])
            inputs[1:] *= 1 / self.spread
            yield np.clip(inputs, -OUTLIER, OUTLIER) if self.cautious else inputs


def _minimise(loss: _Loss, point: np.ndarray) -> tuple[np.ndarray, bool]:
    """The best point, and False if there is none because the weights would grow without end."""
    value, gradient, hessian, separated = loss(point)
    for _ in range(MOST_STEPS):
        if separated and not loss.cautious:
            break
        step = _newton_step(gradient, hessian)
        gain = -gradient @ step / value
        if gain < TOLERANCE and np.abs(step).max() < 1e-3 * (1 + np.abs(point).max()):
            return point + step, True
        if gain < TOLERANCE**2:  # Long steps that gain nothing: some of the trials separate.
            break
        while (tried := loss(point + step))[0] > value:
            step /= 2
        point = point + step
        value, gradient, hessian, separated = tried
    return point, False


def _newton_step(gradient: np.ndarray, hessian: np.ndarray) -> np.ndarray:
    """By least squares, so a constant system gets no weight and identical ones share theirs."""
    scale = np.sqrt(np.diag(hessian)) + 1e-100
    step, *_ = np.linalg.lstsq(hessian / np.outer(scale, scale), -gradient / scale, rcond=1e-13)
    return step / scale


def _enough(target: np.ndarray) -> bool:
    return FEWEST_TRIALS <= int(np.count_nonzero(target)) <= len(target) - FEWEST_TRIALS


def _some(count: int, most: int) -> np.ndarray | slice:
    """All of `count` places, or `most` of them at random."""
    if count <= most:
        return slice(None)
    return np.sort(np.random.default_rng(0).choice(count, most, replace=False, shuffle=False))


def _centre_and_spread(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of each system's scores, in a way that a few wild scores do not upset."""
    centre = np.median(scores, axis=1)
    distances = np.abs(scores - centre[:, None])
    spread = np.array([np.median(row[row > 0]) if row.any() else 1.0 for row in distances])
    return centre, np.maximum(spread, 1e-30)
