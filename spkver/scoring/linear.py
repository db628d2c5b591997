"""Linear calibration and fusion by prior-weighted logistic regression, with Newton's method.

The objective is that of FoCal and BOSARIS (Brümmer et al., 2007), with no penalty. Scores are
(systems, trials), so that each system's scores lie together in memory.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from spkver.errors import SpkverError

FOLDS = 5
FEWEST_TRIALS = 2
"""The fewest targets, and nontargets, that weights are trained on."""
SAMPLE = 50_000
"""About how many trials of each class give the starting point."""
CHUNK = 1 << 14
"""Trials at a time, so that the intermediate arrays stay in the processor's cache."""
MOST_STEPS = 200
TOLERANCE = 1e-7
"""The fit ends with a step that would lower the loss by less than this share of it."""
OUTLIER = 100
"""A cautious fit clips each score at this many times the scores' spread."""

Blocks = Sequence[np.ndarray]
"""The trials of one class, as any number of (systems, trials) arrays."""


@dataclass(frozen=True)
class LinearFusion:
    """A log likelihood ratio: `offset + weights @ scores`."""

    weights: np.ndarray
    offset: float
    separable: bool = False
    """Whether some weighting made no error, so that the weights had to be held back."""

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return self.weights @ scores + self.offset


def train_linear(scores: np.ndarray, target: np.ndarray, prior: float = 0.5) -> LinearFusion:
    """The fusion with the least cross-entropy when targets have the probability `prior`."""
    return _train([scores.compress(target, 1)], [scores.compress(~target, 1)], prior)


def cross_validate(
    scores: np.ndarray,
    target: np.ndarray,
    speakers: tuple[np.ndarray, np.ndarray],
    prior: float = 0.5,
) -> tuple[np.ndarray, LinearFusion] | None:
    """Fuse each trial with weights that saw neither its model's speaker nor its test's.

    Also returns the fusion that all trials give. None if some trial leaves too few to train on.
    """
    # The speakers who have target trials are dealt out first, so that every fold gets its share.
    size = max(int(side.max()) for side in speakers) + 1
    order = np.argsort(np.bincount(speakers[0][target], minlength=size) == 0, kind="stable")
    fold = np.empty(size, np.uint8)
    fold[order] = np.arange(size) % FOLDS
    first, second = fold[speakers[0]], fold[speakers[1]]
    cells = 2 * (FOLDS * np.minimum(first, second) + np.maximum(first, second)) + target
    rows = np.argsort(cells, kind="stable")
    edges = np.cumsum(np.bincount(cells, minlength=2 * FOLDS**2))[:-1]
    blocks, places = np.split(scores.take(rows, 1), edges, axis=1), np.split(rows, edges)
    pairs = {
        pair: 2 * (FOLDS * pair[0] + pair[1])
        for pair in combinations_with_replacement(range(FOLDS), 2)
    }
    whole = _train(blocks[1::2], blocks[::2], prior)
    fused = np.empty(len(target))
    for pair, cell in pairs.items():
        if not len(places[cell]) + len(places[cell + 1]):
            continue
        rest = [other for folds, other in pairs.items() if set(folds).isdisjoint(pair)]
        targets, nontargets = [blocks[k + 1] for k in rest], [blocks[k] for k in rest]
        if min(_count(targets), _count(nontargets)) < FEWEST_TRIALS:
            return None
        fusion = _train(targets, nontargets, prior, None if whole.separable else whole)
        for held in (cell, cell + 1):
            fused[places[held]] = fusion(blocks[held])
    return fused, whole


