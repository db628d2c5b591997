"""GMM supervectors, and a soft form of nuisance attribute projection (Campbell et al., 2006).

Plain NAP removes the directions in which a speaker's recordings vary most. Here each is only
shrunk, by how far it stands out. So, more gently, are the directions in which speakers vary most,
such as sex, which would otherwise drown the many small differences that tell similar voices apart.
"""

import numpy as np
from numba import njit

from spkver.scoring.plda import class_means

FULL_SCALE = 32767
"""Vectors of at most unit length are kept as int16: half the size, and quicker to score."""


def supervectors(
    counts: np.ndarray, sums: np.ndarray, weights: np.ndarray, relevance: float
) -> np.ndarray:
    """(..., components * dimensions) MAP offsets from `centred_statistics`.

    Dividing by the count gives the MAP mean, and by the expected count the linear score's
    statistic. A compromise nearer the former does best.
    """
    expected = weights * counts.sum(axis=-1, keepdims=True)
    scale = weights**0.4 / ((counts + relevance) ** 0.75 * (expected + relevance) ** 0.25)
    return (sums * scale[..., None].astype(np.float32)).reshape(*counts.shape[:-1], -1)


def separations(vectors: np.ndarray, labels: np.ndarray, features: int) -> np.ndarray:
    """(features,) each one's variance between speakers over that within them, over their mean.

    The centred `vectors` hold these features once for each Gaussian.
    """
    means, sizes = class_means(vectors, labels), np.bincount(labels)
    total = np.einsum("ij,ij->j", vectors, vectors).reshape(-1, features).sum(axis=0)
    of_means = (sizes @ means**2).reshape(-1, features).sum(axis=0)
    within = (total - of_means) / max(len(vectors) - len(means), 1) + 1e-20
    between = (of_means - len(means) * within) / len(vectors)
    ratios = np.clip(between / within, 0.01, 100)
    return (ratios / ratios.mean()).astype(np.float32)


def nuisance_directions(
    vectors: np.ndarray, labels: np.ndarray, rank: int, between: float, power: float, seed: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Orthonormal (rank, size) directions, the gain for each, and the class means.

    They are the top eigenvectors of the within-class covariance plus `between` times the
    between-class one. A gain is the last deviation over the direction's own, to the `power`.
    The centred `vectors` are overwritten: each loses 1 - sqrt(between) of its class mean.
    """
    means = class_means(vectors, labels)
    for vector, label in zip(vectors, labels, strict=True):
        vector -= np.float32(1 - np.sqrt(between)) * means[label]
    # Subspace iteration (Halko et al., 2011), orthonormalising only on the shorter side.
    rank = max(1, min(rank, len(vectors) // 4, vectors.shape[1] // 4))
    basis = np.random.default_rng(seed).standard_normal((len(vectors), rank + 16), np.float32)
    for _ in range(2):
        basis = np.linalg.qr(vectors @ (basis.T @ vectors).T).Q
    sketch = (basis.T @ vectors).astype(np.float64)
    variances, rotation = np.linalg.eigh(sketch @ sketch.T)
    deviations = np.sqrt(np.maximum(variances[::-1][:rank], 1e-12 * variances[-1] + 1e-30))
    directions = (rotation[:, ::-1][:, :rank] / deviations).T @ sketch
    return directions.astype(np.float32), (deviations[-1] / deviations) ** power, means


def as_model(vectors: np.ndarray, directions: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """Shrink twice, and divide by the length after shrinking once.

    The product with a plain vector is then the shrunk vectors' cosine, times that one's
    `shrunk_length`: tests never need to be projected.
    """
    along = vectors @ directions.T
    lengths = shrunk_length(along, gains, (vectors**2).sum(axis=-1))
    removed = (along * (1 - gains**2)).astype(np.float32) @ directions
    return (vectors - removed) / np.asarray(lengths, np.float32)[..., None]


def shrunk_length(along: np.ndarray, gains: np.ndarray, square: np.ndarray | float) -> np.ndarray:
    """From a vector's coordinates `along` the directions, and its squared length."""
    return np.sqrt(np.maximum(square - along**2 @ (1 - gains**2), 1e-6 * square + 1e-30))


def quantise(vectors: np.ndarray) -> np.ndarray:
    return np.rint(np.clip(vectors, -1, 1) * FULL_SCALE).astype(np.int16)


@njit(cache=True)
def products(rows: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """`rows @ vector` for quantised vectors. At unit length the sums fit 32 bits.

    The time goes in waiting for memory, which serves four streams twice as fast as one. So each
    step takes a row from each quarter of the matrix, and the last row fills any gap.
    """
    totals = np.empty(len(rows))
    quarter, last = (len(rows) + 3) // 4, len(rows) - 1
    for a in range(quarter):
        b, c, d = min(a + quarter, last), min(a + 2 * quarter, last), min(a + 3 * quarter, last)
        sum_a = sum_b = sum_c = sum_d = np.int32(0)
        for i in range(len(vector)):
            value = np.int32(vector[i])
            sum_a = np.int32(sum_a + np.int32(rows[a, i]) * value)
            sum_b = np.int32(sum_b + np.int32(rows[b, i]) * value)
            sum_c = np.int32(sum_c + np.int32(rows[c, i]) * value)
            sum_d = np.int32(sum_d + np.int32(rows[d, i]) * value)
        totals[a], totals[b], totals[c], totals[d] = sum_a, sum_b, sum_c, sum_d
    for r in range(len(totals)):
        totals[r] /= FULL_SCALE**2
    return totals


@njit(cache=True, fastmath=True)
def combination(rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """`weights @ rows` for quantised rows, as float32."""
    total = np.zeros(rows.shape[1], np.float32)
    for r in range(len(rows)):
        row, weight = rows[r], np.float32(weights[r] / FULL_SCALE)
        for i in range(len(total)):
            total[i] += weight * np.float32(row[i])
    return total
