"""Frame features of prosody: the local shapes of F0, energy and voicing, and voice quality."""

from functools import cache

import numpy as np
from numba import njit

from spkver.pitch.contour import Contour

LONG, SHORT = 13, 5
"""The frames under the two Legendre fits: about half a syllable, and a few glottal cycles."""
ENERGY_RANGE = 5
"""Nats below the voiced frames' mean at which the energy is floored, to hide the noise."""
DITHER = 0.3 * np.sin(np.arange(1009) ** 2)
Fit = tuple[np.ndarray, int, list[int]]
"""A value in every frame, a window's width, and the Legendre coefficients to keep."""


def source_features(contour: Contour) -> np.ndarray:
    """(voiced frames, 5): log F0, its slope, the harmonics-to-noise ratio, jitter and shimmer."""
    return _fit_all(contour, _source_fits(contour)[0])


def prosodic_features(contour: Contour) -> np.ndarray:
    """(voiced frames, 18): the `source_features`, then shapes that ignore the level of F0."""
    fits, pitch, harmonicity = _source_fits(contour)
    voiced = contour.f0 > 0
    level = contour.energy[voiced].mean() if voiced.any() else 0
    energy = np.maximum(contour.energy - level, -ENERGY_RANGE)
    # A fixed dither keeps a Gaussian from collapsing onto the fully voiced frames.
    voicing = voiced + np.resize(DITHER, len(voiced))
    fits += [
        (harmonicity, SHORT + 2, [1]),
        (pitch, SHORT, [2]),
        (pitch, LONG, [1, 2, 3]),
        (energy, SHORT, [1, 2]),
        (energy, LONG, [0, 1, 2, 3]),
        (voicing, LONG, [0, 1]),
    ]
    return _fit_all(contour, fits)


def _source_fits(contour: Contour) -> tuple[list[Fit], np.ndarray, np.ndarray]:
    """The fits, and log F0 and harmonicity in every frame, bridging the unvoiced ones."""
    rows, grid = np.flatnonzero(contour.f0), np.arange(len(contour.f0))
    f0, cycles = contour.f0[rows].astype(np.float64), contour.cycles
    pitch, *qualities = (
        np.interp(grid, rows, values) if len(rows) else np.zeros(len(grid))
        for values in (np.log(f0) - cycles[:, 3], *cycles.T[:3])
    )
    return [(pitch, SHORT, [0, 1]), *((q, SHORT, [0]) for q in qualities)], pitch, qualities[0]


def _fit_all(contour: Contour, fits: list[Fit]) -> np.ndarray:
    if not len(rows := np.flatnonzero(contour.f0)):
        return np.zeros((0, sum(len(degrees) for *_, degrees in fits)), np.float32)
    return np.hstack([_fit(v.astype(float), rows, _legendre(w)[degrees]) for v, w, degrees in fits])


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
