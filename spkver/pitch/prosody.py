"""Frame features of prosody: the local shapes of F0, energy and voicing, and voice quality."""

from functools import cache

import numpy as np
from numba import njit

from spkver.pitch.contour import HOP, RATE, Contour
from spkver.pitch.voice import cycle_measures

LONG, SHORT = 13, 5
"""The frames under the two Legendre fits: about half a syllable, and a few glottal cycles."""
ENERGY_RANGE = 5
"""Nats below the voiced frames' mean at which the energy is floored, to hide the noise."""


def prosodic_features(contour: Contour) -> np.ndarray:
    """(voiced frames, 18). The first column is the smoothed log F0; no other depends on its level.

    The first five columns are the instantaneous ones: log F0, its slope, the harmonics-to-noise
    ratio, jitter and shimmer.
    """
    voiced = contour.f0 > 0
    rows = np.flatnonzero(voiced)
    if not len(rows):
        return np.zeros((0, 18), np.float32)
    f0 = contour.f0[rows].astype(np.float64)
    cycles = cycle_measures(contour.audio, rows * HOP + HOP // 2, RATE / f0)
    grid = np.arange(len(voiced))
    pitch, harmonicity, jitter, shimmer = (
        np.interp(grid, rows, values) for values in (np.log(f0) - cycles[:, 3], *cycles.T[:3])
    )
    energy = np.maximum(contour.energy - contour.energy[rows].mean(), -ENERGY_RANGE)
    # A fixed dither keeps a Gaussian from collapsing onto the fully voiced frames.
    voicing = voiced + 0.3 * np.sin(np.arange(len(voiced)) ** 2 % 1009)
    fits = [
        (pitch, SHORT, [0, 1]),
        (harmonicity, SHORT, [0]),
        (jitter, SHORT, [0]),
        (shimmer, SHORT, [0]),
        (harmonicity, SHORT + 2, [1]),
        (pitch, SHORT, [2]),
        (pitch, LONG, [1, 2, 3]),
        (energy, SHORT, [1, 2]),
        (energy, LONG, [0, 1, 2, 3]),
        (voicing, LONG, [0, 1]),
    ]
    return np.hstack(
        [
            _fit(np.asarray(values, np.float64), rows, _legendre(width)[degrees])
            for values, width, degrees in fits
        ]
    )


@cache
def _legendre(width: int) -> np.ndarray:
    """(4, width): the least-squares Legendre coefficients of a window are this times it."""
    return np.linalg.pinv(np.polynomial.legendre.legvander(np.linspace(-1, 1, width), 3))


@njit(cache=True, fastmath=True)
def _fit(values: np.ndarray, rows: np.ndarray, basis: np.ndarray) -> np.ndarray:
    count, width = basis.shape
    padded = np.concatenate((np.full(width // 2, values[0]), values, np.full(width, values[-1])))
    coefficients = np.empty((len(rows), count), np.float32)
    for k in range(count):
        total = np.zeros(len(values))
        for j in range(width):
            weight, shifted = basis[k, j], padded[j:]
            for t in range(len(values)):
                total[t] += weight * shifted[t]
        for i in range(len(rows)):
            coefficients[i, k] = total[rows[i]]
    return coefficients
