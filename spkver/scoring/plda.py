"""LDA and two-covariance PLDA (Ioffe, 2006) on (vectors, dimensions) arrays with class labels."""

import numpy as np


def class_means(vectors: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """(classes, dimensions), for labels that run from 0 with none left out."""
    order = np.argsort(labels, kind="stable")
    members = np.split(order, np.cumsum(np.bincount(labels))[:-1])
    return np.array([vectors[rows].mean(axis=0) for rows in members])


def covariances(vectors: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The covariance within the classes, and that between their means."""
    means = class_means(vectors, labels)
    residuals, spread = vectors - means[labels], means - means.mean(axis=0)
    within = residuals.T @ residuals / max(len(vectors) - len(means), 1)
    return within, spread.T @ spread / len(means)


def diagonalise(
    within: np.ndarray, between: np.ndarray, shrinkage: float
) -> tuple[np.ndarray, np.ndarray]:
    """A square transform, and the between-class variances after it, largest first.

    After it the within-class covariance is the identity and the between-class one is diagonal.
    `shrinkage` moves both towards a multiple of the identity, as few speakers span few directions.
    """
    size = len(within)
    tiny = 1e-6 * (np.trace(within + between) + 1e-12)
    within, between = (
        (1 - shrinkage) * matrix + np.eye(size) * (shrinkage * np.trace(matrix) + tiny) / size
        for matrix in (within, between)
    )
    whitening = np.linalg.inv(np.linalg.cholesky(within))
    variances, rotation = np.linalg.eigh(whitening @ between @ whitening.T)
    return (whitening.T @ rotation)[:, ::-1], variances[::-1]


def plda_ratios(models: np.ndarray, test: np.ndarray, between: np.ndarray) -> np.ndarray:
    """Same-speaker log-likelihood ratios of a test and each row of `models`.

    The vectors are centred and in the space of `diagonalise`. A model counts as one observation:
    a speaker's recordings are not independent enough for more.
    """
    gain = between / (1 + between)
    same = (test - gain * models) ** 2 / (1 + gain) + np.log1p(gain)
    return 0.5 * (test**2 / (1 + between) + np.log1p(between) - same).sum(axis=1)
