"""Adaptive symmetric score normalisation (Matějka et al., 2017)."""

import numpy as np


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-20)


def cohort_statistics(scores: np.ndarray, top: int) -> np.ndarray:
    """The mean and deviation of a recording's `top` highest scores against a cohort."""
    nearest = np.sort(scores)[-top:].astype(np.float64)
    return np.array([nearest.mean(), nearest.std() if len(nearest) > 1 else 1]) + np.r_[0, 1e-9]


def s_norm(scores: np.ndarray, models: np.ndarray, test: np.ndarray) -> np.ndarray:
    """Standardise by each side's `cohort_statistics`, (scores, 2) and (2,), and average."""
    return 0.5 * ((scores - models[:, 0]) / models[:, 1] + (scores - test[0]) / test[1])
