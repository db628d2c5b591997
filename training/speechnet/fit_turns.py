"""Fit the projection and the logistic regression of spkver/speech/turns.py."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
import typer
from calls import Call, draw_call, new_voice, with_changing_noise
from scipy import linalg
from sklearn.linear_model import LogisticRegression
from sources import read_readers

from spkver.channels.mixing import log_uniform
from spkver.speech.detector import detect_speech
from spkver.speech.timbre import CHUNK, describe_chunks
from spkver.speech.turns import FEWEST_CHUNKS, change_costs, split_points
from spkver.storage import save_arrays
from spkver.synthesis.voices import Voice, speak

DIMENSIONS = 32
SYNTHETIC, CHANGING_NOISE = 0.08, 0.12
"""The shares of calls that have the demo's voices, and a background that changes."""
WINDOW = 8
"""Neighbouring chunks are alike, so a talker's scatter is measured on sums of this many."""


class Described(NamedTuple):
    chunks: np.ndarray
    talkers: np.ndarray
    costs: np.ndarray


def draw_calls(readers: Sequence[np.ndarray], count: int) -> list[Call]:
    """Every other one has a single talker."""
    rng, calls = np.random.default_rng(0), []
    for index in range(count):
        seconds = log_uniform(rng, 3, 60)
        chosen = rng.choice(len(readers), 1 + index % 2, replace=False)
        if rng.random() < SYNTHETIC:
            voices = [speak(Voice.draw(rng.choice(["m", "f"]), rng), seconds, rng) for _ in chosen]
        else:
            voices = [new_voice(readers[i], seconds, rng) for i in chosen]
        call = draw_call(voices, seconds, rng)
        calls.append(with_changing_noise(call, rng) if rng.random() < CHANGING_NOISE else call)
    return calls


def describe(call: Call, speech: np.ndarray) -> Described | None:
    spoken = np.flatnonzero(speech)
    if len(spoken) < FEWEST_CHUNKS * CHUNK:
        return None
    chunks = describe_chunks(call.audio, spoken)
    talkers = call.talkers[spoken[CHUNK // 2 :: CHUNK]][: len(chunks)]
    return Described(chunks, talkers, change_costs(spoken))


def fit_projection(calls: list[Described]) -> tuple[np.ndarray, np.ndarray]:
    """Linear discriminant analysis: the projection, and the variances between talkers after it."""
    deviations, freedom, gaps = [], 0, []
    for call in calls:
        own = [call.chunks[call.talkers == talker] for talker in (0, 1)]
        own = [chunks for chunks in own if len(chunks) >= 3 * WINDOW]
        for chunks in own:
            whole = chunks[: len(chunks) // WINDOW * WINDOW]
            sums = whole.reshape(-1, WINDOW, chunks.shape[1]).sum(axis=1)
            deviations.append(sums - sums.mean(axis=0))
            freedom += len(sums) - 1
        if len(own) == 2:
            gaps.append(own[0].mean(axis=0) - own[1].mean(axis=0))
    stacked = np.concatenate(deviations, dtype=float)
    within = stacked.T @ stacked / (freedom * WINDOW)
    within += 0.01 * np.diag(np.diag(within))
    between = np.transpose(gaps) @ np.array(gaps, float) / (2 * len(gaps))
    variances, directions = linalg.eigh(between, within)
    return directions[:, -DIMENSIONS:], variances[-DIMENSIONS:]


def fit(calls: list[Described]) -> dict[str, np.ndarray]:
    projection, between = fit_projection(calls)
    measures, two = [], []
    for call in calls:
        split = split_points(call.chunks @ projection, between, call.costs)
        if split.measures is not None:
            measures.append(split.measures)
            two.append(call.talkers.any())
    logistic = LogisticRegression(C=10, max_iter=1000).fit(measures, two)
    model = {
        "projection": projection,
        "between": between,
        "weights": logistic.coef_[0],
        "bias": logistic.intercept_,
    }
    return {name: array.astype(np.float32) for name, array in model.items()}


def main(
    librispeech: Annotated[Path, typer.Argument(help="LibriSpeech, in its own layout.")],
    out: Annotated[Path, typer.Argument(help="The model file to write.")],
    calls: Annotated[int, typer.Option(min=100)] = 2000,
) -> None:
    """Fit on simulated calls between the training readers."""
    drawn = draw_calls(read_readers(librispeech), calls)
    described = [describe(call, detect_speech(call.audio)) for call in drawn]
    save_arrays(out, fit([call for call in described if call]))


if __name__ == "__main__":
    typer.run(main)
