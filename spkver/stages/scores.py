"""Scoring the trial lists with one subsystem."""

import json
import logging
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from spkver.runner.filling import Filler
from spkver.runner.shards import open_store
from spkver.runner.task import Task
from spkver.stages.batches import Shelf, Test, plan_batches
from spkver.stages.experiment import CALIBRATION, UNLABELLED, Experiment
from spkver.stages.models import Trained, state_path
from spkver.storage import Arrays, load_arrays, nest, save_arrays, unnest
from spkver.system import steps

if TYPE_CHECKING:
    import polars as pl

TEST_SECONDS = 1
"""The amount of audio that loading one test counts as, when batches are sized."""
log = logging.getLogger(__name__)


def score(exp: Experiment, name: str) -> Task:
    """Write `scores/<split>/<name>.txt` and, in `raw/`, the abstentions and quality measures.

    If the corpus has unlabelled audio, the subsystem is first adapted to it.
    """
    splits = exp.all_splits()

    def score_all(out: Path) -> None:
        adaptation = _adapt(exp, name, out) if exp.unlabelled() else None
        for split in splits:
            _score_split(exp, Trained(exp, [name], adaptation), name, split, out)

    return Task(
        f"score {name}",
        score_all,
        reads=[
            state_path(name),
            *(f"data/{split}/trials" for split in splits),
            *(f"models/{name}/{data}" for data in splits + exp.unlabelled()),
        ],
        plugins=[exp.system.subsystems[name]],
        writes=[
            *(f"scores/{split}/{name}.txt" for split in exp.splits()),
            *(f"raw/{split}/{name}" for split in splits),
            *adaptation_paths(exp, [name]).values(),
        ],
        shared=True,
    )


def adaptation_paths(exp: Experiment, names: Iterable[str]) -> dict[str, str]:
    """Where these subsystems' adaptations are. There are none without unlabelled audio."""
    return {name: f"raw/{data}/{name}.safetensors" for data in exp.unlabelled() for name in names}


def load_trials(exp: Experiment, split: str) -> "pl.DataFrame | None":
    """A split's trials; None for the calibration's, if there were no labels to make it from."""
    from spkver.data.trials import read_trials

    file = exp.path / "data" / split / "trials"
    return read_trials(file) if file.stat().st_size else None


def read_raw(root: Path, name: str, split: str) -> steps.Scored:
    """A subsystem's scores in the trial list's order, NaN where it abstained; and its measures."""
    raw = load_arrays(root / "raw" / split / name / "scores.safetensors")
    return steps.Scored(raw["score"], unnest("quality", raw))


def read_abstentions(root: Path, name: str, split: str) -> dict[str, Any]:
    """The number of `trials` on which a subsystem abstained, and the `models` and `tests` why."""
    return json.loads((root / "raw" / split / name / "abstentions.json").read_bytes())


def _adapt(exp: Experiment, name: str, out: Path) -> Arrays:
    from spkver.system.sample import MOST_RECORDINGS, adapt_subsystem

    records = list(open_store(exp.path / "models" / name / UNLABELLED).values())
    tests = [record.load() for record in records[:: 1 + len(records) // MOST_RECORDINGS]]
    if adaptation := adapt_subsystem(Trained(exp, [name])[name], tests):
        log.info("Adapted %s to %d unlabelled recordings.", name, len(tests))
    save_arrays(out / adaptation_paths(exp, [name])[name], adaptation)
    return adaptation


def _score_split(exp: Experiment, trained: Trained, name: str, split: str, out: Path) -> None:
    from spkver.data.trials import write_scores

    folder = out / "raw" / split / name
    folder.mkdir(exist_ok=True)
    if (trials := load_trials(exp, split)) is None:
        return
    models = open_store(exp.path / "models" / name / split / "enroll")
    tests = open_store(exp.path / "models" / name / split / "test")
    limit = exp.general.shard_seconds
    batches, rows = plan_batches(trials, list(models), tests, lambda _: TEST_SECONDS, limit)
    shelf = Shelf(list(models.values()), steps.Enrolled)
    # One record holds a whole batch, and fills a shard that an interrupted run will find again.
    stored = Filler(exp.executor, out / "unfinished" / split, shard_size=1).fill_one(
        out / "batches" / split,
        partial(_score_batch, trained, name, shelf),
        {batch[0].name: batch for batch in batches},
        sizes=[1] * len(batches),
        key=len,
        label=f"Scoring {split}",
    )
    columns = _joined([record.load() or {} for record in stored.values()])
    in_order = np.argsort(rows)
    raw = {key: values[in_order] for key, values in columns.items()}
    abstained = {
        "trials": int(np.isnan(raw["score"]).sum()),
        "models": trials["model"].filter(~raw.pop("enrolled")).unique().sort().to_list(),
        "tests": trials["test"].filter(~raw.pop("represented")).unique().sort().to_list(),
    }
    save_arrays(folder / "scores.safetensors", raw)
    (folder / "abstentions.json").write_text(json.dumps(abstained))
    if split != CALIBRATION:
        finite = np.nan_to_num(raw["score"], nan=exp.system.subsystems[name].neutral)
        write_scores(out / "scores" / split / f"{name}.txt", trials.with_columns(score=finite))


def _score_batch(
    trained: Trained, name: str, shelf: Shelf[steps.Enrolled], batch: list[Test]
) -> Arrays:
    """(trials,) arrays: the scores, the measures, and whether each side had something to score."""
    parts = []
    for test in batch:
        arrays = test.item.load()
        for enrolled in shelf.blocks(test.models):
            scores, measures = steps.score(trained[name], enrolled, arrays, test.name)
            has_model = np.zeros(enrolled.count, bool)
            has_model[enrolled.places] = True
            has_test = np.full(enrolled.count, arrays is not None)
            part = {"score": scores, "enrolled": has_model, "represented": has_test}
            parts.append(part | nest("quality", measures))
    return _joined(parts)


def _joined(parts: list[Arrays]) -> Arrays:
    """The parts' trials one after another. A measure that a part lacks is NaN there."""

    def column(part: Arrays, key: str) -> np.ndarray:
        return part[key] if key in part else np.full(len(part["score"]), np.nan, np.float32)

    keys = sorted({key for part in parts for key in part})
    return {key: np.concatenate([column(part, key) for part in parts]) for key in keys}
