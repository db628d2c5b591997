"""Sharing a recording between two people who take turns, and judging whether there are two.

A fixed projection makes each chunk of speech a point. One talker's points scatter with unit
variance about a centre, and centres scatter with the variances `between`. The chunks are split
along their slowest change, and then the centres and the turns are estimated alternately.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from spkver.storage import load_arrays

from .spectra import moving_sum
from .timbre import CHUNK, describe_chunks
from .two_states import best_path

MODEL = Path(__file__).with_name("turns.safetensors")
FEWEST_CHUNKS = 15
"""In less speech, two words of one talker differ as much as two talkers do."""
SMOOTHING = 3
"""Chunks on either side that are averaged for the first split."""
ROUNDS = 4
PAUSE = 12
"""Frames without speech after which a change of talker is likelier."""
CHANGE_IN_PAUSE, CHANGE_IN_SPEECH = 2.5, 4.0
"""What a change of talker costs, in natural-log likelihood."""
TINY = 1e-6


class Split(NamedTuple):
    second: np.ndarray
    """For each chunk, whether it is the second talker's."""
    measures: np.ndarray | None
    """The evidence for two talkers, or None if all chunks went to one."""


def split_talkers(audio: np.ndarray, speech: np.ndarray) -> tuple[np.ndarray, float]:
    """Each frame's talker, and the probability that there really are two.

    `audio` is at 8 kHz, and `speech` has a flag for each frame. Talker 0 speaks first, and frames
    without speech get -1. The probability takes one talker and two to be equally likely beforehand.
    """
    talkers, spoken = np.where(speech, 0, -1).astype(np.int8), np.flatnonzero(speech)
    if len(spoken) < FEWEST_CHUNKS * CHUNK:
        return talkers, 0.0
    model = _model()
    points = describe_chunks(audio, spoken) @ model["projection"]
    second, measures = split_points(points, model["between"], change_costs(spoken))
    if measures is None:
        return talkers, 0.0
    chunks = np.minimum(np.arange(len(spoken)) // CHUNK, len(second) - 1)
    talkers[spoken] = (second != second[0])[chunks]
    log_odds = measures @ model["weights"] + model["bias"][0]
    return talkers, float(0.5 + 0.5 * np.tanh(log_odds / 2))


def change_costs(spoken: np.ndarray) -> np.ndarray:
    """The cost of a change of talker between each chunk and the next."""
    middles = spoken[CHUNK // 2 :: CHUNK][: len(spoken) // CHUNK]
    return np.where(np.diff(middles) >= CHUNK + PAUSE, CHANGE_IN_PAUSE, CHANGE_IN_SPEECH)


def split_points(points: np.ndarray, between: np.ndarray, costs: np.ndarray) -> Split:
    """Divide (chunks, dimensions) points, whose mean is zero, between two talkers."""
    smooth = moving_sum(points * np.sqrt(between / (between + 1 / (2 * SMOOTHING + 1))), SMOOTHING)
    second = smooth @ _principal_axis(smooth) > 0
    for _ in range(ROUNDS):
        if second.all() or not second.any():
            break
        middle, gap, _ = _centres(points, second, between)
        previous, second = second, best_path((points - middle) @ gap, costs)
        if np.array_equal(previous, second):
            break
    if second.all() or not second.any():
        return Split(second, None)
    return Split(second, _measures(points, second, between, costs))


def _principal_axis(points: np.ndarray) -> np.ndarray:
    """By power iteration, which is quicker than finding every axis."""
    matrix = points.T @ points
    for _ in range(4):
        matrix /= matrix.trace() + TINY
        matrix = matrix @ matrix
    return matrix[matrix.diagonal().argmax()]


def _centres(
    points: np.ndarray, second: np.ndarray, between: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The point between the talkers, the likeliest gap between them, and that gap's precision."""
    members = np.array([~second, second], np.float32)
    counts = members.sum(axis=1)
    means = members @ points / counts[:, None]
    precision = counts.prod() / counts.sum()
    shrinkage = precision / (precision + 0.5 / between)
    return (means[0] + means[1]) / 2, shrinkage * (means[1] - means[0]), precision + 0.5 / between


def _measures(
    points: np.ndarray, second: np.ndarray, between: np.ndarray, costs: np.ndarray
) -> np.ndarray:
    """What the probability of two talkers depends on."""
    middle, gap, precision = _centres(points, second, between)
    changes, share, count = second[1:] != second[:-1], second.mean(), len(points)
    log_bayes_factor = 0.5 * (precision @ gap**2 - np.log(2 * between * precision).sum())
    evidence = (log_bayes_factor - costs @ changes) / count
    distance = gap @ gap + TINY
    rest = points - middle - np.outer(second - 0.5, gap)
    along = rest @ gap / np.sqrt(distance)
    slow = moving_sum(along, 2)
    positive = [
        distance,
        gap**2 @ (1 / between),  # how unusual so wide a gap is
        share * (1 - share),
        count / (changes.sum() + 1),  # the length of a turn
        np.vdot(rest, rest) / rest.size,  # the scatter that is left
        along @ along / count,
        slow @ slow / count,  # one voice that drifts leaves much of this
    ]
    measures = np.append(np.log(np.add(positive, TINY)), [np.arcsinh(2 * evidence), 1])
    # Each measure has one weight for long recordings, and another that short ones add.
    return np.outer([1, 10 / np.sqrt(count)], measures).ravel()


@cache
def _model() -> dict[str, np.ndarray]:
    return dict(load_arrays(MODEL))
