"""The tracker with the paper's settings (its section 4.2), on one voiced stretch at a time."""

from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np

from . import patches, search, tuned, tvgmm

VARIANCE, ITERATIONS = 50.0, 200
LONGEST_STRETCH = 150
"""In frames: the 1.5 s of the paper's example. One polynomial cannot follow more."""

Follow = Callable[[np.ndarray, int], np.ndarray]
"""From candidates (steps, candidates) and the number of talkers to F0 (steps, talkers)."""


def centroids(candidates: np.ndarray, talkers: int) -> np.ndarray:
    """K-means within each step: (steps, talkers), lowest first.

    On a line, that order is also the assignment with the least absolute change between steps.
    """
    centres = np.quantile(candidates, (np.arange(talkers) + 0.5) / talkers, axis=1).T
    for _ in range(20):
        nearest = np.abs(candidates[:, :, None] - centres[:, None]).argmin(axis=2)
        members = nearest[:, :, None] == np.arange(talkers)
        sums, sizes = np.einsum("tk,tkj->tj", candidates, members), members.sum(axis=1)
        centres, previous = np.where(sizes > 0, sums / np.maximum(sizes, 1), centres), centres
        if np.array_equal(centres, previous):
            break
    return np.sort(centres, axis=1)


def fit_mixture(candidates: np.ndarray, talkers: int) -> np.ndarray:
    """The TVGMM's means, started from polynomials through the centroids."""
    values, _ = tvgmm.basis(len(candidates))
    start = values @ np.linalg.lstsq(values, centroids(candidates, talkers))[0]
    seen = tvgmm.Observations(candidates, np.ones_like(candidates), np.zeros_like(candidates))
    pieces = tvgmm.Pieces.whole(len(candidates), talkers)
    return tvgmm.fit(start, seen, pieces, np.sqrt(VARIANCE), ITERATIONS)


def stretches(voiced: np.ndarray, given: np.ndarray) -> Iterator[tuple[int, int]]:
    """The first and end frames of the stretches in which the same talkers are voiced."""
    changes = np.flatnonzero(np.diff(np.column_stack([voiced, given]), axis=0).any(axis=1)) + 1
    for start, end in pairwise([0, *changes, len(voiced)]):
        if voiced[start].any():
            parts = -((start - end) // LONGEST_STRETCH)
            yield from pairwise(np.linspace(start, end, parts + 1).round().astype(int))


def estimate_f0(
    audio: np.ndarray, given: np.ndarray, talkers: int, limits: tuple[float, float], follow: Follow
) -> np.ndarray:
    """F0 (frames, talkers) of 8 kHz audio. In the `given` frames all talkers are voiced.

    The paper has no voicing decision, so in the other frames that of the default tracker is used.
    """
    voiced = tuned.first_tracks(search.find_voices(audio, talkers, limits), given, limits) > 0
    f0 = np.zeros(voiced.shape)
    for start, end in stretches(voiced, given):
        columns, centres = np.flatnonzero(voiced[start]), patches.patch_frames(start, end)
        tracks = follow(patches.find_candidates(audio, centres, len(columns), limits), len(columns))
        for column, track in zip(columns, tracks.T, strict=True):
            f0[start:end, column] = np.interp(np.arange(start, end), centres, track).clip(*limits)
    return f0
