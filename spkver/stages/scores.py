"""Scoring a trial list with one subsystem, at a cost that grows with the trials."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from spkver import system
from spkver.plugin import Arrays, Subsystem
from spkver.runner.experiment import Experiment
from spkver.runner.shards import Stored, open_store
from spkver.stages.models import trained
from spkver.storage import load_arrays, nest, save_arrays, unnest

CACHE_BYTES = 256 << 20
MODELS_AT_ONCE = 256
TRIAL_SECONDS = 0.1
"""The amount of audio that one trial counts as, when shards are sized."""


class _TestScorer:
    """Scores one test against its models, which it keeps in memory while they fit."""

    def __init__(self, subsystem: Subsystem, models: list[Stored]) -> None:
        self.subsystem, self.models = subsystem, models
        self.cache: dict[int, Arrays | None] = {}
        self.room = CACHE_BYTES

    def model(self, index: int) -> Arrays | None:
        if index in self.cache:
            return self.cache[index]
        model = self.models[index].load()
        if self.room > 0:
            self.cache[index] = model
            self.room -= 1000 + sum(array.nbytes for array in (model or {}).values())
        return model

    def __call__(self, item: tuple[str, Stored, np.ndarray]) -> Arrays:
        name, stored, wanted = item
        test, scores, enrolled = stored.load(), [], []
        for start in range(0, len(wanted), MODELS_AT_ONCE):
            models = [self.model(i) for i in wanted[start : start + MODELS_AT_ONCE].tolist()]
            block, quality = system.score(self.subsystem, models, test, name)
            scores.append(block)
            enrolled += [model is not None for model in models]
        return {
            "score": np.concatenate(scores),
            "enrolled": np.array(enrolled),
            "represented": np.array(test is not None),
        } | nest("quality", {key: np.array(float(value)) for key, value in quality.items()})


def score_trials(exp: Experiment, name: str, split: str, out: Path) -> None:
    """Write the subsystem's score file and, in `raw/`, its abstentions and quality measures."""
    import polars as pl

    from spkver.data.trials import read_trials, write_scores

    subsystem = trained(exp, name)
    models = open_store(exp.path / "models" / name / split / "enroll")
    tests = open_store(exp.path / "models" / name / split / "test")
    trials = read_trials(exp.path / "data" / split / "trials")
    model, test = (
        trials[column].cast(pl.Enum(list(ids))).to_physical().to_numpy()
        for column, ids in (("model", models), ("test", tests))
    )
    order = np.argsort(test, kind="stable")
    edges = np.cumsum(np.bincount(test, minlength=len(tests)))[:-1]
    rows = {k: r for k, r in zip(tests, np.split(order, edges), strict=True) if len(r)}
    items = {key: (key, tests[key], model[rows[key]]) for key in rows}
    seconds = [1 + TRIAL_SECONDS * len(row) for row in rows.values()]
    stored = exp.fill(out / name, _TestScorer(subsystem, list(models.values())), items, seconds)

    raw: Arrays = {"score": np.empty(len(trials))}
    enrolled, silent = np.empty(len(trials), bool), []
    for key, record in stored.items():
        result = record.load() or {}
        enrolled[rows[key]] = result.pop("enrolled")
        silent += [] if result.pop("represented") else [key]
        for column, values in result.items():
            if column not in raw:
                raw[column] = np.full(len(trials), np.nan)
            raw[column][rows[key]] = values
    abstained = {
        "trials": int(np.isnan(raw["score"]).sum()),
        "models": trials["model"].filter(~enrolled).unique().sort().to_list(),
        "tests": silent,
    }
    save_arrays(out / "raw" / split / name / "scores.safetensors", raw)
    (out / "raw" / split / name / "abstentions.json").write_text(json.dumps(abstained))
    finite = np.nan_to_num(raw["score"], nan=subsystem.neutral)
    write_scores(out / "scores" / split / f"{name}.txt", trials.with_columns(score=finite))


def read_raw(root: Path, name: str, split: str) -> tuple[np.ndarray, Arrays]:
    """A subsystem's scores in the trial list's order, NaN where it abstained; and its qualities."""
    raw = load_arrays(root / "raw" / split / name / "scores.safetensors")
    return raw["score"], unnest("quality", raw)


def read_abstentions(root: Path, name: str, split: str) -> dict[str, Any]:
    """The number of `trials` on which a subsystem abstained, and the `models` and `tests` why."""
    return json.loads((root / "raw" / split / name / "abstentions.json").read_bytes())
