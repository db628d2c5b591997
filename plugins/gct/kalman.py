"""The paper's baseline: a Kalman filter for each talker, observing the cluster centroids.

A filter's state is F0 and its slope, in Hz and Hz for each step of 25 ms.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from spkver import SpkverError
from spkver.pitch.metrics import find_overlaps

from . import patches
from .published import centroids

SMALLEST_SD = 0.01


class Model(NamedTuple):
    persistence: float
    process_sd: float
    centroid_sd: float

    def follow(self, candidates: np.ndarray, talkers: int) -> np.ndarray:
        """F0 (steps, talkers) from candidates (steps, candidates)."""
        return self.smooth(centroids(candidates, talkers))

    def smooth(self, observed: np.ndarray) -> np.ndarray:
        """Filter (steps, talkers) forwards, then smooth backwards (Rauch, Tung and Striebel).

        Each step's centroids go to the filters in the order of their predictions. The filters
        have the same model, so they share one covariance.
        """
        move = np.array([[1, self.persistence], [0, self.persistence]])
        noise = np.full((2, 2), self.process_sd**2)
        state = np.array([observed[0], np.zeros_like(observed[0])])
        covariance = np.diag([self.centroid_sd**2, self.process_sd**2])
        history = []
        for row in observed[1:]:
            predicted, spread = move @ state, move @ covariance @ move.T + noise
            history.append((state, predicted, covariance @ move.T @ np.linalg.inv(spread)))
            assigned = np.sort(row)[predicted[0].argsort().argsort()]
            gain = spread[:, :1] / (spread[0, 0] + self.centroid_sd**2)
            state = predicted + gain * (assigned - predicted[0])
            covariance = spread - gain * spread[0]
        tracks = [state[0]]
        for filtered, predicted, back in reversed(history):
            state = filtered + back @ (state - predicted)
            tracks.append(state[0])
        return np.array(tracks[::-1])


def train(mixtures: Iterable[tuple[np.ndarray, np.ndarray]], limits: tuple[float, float]) -> Model:
    """Maximum likelihood, from 8 kHz audio and true F0 (frames, talkers), in the overlaps."""
    slopes, errors = [], []
    for audio, ref_f0 in mixtures:
        talkers = ref_f0.shape[1]
        for start, end in find_overlaps(ref_f0):
            centres = patches.patch_frames(start, end)
            truth = np.column_stack(
                [np.interp(centres, np.arange(start, end), f0) for f0 in ref_f0[start:end].T]
            )
            observed = centroids(patches.find_candidates(audio, centres, talkers, limits), talkers)
            errors.append((observed - np.sort(truth, axis=1)).ravel())
            slope = np.diff(truth, axis=0)
            slopes.append([slope[:-1].ravel(), slope[1:].ravel()])
    if not errors:
        raise SpkverError(
            "gct-kalman cannot be trained: no training mixture has all its talkers voiced for "
            "250 ms. Give it more mixtures."
        )
    before, after = np.hstack(slopes)
    persistence = np.clip(before @ after / (before @ before + SMALLEST_SD**2), -1, 1)
    residuals = after - persistence * before, np.concatenate(errors)
    deviations = (max(float(np.sqrt(np.mean(r**2))), SMALLEST_SD) for r in residuals)
    return Model(float(persistence), *deviations)
