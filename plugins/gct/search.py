"""Finding who is voiced, and roughly at what pitch: follow a voice, cancel it, and look again."""

from typing import NamedTuple

import numpy as np

from spkver.pitch import frames, viterbi

from .cancel import cancel
from .gratings import Candidates, find_candidates

THRESHOLD, JUMP = 0.26, 1.3
RESIDUAL_THRESHOLD, RESIDUAL_JUMP = 0.2, 0.5
"""The same two, once another voice has been cancelled."""
SWITCH, LEAP = 0.15, 0.3
QUIET_DB, PER_DB = -20.0, 0.022
"""The voicing threshold rises by `PER_DB` for each decibel under `QUIET_DB`."""


class Voice(NamedTuple):
    """A path (frames,) through the candidates. It may pass from one talker to another."""

    f0: np.ndarray
    slope: np.ndarray
    candidates: Candidates


def follow(candidates: Candidates, threshold: np.ndarray, jump: float) -> Voice:
    """The best path, where being unvoiced has the merit `threshold` (frames,)."""
    f0, slope = (np.pad(part, [(0, 0), (0, 1)]) for part in (candidates.f0, candidates.slope))
    merit = np.column_stack([candidates.merit, threshold])
    path = viterbi.best_path(f0, merit, jump, SWITCH, LEAP)
    return Voice(viterbi.along(f0, path), viterbi.along(slope, path), candidates)


def find_voices(audio: np.ndarray, talkers: int, limits: tuple[float, float]) -> list[Voice]:
    """One voice for each talker, each from the audio with all the others cancelled."""
    mixture = find_candidates(audio, limits)

    def handicap(candidates: Candidates) -> np.ndarray:
        level = frames.relative_level(candidates.power, mixture.power)
        return PER_DB * np.maximum(QUIET_DB - level, 0)

    voices = {0: follow(mixture, THRESHOLD + handicap(mixture), JUMP)}
    # The earlier voices were found with later ones still in the way, so they get a second turn.
    for turn in [*range(1, talkers), *range(talkers - 1)]:
        residual = audio
        for other in sorted(voices.keys() - {turn}):
            residual = cancel(residual, voices[other].f0, voices[other].slope)
        candidates = find_candidates(residual, limits)
        voices[turn] = follow(candidates, RESIDUAL_THRESHOLD + handicap(candidates), RESIDUAL_JUMP)
    return list(voices.values())
