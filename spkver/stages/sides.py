"""What the fusion knows of each trial besides its scores: its two sides, and who they are."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from spkver.runner.task import Task
from spkver.stages.batches import numbered
from spkver.stages.experiment import CALIBRATION, Experiment
from spkver.stages.listening import HEARING, read_cuts
from spkver.stages.models import by_model
from spkver.stages.scores import load_trials
from spkver.storage import Arrays, save_arrays
from spkver.system.cuts import Cut

if TYPE_CHECKING:
    import polars as pl

SIDES_AT_ONCE = 500


def describe_trials(exp: Experiment) -> Task:
    """Write `raw/<split>/trials.safetensors` and, for the report, `fusion/sides/<split>.json`."""
    splits = exp.all_splits()

    def describe_all(out: Path) -> None:
        for split in splits:
            _describe_split(exp, split, out)

    return Task(
        "describe the trials",
        describe_all,
        reads=[f"{folder}/{split}" for folder in ("data", HEARING) for split in splits],
        writes=[*map(description_path, splits), "fusion/sides"],
        shared=True,
    )


def description_path(split: str) -> str:
    """Holds `model_sides` and `test_sides`, and each trial's row in them as `model` and `test`.

    For a split that the calibration learns from, it also holds each trial's `target`,
    `model_speaker` and `test_speaker`. It is empty for a split without trials.
    """
    return f"raw/{split}/trials.safetensors"


def _describe_split(exp: Experiment, split: str, out: Path) -> None:
    from spkver.system.sides import summarise_side

    if (trials := load_trials(exp, split)) is None:
        save_arrays(out / description_path(split), {})
        return
    models = by_model(read_cuts(exp, f"{split}/enroll", tracks=False).values())
    tests = {name: [cut] for name, cut in read_cuts(exp, f"{split}/test", tracks=False).items()}
    arrays: Arrays = {}
    summary = {}
    for column, cuts in (("model", models), ("test", tests)):
        sides = _describe_sides(exp, list(cuts.values()))
        arrays |= {column: numbered(trials[column], cuts), f"{column}_sides": sides}
        summary[f"{column}s"] = dict(zip(cuts, map(summarise_side, sides), strict=True))
    if split in (exp.teaching_split(), CALIBRATION):
        arrays |= _labels(trials, split)
    save_arrays(out / description_path(split), arrays)
    if split != CALIBRATION:
        (out / "fusion/sides").mkdir(exist_ok=True)
        (out / f"fusion/sides/{split}.json").write_text(json.dumps(summary))


def _describe_sides(exp: Experiment, sides: list[list[Cut]]) -> np.ndarray:
    groups = [sides[start : start + SIDES_AT_ONCE] for start in range(0, len(sides), SIDES_AT_ONCE)]
    return np.concatenate(list(exp.executor.map(_describe_group, groups)))


def _describe_group(sides: list[list[Cut]]) -> np.ndarray:
    from spkver.system.sides import describe_side

    return np.array([describe_side([cut.heard() for cut in cuts]) for cuts in sides])


def _labels(trials: "pl.DataFrame", split: str) -> Arrays:
    """A speaker has the same number in the calibration trials as in the list they are from."""
    from spkver.evaluation.measure import with_speakers
    from spkver.system.scenes import speaker_of

    if split == CALIBRATION:
        speakers = [np.array([*map(speaker_of, trials[column])]) for column in ("model", "test")]
    else:
        known = with_speakers(trials)
        speakers = [known["model_speaker"].to_numpy(), known["test_speaker"].to_numpy()]
    target = trials["target"].to_numpy()
    return {"target": target, "model_speaker": speakers[0], "test_speaker": speakers[1]}
