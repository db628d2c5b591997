"""Detecting a second talker from how a recording's frames spread over a UBM's components."""

import numpy as np

RIDGE = 1e-4
FEWEST = 10


def _profile(counts: np.ndarray) -> np.ndarray:
    shares = np.sqrt(counts / counts.sum(axis=-1, keepdims=True))
    return np.concatenate([shares, np.ones((*counts.shape[:-1], 1))], axis=-1)


def train_detector(counts: np.ndarray, overlapped: np.ndarray) -> np.ndarray:
    """Linear discriminant weights from (pieces, components) counts; zeros without examples."""
    profiles = _profile(counts)[:, :-1]
    if min(overlapped.sum(), (~overlapped).sum()) < FEWEST:
        return np.zeros(counts.shape[1] + 1)
    mixed, alone = profiles[overlapped], profiles[~overlapped]
    centred = np.vstack([mixed - mixed.mean(axis=0), alone - alone.mean(axis=0)])
    covariance = centred.T @ centred / len(centred) + RIDGE * np.eye(counts.shape[1]) / 10
    weights = np.linalg.solve(covariance, mixed.mean(axis=0) - alone.mean(axis=0))
    return np.r_[weights, -weights @ (mixed.mean(axis=0) + alone.mean(axis=0)) / 2]


def overlap_probability(detector: np.ndarray, counts: np.ndarray) -> float:
    return float(0.5 + 0.5 * np.tanh(_profile(counts) @ detector / 2))
