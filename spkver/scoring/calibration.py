"""From the subsystems' scores to a log-likelihood ratio that allows for the circumstances.

Scores are (trials, subsystems), with NaN for an abstention. Measures are (trials, measures), such
as each side's length, with NaN where one is unknown. The ratio is an offset plus a weighted sum of
the scores, and a small network makes the offset and the weights from the measures.
"""

from dataclasses import dataclass, fields, replace
from typing import NamedTuple, Self

import numpy as np

KNEE = 0.75
"""The share of a bound up to which a ratio is left as it is."""
SHARED_DISCOUNT = 4.0
"""The most nats that are taken off when both sides are unfamiliar. Whatever they have in common
has then not been compensated for, and makes any two speakers seem alike."""
ATYPICAL = 0.05
"""The share of known trials that lie below the floor of each measure of typicality. A few noisy
ones fit very badly, so a smaller share lets even another kind of voice pass as familiar."""


class Ratios(NamedTuple):
    parts: np.ndarray
    """(trials, 1 + subsystems): the offset and each subsystem's share. They add up to the ratio."""
    familiarity: np.ndarray
    """(trials,) the factor, from 0 to 1, by which the ratio was shrunk for unfamiliar audio."""
    bounded: np.ndarray
    """(trials,) whether the ratio was drawn in towards a bound."""

    @property
    def llr(self) -> np.ndarray:
        return self.parts.sum(axis=1)


@dataclass(frozen=True)
class Calibration:
    centres: np.ndarray
    """(subsystems,) scores that favour neither answer. An abstention counts as one."""
    scales: np.ndarray
    """(subsystems,) the unit in which each score's distance from its centre is counted."""
    lows: np.ndarray
    highs: np.ndarray
    """(measures,) each measure is clipped to this range, which is then mapped onto [-1, 1]."""
    hidden: np.ndarray
    """(1 + measures, units): the network's first layer. Its first row is the bias."""
    output: np.ndarray
    """(1 + measures + units, 1 + subsystems): from the measures and the units to the weights."""
    positive: np.ndarray
    """Whether the weights pass through a softplus, so that the ratio rises with every score."""
    bounds: np.ndarray
    """The lowest and the highest ratio that the calibration trials can support."""
    floors: np.ndarray
    """(measures,) the lowest familiar value of each measure of typicality."""
    tolerances: np.ndarray
    """(2, measures): the shortfall below its floor at which a measure of the model's side, or of
    the test's, halves the ratio. It is infinite for all other measures."""

    @classmethod
    def linear(
        cls,
        output: np.ndarray,
        centres: np.ndarray,
        lows: np.ndarray,
        highs: np.ndarray,
        bound: float = np.inf,
    ) -> Self:
        """One whose offset and weights are linear in the measures."""
        return cls(
            centres=centres,
            scales=np.ones(len(centres)),
            lows=lows,
            highs=highs,
            hidden=np.zeros((1 + len(lows), 0)),
            output=output,
            positive=np.array(False),
            bounds=np.array([-bound, bound]),
            floors=lows,
            tolerances=np.full((2, len(lows)), np.inf),
        )

    def arrays(self) -> dict[str, np.ndarray]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def gates(self, measures: np.ndarray) -> np.ndarray:
        """(trials, 1 + measures): a constant 1, then the measures on [-1, 1]; 0 if unknown."""
        middle = (self.highs + self.lows) / 2
        half = np.maximum((self.highs - self.lows) / 2, 1e-9)
        gates = np.ones((len(measures), 1 + len(middle)))
        gates[:, 1:] = (np.clip(measures, self.lows, self.highs) - middle) / half
        gates[np.isnan(gates)] = 0
        return gates

    def evidence(self, scores: np.ndarray) -> np.ndarray:
        """(trials, 1 + subsystems): a constant 1, then the scaled scores. All 0 without scores."""
        abstained = np.isnan(scores)
        scaled = np.where(abstained, 0, (scores - self.centres) / self.scales)
        return np.column_stack([~abstained.all(axis=1), scaled])

    def __call__(self, scores: np.ndarray, measures: np.ndarray) -> Ratios:
        gates = self.gates(measures)
        weights = np.hstack([gates, np.tanh(gates @ self.hidden)]) @ self.output
        if self.positive:
            weights[:, 1:] = np.logaddexp(0, weights[:, 1:])
        parts = weights * self.evidence(scores)
        by_side = self._familiarity(measures)
        shared_strangeness = (1 - by_side.max(axis=1)) * ~np.isnan(scores).all(axis=1)
        parts[:, 0] -= SHARED_DISCOUNT * shared_strangeness
        raw = parts.sum(axis=1)
        bounded, familiarity = self._bounded(raw), by_side.min(axis=1)
        factor = np.divide(bounded, raw, out=np.ones(len(raw)), where=raw != 0) * familiarity
        return Ratios(parts * factor[:, None], familiarity, bounded != raw)

    def _bounded(self, ratios: np.ndarray) -> np.ndarray:
        """Beyond the knee, a ratio nears its bound ever more slowly, so that none are tied."""
        if np.isinf(self.bounds).all():
            return ratios
        limit = np.where(ratios < 0, -self.bounds[0], self.bounds[1])
        excess, room = np.maximum(np.abs(ratios) - KNEE * limit, 0), (1 - KNEE) * limit
        drawn_in = np.sign(ratios) * (KNEE * limit + room * excess / (room + excess))
        return np.where(excess > 0, drawn_in, ratios)

    def _familiarity(self, measures: np.ndarray) -> np.ndarray:
        """(trials, 2): from 0 to 1, for the model's side and the test's."""
        shortfalls = np.fmax(self.floors - measures, 0)
        return 1 / (1 + shortfalls**2 @ self.tolerances.T**-2)

    def familiar_with(self, measures: np.ndarray) -> Self:
        """One to which nearly all of these trials are familiar."""
        known = np.where(np.isnan(measures), self.floors, measures)
        floors = np.quantile(known, ATYPICAL, axis=0)
        return replace(self, floors=np.minimum(self.floors, floors))

    def corrected(self, scale: float, shift: float) -> Self:
        """One whose ratios, before their bounds, are `scale` times these, plus `shift`."""
        output = self.output.copy()
        output[:, 0] *= scale
        output[0, 0] += shift
        return replace(self, output=output, scales=self.scales / scale)
