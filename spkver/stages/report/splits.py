"""A table of scored trials, and its results by condition, sex, amount of speech and bandwidth.

The table has the columns `model`, `test`, `target`, `condition`, the model's `sex`, and
`score:<name>` for each system. It may also have a column for each of `BREAKDOWNS`.
"""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from spkver.data.problems import Problems
from spkver.data.tables import SEXES as SEX_SPELLINGS
from spkver.data.tables import read_table
from spkver.data.trials import Joiner, read_scores, read_trials
from spkver.evaluation.costs import Cost
from spkver.evaluation.measure import Results, measure, with_speakers

MOST_CONDITIONS = 24
SEXES = {"f": "women", "m": "men"}
SPEECH_GROUPS = {"under 3 s": 0, "3 to 10 s": 3, "10 to 30 s": 10, "30 s or more": 30}
"""The seconds of speech from which each group starts."""
BANDWIDTHS = ("both narrowband", "one of each", "both wideband")
BREAKDOWNS = {
    "model_speech": tuple(SPEECH_GROUPS),
    "test_speech": tuple(SPEECH_GROUPS),
    "bandwidth": BANDWIDTHS,
}


@dataclass(frozen=True)
class Systems:
    """The part that each of a table's score columns plays. Any others are raw subsystems."""

    main: str
    calibrated: Sequence[str]
    """The systems that give likelihood ratios, `main` among them."""
    baselines: Mapping[str, str]
    """The system against which each of these is tested."""

    @property
    def leading(self) -> list[str]:
        """The calibrated systems, without those that serve only for a paired test."""
        return [k for k in self.calibrated if k == self.main or k not in self.baselines]


def load_split(root: Path, split: str, names: Sequence[str]) -> pl.DataFrame:
    """The table of an experiment's `dev` or `eval`, with the scores of these names."""
    key = root / "data" / split / "trials"
    trials = read_trials(key, compact=True)
    joiner = Joiner(trials, key)
    for name in names:
        file = root / "scores" / split / f"{name}.txt"
        scores = joiner.scores_of(read_scores(file, compact=True), file)
        trials = trials.with_columns(pl.Series(f"score:{name}", scores))
    trials = with_descriptions(trials, key.parent)
    if (sides := root / "fusion" / "sides" / f"{split}.json").is_file():
        trials = _with_sides(trials, json.loads(sides.read_bytes()))
    if is_labelled(trials):
        trials = with_speakers(trials)
    return trials.cast({pl.Categorical: pl.String})


def read_leaks(root: Path, split: str) -> list[dict[str, Any]]:
    """The leaks of audio or speakers that make an experiment's results on a split too good."""
    file = root / "data" / "leaks.json"
    leaks = json.loads(file.read_bytes()) if file.is_file() else []
    return [leak for leak in leaks if split in (name.split("/")[0] for name in leak["splits"])]


def with_descriptions(trials: pl.DataFrame, folder: Path) -> pl.DataFrame:
    """Add `condition` and `sex` from the folder's `test/` and `enroll/`, or else empty ones."""

    def look_up(column: str, file: Path) -> pl.Expr:
        problems = Problems()
        table = read_table(file, problems) if file.is_file() else {}
        problems.raise_any()
        values = {name: row.value for name, row in table.items()}
        if not values:
            return pl.lit("")
        return pl.col(column).cast(pl.String).replace_strict(values, default="")

    return trials.with_columns(
        condition=look_up("test", folder / "test" / "utt2cond"),
        sex=as_sex(look_up("model", folder / "enroll" / "spk2gender")),
    )


def as_sex(words: pl.Expr) -> pl.Expr:
    return words.str.to_lowercase().replace_strict(SEX_SPELLINGS, default="")


