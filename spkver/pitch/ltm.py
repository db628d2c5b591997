"""The lognormal tied mixture of Sönmez, Heck, Weintraub and Shriberg (1997), equation 7."""

from typing import NamedTuple

import numpy as np

OCTAVE = np.log(2)
SHIFTS = np.array([-OCTAVE, 0, OCTAVE])
BIN = 0.01
"""EM runs on a histogram of log F0 with bins this wide, so its cost does not grow with the data."""
MIN_STD = 0.02


class LTM(NamedTuple):
    """`mean` and `std` of the main mode in natural-log Hz, and the three modes' weights."""

    mean: float
    std: float
    halved: float
    whole: float
    doubled: float

    @property
    def vocal_fry(self) -> float:
        """Halved over whole frames: the paper's beta / alpha."""
        return self.halved / self.whole

    def density(self, log_f0: np.ndarray) -> np.ndarray:
        z = (log_f0[:, None] - self.mean - SHIFTS) / self.std
        return np.exp(-0.5 * z**2) @ np.array(self[2:]) / (self.std * np.sqrt(2 * np.pi))


def fit_ltm(f0: np.ndarray, iterations: int = 100, tolerance: float = 1e-3) -> LTM:
    """Fit by EM to F0 in Hz. Zeros are ignored; at least one frame must be voiced."""
    log_f0 = np.log(f0[f0 > 0], dtype=np.float64)
    bins = ((log_f0 - log_f0.min()) / BIN).astype(np.intp)
    counts = np.bincount(bins)
    centres = np.bincount(bins, log_f0)[counts > 0] / counts[counts > 0]
    share = counts[counts > 0] / len(log_f0)
    unfolded = centres - SHIFTS[:, None]

    # The median lies in the heaviest mode, or between two: a start that avoids wrong octaves.
    mean = centres[np.searchsorted(np.cumsum(share), 0.5)]
    std, weights = 0.15, np.array([0.05, 0.9, 0.05])
    for _ in range(iterations):
        posteriors = weights[:, None] * np.exp(-0.5 * ((unfolded - mean) / std) ** 2) + 1e-300
        posteriors *= share / posteriors.sum(axis=0)
        before, weights = (mean, std), posteriors.sum(axis=1)
        mean = np.vdot(posteriors, unfolded)
        std = max(np.sqrt(np.vdot(posteriors, (unfolded - mean) ** 2)), MIN_STD)
        if (heaviest := weights.argmax()) != 1:
            mean, weights = mean + SHIFTS[heaviest], np.roll(weights, 1 - heaviest)
        elif abs(mean - before[0]) + abs(std - before[1]) < tolerance * std:
            break
    return LTM(float(mean), float(std), *weights.tolist())


def symmetric_kl(
    mean_a: np.ndarray, std_a: np.ndarray, mean_b: np.ndarray, std_b: np.ndarray
) -> np.ndarray:
    """KL(a || b) + KL(b || a) between normal distributions, in nats."""
    gap = (mean_a - mean_b) ** 2
    return 0.5 * ((std_a**2 + gap) / std_b**2 + (std_b**2 + gap) / std_a**2) - 1