def _train(
    targets: Blocks, nontargets: Blocks, prior: float, near: LinearFusion | None = None
) -> LinearFusion:
    """`near` only saves time: the result does not depend on where the search starts."""
    if min(_count(targets), _count(nontargets)) < FEWEST_TRIALS:
        raise SpkverError(
            f"Training needs at least {FEWEST_TRIALS} target and {FEWEST_TRIALS} nontarget "
            f"trials, not {_count(targets):,} and {_count(nontargets):,}."
        )
    samples = [
        _sample(blocks, SAMPLE // 25 if near else SAMPLE) for blocks in (targets, nontargets)
    ]
    centre, spread = _centre_and_spread(samples)
    if near:
        start = np.r_[near.offset + near.weights @ centre, near.weights * spread]
    else:
        rough = _Loss([samples[0]], [samples[1]], prior, centre, spread, cautious=True)
        start = _minimise(rough, np.zeros(1 + len(centre)))[0]
    best, finite = _minimise(_Loss(targets, nontargets, prior, centre, spread), start)
    if not finite:
        best = _minimise(_Loss(targets, nontargets, prior, centre, spread, cautious=True), start)[0]
    weights = best[1:] / spread
    return LinearFusion(weights, float(best[0] - weights @ centre), not finite)


class _Loss:
    """The cross-entropy of `[offset, *weights]`, applied to standardised scores.

    If a weighting separates the classes, the loss falls for ever as the weights grow. A `cautious`
    loss has a minimum even then. As in Laplace's rule of succession, it takes one trial in N + 2
    of a class of N to score like the other class, which keeps the ratios within about N.
    """

    def __init__(
        self,
        targets: Blocks,
        nontargets: Blocks,
        prior: float,
        centre: np.ndarray,
        spread: np.ndarray,
        cautious: bool = False,
    ) -> None:
        self.centre, self.spread, self.cautious = centre[:, None], spread[:, None], cautious
        self.log_odds = np.log(prior / (1 - prior))
        self.terms: list[tuple[Blocks, int, float]] = []
        """Trials, whether they count as targets (1) or nontargets (-1), and the weight of each."""
        for own, other, sign, mass in (
            (targets, nontargets, 1, prior),
            (nontargets, targets, -1, 1 - prior),
        ):
            doubt = 1 / (_count(own) + 2) if cautious else 0
            self.terms.append((own, sign, mass * (1 - doubt) / _count(own)))
            if cautious:
                self.terms.append((other, sign, mass * doubt / _count(other)))

    def __call__(self, point: np.ndarray) -> tuple[float, np.ndarray, np.ndarray, bool]:
        """The loss, its gradient and its Hessian, and whether the point separates the classes."""
        loss, gradient, hessian = 0.0, np.zeros(len(point)), np.zeros((len(point),) * 2)
        shifted = np.r_[point[0] + self.log_odds, point[1:]]
        worst = {1: np.inf, -1: np.inf}
        for blocks, sign, weight in self.terms:
            for inputs in self._inputs(blocks):
                margin = sign * shifted @ inputs
                worst[sign] = min(worst[sign], margin.min())
                # With e = exp(-|margin|), the likelier answer has the probability 1 / (1 + e).
                odds = np.exp(-np.abs(margin))
                likelier = 1 / (1 + odds)
                unlikelier = odds * likelier
                loss += weight * (np.log1p(odds).sum() - np.minimum(margin, 0).sum())
                gradient -= sign * weight * (inputs @ np.where(margin < 0, likelier, unlikelier))
                hessian += weight * ((inputs * (likelier * unlikelier)) @ inputs.T)
        return loss, gradient, hessian, worst[1] + worst[-1] > 0

    def _inputs(self, blocks: Blocks) -> Iterator[np.ndarray]:
        """Chunks of (1 + systems, trials): a row of ones, and the standardised scores."""
        buffer = np.ones((1 + len(self.centre), CHUNK))
        for block in blocks:
            for start in range(0, block.shape[1], CHUNK):
                chunk = block[:, start : start + CHUNK]
                inputs = buffer[:, : chunk.shape[1]]
                np.subtract(chunk, self.centre, out=inputs[1:])
                inputs[1:] *= 1 / self.spread
                yield np.clip(inputs, -OUTLIER, OUTLIER) if self.cautious else inputs


def _minimise(loss: _Loss, point: np.ndarray) -> tuple[np.ndarray, bool]:
    """The best point, and False if there is none because the weights would grow without end."""
    value, gradient, hessian, separated = loss(point)
    for _ in range(MOST_STEPS):
        if separated and not loss.cautious:
            return point, False
        # Least squares gives no weight to a constant system, and equal weights to identical ones.
        scale = np.sqrt(np.diag(hessian)) + 1e-100
        step = (
            -np.linalg.lstsq(hessian / np.outer(scale, scale), gradient / scale, 1e-13)[0] / scale
        )
        if -gradient @ step < TOLERANCE * value:
            # Near a true minimum the steps shrink. If only some trials separate, they never do.
            if np.abs(step).max() < 1e-3 * (1 + np.abs(point).max()):
                return point + step, True
            if -gradient @ step < TOLERANCE**1.5 * value:
                return point, False
        while (tried := loss(point + step))[0] > value:
            step /= 2
        point = point + step
        value, gradient, hessian, separated = tried
    return point, False


def _count(blocks: Blocks) -> int:
    return sum(block.shape[1] for block in blocks)


def _sample(blocks: Blocks, size: int) -> np.ndarray:
    stride = max(_count(blocks) // size, 1)
    return np.concatenate([block[:, ::stride] for block in blocks], axis=1)


def _centre_and_spread(samples: Blocks) -> tuple[np.ndarray, np.ndarray]:
    """Of each system's scores, in a way that a few wild scores do not upset."""
    sample = np.concatenate(samples, axis=1)
    centre = np.median(sample, axis=1)
    distances = np.abs(sample - centre[:, None])
    spread = np.array([np.median(row[row > 0]) if row.any() else 1.0 for row in distances])
    return centre, np.maximum(spread, 1e-30)
