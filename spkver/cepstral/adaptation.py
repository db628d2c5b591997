"""Finding what the recordings of one place have in common, and taking it out of their cosines.

A room or a codec that training never met adds much the same direction to every supervector, so
that all speakers look alike. That direction is projected out. Unlike subtracting the mean, this
does no harm to a recording from elsewhere, which simply has little of it.
"""

import numpy as np

DIRECTIONS = 3
"""A channel acts differently on high and low voices, so one direction is not quite enough."""
FEWEST_VECTORS = 8
IMPOSTOR_PAIRS = 0.75
"""The share of all pairs of recordings that is taken to be of two different speakers."""
CREDIBLE = (0.28, 0.68)
"""As impostors' part in the strongest direction rises between these, more of it is removed."""
STANDING_OUT = (1.0, 1.5)
"""Likewise for another direction's energy, over that of the strongest one that is kept."""


def common_directions(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The strongest (DIRECTIONS, size) directions of unit vectors, and the share of each to remove.

    With few speakers or recordings, the strongest directions are their own voices, which must
    stay. A voice is strong only among a few pairs, so it fades when the highest cosines are cut
    down to the level of impostors. A channel does not.
    """
    cosines = (vectors @ vectors.T).astype(np.float64)
    energies, weights = np.linalg.eigh(cosines)
    energies = np.maximum(energies[::-1][: DIRECTIONS + 1], 1e-6)
    weights = weights[:, ::-1][:, :DIRECTIONS].T
    directions = (weights / np.sqrt(energies[:DIRECTIONS, None])).astype(np.float32) @ vectors

    ceiling = np.quantile(cosines[np.triu_indices(len(cosines), 1)], IMPOSTOR_PAIRS)
    among_impostors = weights[0] @ np.minimum(cosines, ceiling) @ weights[0] / energies[0]
    shares = np.interp(energies[:DIRECTIONS] / energies[DIRECTIONS], STANDING_OUT, (0, 1))
    shares[0] = 1
    return directions, shares * np.interp(among_impostors, CREDIBLE, (0, 1))


def cosines_without(
    cosines: np.ndarray, models: np.ndarray, test: np.ndarray, shares: np.ndarray
) -> np.ndarray:
    """The (models,) cosines once each side has lost these shares of some orthonormal directions.

    `models` (models, directions) and `test` (directions,) are the unit vectors' coordinates.
    """
    lost = 1 - (1 - shares) ** 2
    squares = np.maximum(1 - models**2 @ lost, 1e-3) * max(1 - test**2 @ lost, 1e-3)
    return (cosines - models @ (lost * test)) / np.sqrt(squares)