def _with_sides(trials: pl.DataFrame, sides: Mapping[str, Any]) -> pl.DataFrame:
    """Add the columns of `BREAKDOWNS`, from the speech and bandwidth of each model and test."""

    def look_up(side: str, fact: str) -> pl.Expr:
        values = {name: float(facts[fact]) for name, facts in sides[f"{side}s"].items()}
        ids = pl.col(side).cast(pl.String)
        return ids.replace_strict(values, default=None, return_dtype=pl.Float64)

    def speech_group(side: str) -> pl.Expr:
        seconds = look_up(side, "speech_seconds")
        longest_first = reversed(SPEECH_GROUPS.items())
        return pl.coalesce(pl.when(seconds >= start).then(pl.lit(k)) for k, start in longest_first)

    wide_sides = (look_up("model", "wideband") + look_up("test", "wideband")).cast(pl.Int64)
    return trials.with_columns(
        model_speech=speech_group("model"),
        test_speech=speech_group("test"),
        bandwidth=wide_sides.replace_strict(dict(enumerate(BANDWIDTHS)), default=None),
    )


def is_labelled(trials: pl.DataFrame) -> bool:
    return not trials["target"].has_nulls()


def score_names(trials: pl.DataFrame) -> list[str]:
    return [name.removeprefix("score:") for name in trials.columns if name.startswith("score:")]


def by_condition(trials: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """The trials of each named condition, or of the largest ones if there are very many."""
    counts = trials.filter(pl.col("condition") != "").group_by("condition").len()
    largest = counts.sort("len", "condition", descending=[True, False]).head(MOST_CONDITIONS)
    return {name: trials.filter(condition=name) for name in sorted(largest["condition"])}


def measure_conditions(
    trials: pl.DataFrame,
    names: Sequence[str],
    cost: Cost,
    baselines: Mapping[str, str],
    raw: Collection[str] = (),
) -> Results:
    """`all` and each of `conditions`, as `measure` gives them."""

    def results(part: pl.DataFrame) -> Results:
        scores = {name: part[f"score:{name}"].to_numpy() for name in names}
        return measure(part, scores, cost, baselines, raw)

    parts = by_condition(trials)
    return {"all": results(trials), "conditions": {k: results(part) for k, part in parts.items()}}


def measure_split(trials: pl.DataFrame, systems: Systems, cost: Cost) -> Results:
    """Every system's results in each condition: the start of a split's part of `metrics.json`."""
    summary: Results = {"trials": trials.height, "labelled": is_labelled(trials)}
    if not is_labelled(trials):
        return summary
    names = score_names(trials)
    raw = set(names) - set(systems.calibrated)
    summary |= measure_conditions(trials, names, cost, systems.baselines, raw)
    named = set(trials["condition"].unique()) - {""}
    return summary | {"conditions_left_out": len(named) - len(summary["conditions"]), "sexes": {}}


def measure_groups(trials: pl.DataFrame, systems: Systems, cost: Cost) -> Results:
    """The leading systems' results for each of the `sexes`, and the main one's `BREAKDOWNS`."""
    if not is_labelled(trials):
        return {}
    baselines = {k: base for k, base in systems.baselines.items() if k == systems.main}
    summary: Results = {"sexes": {}}
    for sex in SEXES:
        if (part := trials.filter(sex=sex)).height:
            summary["sexes"][sex] = measure_conditions(part, systems.leading, cost, baselines)
    for column in [name for name in BREAKDOWNS if name in trials.columns]:
        summary[column] = {}
        for group in BREAKDOWNS[column]:
            if (part := trials.filter(pl.col(column) == group)).height:
                scores = {systems.main: part[f"score:{systems.main}"].to_numpy()}
                summary[column][group] = measure(part, scores, cost)
    return summary


def groups(results: Results) -> list[tuple[str, Results]]:
    """Each condition's results, and then those of all trials together."""
    conditions = list(results["conditions"].items())
    if len(conditions) == 1 and conditions[0][1] == results["all"]:
        return [(conditions[0][0], results["all"])]
    return [*conditions, ("all trials", results["all"])]
