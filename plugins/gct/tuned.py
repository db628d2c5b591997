"""The default tracker: a search gives voicing and a start, and the TVGMM the tracks."""

import numpy as np

from . import linking, search, tvgmm

PIECE_HOP = 6
SD = 0.08
"""In octaves: the mixture is fitted to log F0."""
OUTLIER = 0.1
SLOPE_WEIGHT = 0.5
ITERATIONS = 2
BREAK = 0.2
"""A step of this many octaves starts a new curve."""


def smooth_runs(octaves: np.ndarray) -> np.ndarray:
    """The (talker, first frame, end frame) of each voiced stretch that has no jump."""
    edges = np.abs(np.diff(octaves.T, prepend=0, append=0)) > BREAK
    talker, start = np.nonzero(edges[:, :-1] & (octaves.T > 0))
    _, last = np.nonzero(edges[:, 1:] & (octaves.T > 0))
    return np.column_stack([talker, start, last + 1])


def first_tracks(
    voices: list[search.Voice], given: np.ndarray, limits: tuple[float, float]
) -> np.ndarray:
    """The voices as one track for each talker: (frames, talkers)."""
    f0 = linking.assign_talkers(np.column_stack([voice.f0 for voice in voices]))
    return linking.fill_overlaps(linking.restore_masked(f0), given, np.sqrt(np.prod(limits)))


def estimate_f0(
    audio: np.ndarray, given: np.ndarray, talkers: int, limits: tuple[float, float]
) -> np.ndarray:
    """F0 (frames, talkers) of 8 kHz audio. In the `given` frames all talkers are voiced."""
    voices = search.find_voices(audio, talkers, limits)
    start = first_tracks(voices, given, limits)
    if not start.any():
        return start
    f0, merit, slope = (np.hstack([voice.candidates[k] for voice in voices]) for k in range(3))
    seen = tvgmm.Observations(np.log2(f0), np.maximum(merit, 0) ** 2, slope)
    octaves = np.log2(np.maximum(start, 1))
    pieces = tvgmm.Pieces.overlapping(smooth_runs(octaves), talkers, PIECE_HOP)
    octaves = tvgmm.fit(octaves, seen, pieces, SD, ITERATIONS, OUTLIER, SLOPE_WEIGHT)
    return np.clip(2**octaves, *limits) * (start > 0)
