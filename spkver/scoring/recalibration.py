"""Correcting a calibration with a few labelled trials from another place."""

from dataclasses import replace

import numpy as np

from spkver.evaluation.metrics import log_losses, total_loss
from spkver.scoring.calibration import Calibration

MOST_TRIALS = 3000
"""Of each kind."""
PENALTIES = (0.1, 0.6, 2.0)
"""In bits of Cllr, for one speaker: on the shift, on the log scale, and on each log weight."""


def recalibrate(
    calibration: Calibration,
    scores: np.ndarray,
    measures: np.ndarray,
    target: np.ndarray,
    speakers: int,
) -> Calibration:
    """The shift, the scale and the subsystems' relative weights that give the lowest Cllr.

    A penalty holds them near where they were. It falls with the number of speakers, not trials,
    because one speaker's trials all err in the same way.
    """
    from scipy.optimize import minimize

    rng = np.random.default_rng(0)
    kinds = (rng.permutation(np.flatnonzero(kind))[:MOST_TRIALS] for kind in (target, ~target))
    rows = np.concatenate(list(kinds))
    scores, measures, target = scores[rows], measures[rows], target[rows]
    penalties = np.repeat(PENALTIES, [1, 1, scores.shape[1]]) / speakers

    def changed(point: np.ndarray) -> Calibration:
        corrected = calibration.corrected(np.exp(point[1]), point[0])
        return replace(corrected, scales=corrected.scales / np.exp(point[2:]))

    def cost(point: np.ndarray) -> float:
        losses = log_losses(changed(point)(scores, measures).llr, target)
        return total_loss(losses, target, None) + float(penalties @ point**2)

    limits = [(-20, 20)] + [(-3, 3)] * (len(penalties) - 1)
    start = np.zeros(len(penalties))
    return changed(minimize(cost, start, method="L-BFGS-B", bounds=limits, tol=1e-4).x)
