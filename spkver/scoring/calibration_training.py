"""Training a `Calibration`: prior-weighted cross-entropy (Brümmer et al., 2007), by Adam."""

from dataclasses import replace

import numpy as np

from spkver.scoring.calibration import ATYPICAL, Calibration

MIN_TRIALS = 5
"""The fewest targets, and nontargets, that a calibration is trained on."""
UNITS, STEPS, BATCH, PEAK_RATE = 24, 1000, 512, 0.03
PENALTY = 1e-3
"""The ridge on the network's weights, against a loss of about 1. Few targets add to it."""
ENOUGH_SPEAKERS = 16
"""With fewer, the measures are trusted less, however many trials are made of those speakers."""
BLUR = 0.35
"""The deviation of the noise on each measure in training. Without it, the network learns to tell
the few calibration speakers apart by their measures, and fails on new ones."""
MOST_TRIALS = 40_000
"""Of each kind, drawn by their weights."""
RARE = 0.005
"""The share of a measure's values that is clipped at each end."""


def train_calibration(
    scores: np.ndarray,
    measures: np.ndarray,
    target: np.ndarray,
    weights: np.ndarray,
    tolerances: np.ndarray,
    prior: float = 0.5,
    speakers: int = ENOUGH_SPEAKERS,
) -> Calibration | None:
    """Minimise the cross-entropy at the target `prior`. None if there are too few trials.

    `weights` (trials,) says how much each trial counts among those of its kind. `tolerances` are
    as `Calibration` has them.
    """
    usable = ~np.isnan(scores).all(axis=1) & (weights > 0)
    kinds = [np.flatnonzero(usable & target), np.flatnonzero(usable & ~target)]
    targets, nontargets = map(len, kinds)
    if min(targets, nontargets) < MIN_TRIALS:
        return None
    rng = np.random.default_rng(0)
    count = min(MOST_TRIALS, 10 * (targets + nontargets))
    rows = np.concatenate([_resample(kind, weights[kind], count) for kind in kinds])
    scores, measures = scores[rows], measures[rows]
    blank = _untrained(scores, measures, tolerances, rng)
    # With few targets, one that chance has separated from the nontargets must not earn certainty.
    penalty = PENALTY + 0.1 / min(targets, nontargets)
    penalty += 0.5 * max(1 / speakers - 1 / ENOUGH_SPEAKERS, 0)
    hidden, output = _descend(blank, blank.evidence(scores), blank.gates(measures), prior, penalty)
    bounds = np.array([-np.log(targets + 1), np.log(nontargets + 1)])
    return replace(blank, hidden=hidden, output=output, bounds=bounds)


def _resample(rows: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
    """`count` of the rows, each about as often as its weight asks."""
    edges = np.cumsum(weights)
    return rows[np.searchsorted(edges, (np.arange(count) + 0.5) / count * edges[-1])]


def _untrained(
    scores: np.ndarray, measures: np.ndarray, tolerances: np.ndarray, rng: np.random.Generator
) -> Calibration:
    """The scaling of the inputs, and a network that gives every score the same small weight."""

    def known(columns: np.ndarray) -> list[np.ndarray]:
        """Each column's values, thinned and without NaN; a zero if that leaves none."""
        present = (column[~np.isnan(column)] for column in columns[:: 1 + len(columns) // 10_000].T)
        return [values if len(values) else np.zeros(1) for values in present]

    quantiles = [np.quantile(values, [RARE, ATYPICAL, 1 - RARE]) for values in known(measures)]
    lows, floors, highs = np.reshape(quantiles, (-1, 3)).T
    units = UNITS if len(lows) else 0
    output = np.zeros((1 + len(lows) + units, 1 + scores.shape[1]))
    output[0, 1:] = np.log(np.expm1(2 / scores.shape[1]))
    return Calibration(
        centres=np.array([values.mean() for values in known(scores)]),
        scales=np.array([values.std() or 1.0 for values in known(scores)]),
        lows=lows,
        highs=highs,
        hidden=rng.normal(0, 1 / np.sqrt(1 + len(lows)), (1 + len(lows), units)),
        output=output,
        positive=np.array(True),
        bounds=np.array([-np.inf, np.inf]),
        floors=floors,
        tolerances=tolerances,
    )


def _descend(
    start: Calibration, evidence: np.ndarray, gates: np.ndarray, prior: float, penalty: float
) -> list[np.ndarray]:
    """The trained layers. The first half of the rows are targets."""
    evidence, gates = evidence.astype(np.float32), gates.astype(np.float32)
    layers = [start.hidden.astype(np.float32), start.output.astype(np.float32)]
    means, squares = ([np.zeros_like(layer) for layer in layers] for _ in range(2))
    rng, half = np.random.default_rng(0), len(gates) // 2
    target = np.arange(BATCH) < BATCH // 2
    # Uniform noise this wide has the deviation BLUR. The constant input stays as it is.
    blur = np.r_[0, np.full(gates.shape[1] - 1, BLUR * np.sqrt(12))].astype(np.float32)
    for step in range(1, STEPS + 1):
        rows = rng.integers(half, size=BATCH) + half * ~target
        blurred = gates[rows] + blur * (
            rng.random((BATCH, len(blur)), np.float32) - np.float32(0.5)
        )
        slopes = gradients(layers, evidence[rows], blurred, target, prior)
        rate = PEAK_RATE * min(1, 1.5 * (1 - step / (STEPS + 1))) * np.sqrt(1 - 0.99**step)
        for layer, slope, mean, square in zip(layers, slopes, means, squares, strict=True):
            slope[1:] += penalty * layer[1:]
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope**2 - square)
            layer -= np.float32(rate) * mean / (np.sqrt(square) + 1e-5)
    return [layer.astype(np.float64) for layer in layers]


def gradients(
    layers: list[np.ndarray],
    evidence: np.ndarray,
    gates: np.ndarray,
    target: np.ndarray,
    prior: float,
) -> list[np.ndarray]:
    """For each layer, the slope of the mean cross-entropy of trials that are half targets."""
    hidden, output = layers
    units = np.tanh(gates @ hidden)
    features = np.hstack([gates, units])
    weights = features @ output
    softplus_slopes = _sigmoid(weights)
    softplus_slopes[:, 0] = 1
    weights[:, 1:] = np.maximum(weights[:, 1:], 0) + np.log1p(np.exp(-np.abs(weights[:, 1:])))
    posterior = _sigmoid(np.vecdot(weights, evidence) + float(np.log(prior / (1 - prior))))
    importance = np.where(target, prior, 1 - prior) / (min(prior, 1 - prior) * len(target))
    errors = ((posterior - target) * importance).astype(gates.dtype)
    at_weights = errors[:, None] * evidence * softplus_slopes
    at_units = at_weights @ output[gates.shape[1] :].T * (1 - units**2)
    return [gates.T @ at_units, features.T @ at_weights]


def _sigmoid(values: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(0.5 * values)
