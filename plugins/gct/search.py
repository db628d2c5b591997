"""Finding who is voiced, and roughly at what pitch: follow a voice, cancel it, and look again."""

from typing import NamedTuple

import numpy as np

from spkver.pitch import frames, viterbi

from .cancel import cancel
from .gratings import Candidates, find_candidates

THRESHOLD, JUMP = 0.26, 1.3
SCOUT_THRESHOLD = 0.2
"""For the first of several voices, which is only found in order to be cancelled."""
RESIDUAL_THRESHOLD, RESIDUAL_JUMP = 0.2, 0.8
"""The threshold and the cost of a jump once another voice has been cancelled."""
SWITCH, LEAP = 0.15, 0.3
QUIET_DB, PER_DB = -20.0, 0.03
"""The voicing threshold rises by `PER_DB` for each decibel under `QUIET_DB`."""
GHOST_DB, GHOST_PER_DB, GHOST_OCTAVES = -10.0, 0.02, 0.04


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


def discount_ghosts(found: Candidates, mixture: Candidates, cancelled: list[Voice]) -> Candidates:
    """No comb is perfect: a faint residue at a cancelled voice's pitch is still that voice."""
    left = 10 * np.log10((found.power + frames.SILENCE) / (mixture.power + frames.SILENCE))
    doubt = GHOST_PER_DB * np.maximum(GHOST_DB - left, 0)[:, None]
    merit = found.merit
    for voice in cancelled:
        distance = np.log2(found.f0 / np.maximum(voice.f0, 1)[:, None]) / GHOST_OCTAVES
        merit = merit - doubt * np.exp(-np.minimum(distance**2, 30))
    return found._replace(merit=merit)


def find_voices(audio: np.ndarray, talkers: int, limits: tuple[float, float]) -> list[Voice]:
    """One voice for each talker, each from the audio with all the others cancelled."""
    mixture = find_candidates(audio, limits)

    def handicap(candidates: Candidates) -> np.ndarray:
        level = frames.relative_level(candidates.power, mixture.power)
        return PER_DB * np.maximum(QUIET_DB - level, 0)

    threshold = THRESHOLD if talkers == 1 else SCOUT_THRESHOLD
    voices = {0: follow(mixture, threshold + handicap(mixture), JUMP)}
    # The earlier voices were found with later ones still in the way, so they get a second turn.
    for turn in [*range(1, talkers), *range(talkers - 1)]:
        residual, others = audio, [voice for number, voice in voices.items() if number != turn]
        for voice in others:
            residual = cancel(residual, voice.f0, voice.slope)
        candidates = discount_ghosts(find_candidates(residual, limits), mixture, others)
        voices[turn] = follow(candidates, RESIDUAL_THRESHOLD + handicap(candidates), RESIDUAL_JUMP)
    return list(voices.values())
