"""Giving each of two talkers a column, by the timbre of the voices and the continuity of F0."""

import numpy as np

from spkver.speech.two_states import best_path

JUMP = 0.15
"""A move in log F0 beyond which a voice is taken to have stopped, and another to have started."""
CONTINUITY = 40.0
"""What such a jump costs, in the units of the timbre's log-odds."""
ALIKE = 2.0
"""Two clusters of timbre that are closer than this, and rarely overlap, are one talker."""
RARELY = 0.05
ROUNDS = 2
RELUCTANCE = 1e-9
"""What any swap costs, so that a tie leaves the order as it is."""


def assign_columns(f0: np.ndarray, timbre: np.ndarray, power: np.ndarray) -> np.ndarray:
    """Swap the two F0s of some frames, so that a column is a talker: the louder one first.

    `f0` is (frames, 2) with the voiced places first, `timbre` (frames, 2, n), `power` (frames,).
    """
    voiced = f0 > 0
    if voiced.sum() < 2:
        return f0
    points, coupling = timbre[voiced], CONTINUITY * keep_advantage(f0)
    centres = split(points)
    for _ in range(ROUNDS):
        odds = (timbre - centres.mean(axis=0)) @ (centres[0] - centres[1]) * voiced
        swapped = best_swaps(odds[:, 0] - odds[:, 1], coupling)
        second = (swapped[:, None] ^ np.array([False, True]))[voiced]
        centres = cluster_means(points, second)
    if np.linalg.norm(centres[0] - centres[1]) < ALIKE and voiced[:, 1].sum() < RARELY * len(
        points
    ):
        swapped = best_swaps(np.where(voiced[:, 1], 0, 1), coupling)
    f0 = np.where(swapped[:, None], f0[:, ::-1], f0)
    return louder_first(f0, power)


def louder_first(f0: np.ndarray, power: np.ndarray) -> np.ndarray:
    """Order the columns by their mean power where they are alone. A few stray frames count less."""
    alone = (f0 > 0) & (f0[:, ::-1] == 0)
    loudness = power @ alone / (alone.sum(axis=0) + 0.1 * alone.sum() + 1)
    return f0[:, ::-1] if loudness[1] > loudness[0] else f0


def cluster_means(points: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(2, n). An empty cluster takes the other's mean."""
    return np.array([points[m if m.any() else ~m].mean(axis=0) for m in (~second, second)])


def split(points: np.ndarray) -> np.ndarray:
    """The means of the points on either side of their centre, along their principal axis."""
    centred = points - points.mean(axis=0)
    axis = np.linalg.eigh(centred.T @ centred).eigenvectors[:, -1]
    return cluster_means(points, centred @ axis > 0)


def keep_advantage(f0: np.ndarray) -> np.ndarray:
    """How many jumps are saved by keeping the order between a frame and the next: (frames - 1,)."""
    pitch = np.log(np.maximum(f0, 1))
    before, after = pitch[:-1], pitch[1:]

    def continuity(order: np.ndarray) -> np.ndarray:
        return (np.maximum(1 - np.abs(order - before) / JUMP, 0) * (before > 0)).sum(axis=1)

    return continuity(after) - continuity(after[:, ::-1])


def best_swaps(evidence: np.ndarray, coupling: np.ndarray) -> np.ndarray:
    """The flags that minimise `evidence` where set plus `coupling` where neighbours differ.

    A negative coupling is a positive one if the flags after it are read the other way round.
    """
    inverted = np.logical_xor.accumulate(np.concatenate([[False], coupling < 0]))
    costs = evidence.astype(float) + RELUCTANCE
    return best_path(np.where(inverted, costs, -costs), np.abs(coupling)) ^ inverted
