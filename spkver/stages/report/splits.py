"""The scored trials of an experiment's `dev` or `eval`, and their results by condition and sex."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import polars as pl

from spkver.data.datadir import load_utterances
from spkver.data.trials import join_scores, read_scores, read_trials
from spkver.evaluation.costs import Cost
from spkver.evaluation.measure import Results, measure, with_speakers
from spkver.system.configured import FUSIONS

MOST_CONDITIONS = 24
SEXES = {"f": "women", "m": "men"}


def load_split(root: Path, split: str, names: Sequence[str]) -> pl.DataFrame:
    """The trials with `condition`, the model's `sex`, and a column `score:<name>` for each name."""
    data = root / "data" / split
    trials = read_trials(data / "trials", compact=True)
    for name in names:
        file = root / "scores" / split / f"{name}.txt"
        joined = join_scores(read_scores(file, compact=True), trials, file, data / "trials")
        trials = joined.rename({"score": f"score:{name}"})
    conditions = {u.id: u.condition for u in load_utterances(data / "test")}
    sexes = {u.speaker: u.sex for u in load_utterances(data / "enroll")}
    trials = trials.cast({pl.Categorical: pl.String}).with_columns(
        condition=pl.col("test").replace_strict(conditions),
        sex=pl.col("model").replace_strict(sexes),
    )
    return with_speakers(trials) if is_labelled(trials) else trials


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
    trials: pl.DataFrame, names: Sequence[str], cost: Cost, baselines: Mapping[str, str]
) -> Results:
    """`all` and each of `conditions`, as `measure` gives them."""

    def results(part: pl.DataFrame) -> Results:
        scores = {name: part[f"score:{name}"].to_numpy() for name in names}
        return measure(part, scores, cost, baselines)

    parts = by_condition(trials)
    return {"all": results(trials), "conditions": {k: results(part) for k, part in parts.items()}}


def measure_split(trials: pl.DataFrame, cost: Cost, by_sex: bool) -> Results:
    """A split's part of `metrics.json`."""
    summary: Results = {"trials": trials.height, "labelled": is_labelled(trials)}
    if not is_labelled(trials):
        return summary
    names = score_names(trials)
    baselines = {"fused": "cepstral"} if "cepstral" in names else {}
    summary |= measure_conditions(trials, names, cost, baselines)
    summary["conditions_left_out"] = trials["condition"].replace(
        "", None
    ).drop_nulls().n_unique() - len(summary["conditions"])
    for systems in [summary["all"], *summary["conditions"].values()]:
        for name in systems.keys() - set(FUSIONS):  # Raw scores are not likelihood ratios.
            for metric in ("act_dcf", "cllr"):
                del systems[name][metric]
                systems[name]["intervals"].pop(metric, None)
        if baselines:
            before, after = (systems[name]["fa_at_10_miss"] for name in ("cepstral", "fused"))
            systems["fused"]["fa_cut_at_10_miss"] = 1 - after / before if before else None
    fusions = [name for name in names if name in FUSIONS]
    summary["sexes"] = {
        sex: measure_conditions(part, fusions, cost, baselines)
        for sex in SEXES
        if by_sex and (part := trials.filter(sex=sex)).height
    }
    return summary


def groups(results: Results) -> list[tuple[str, Results]]:
    """Each condition's results, and then those of all trials together."""
    conditions = list(results["conditions"].items())
    if len(conditions) == 1 and conditions[0][1] == results["all"]:
        return [(conditions[0][0], results["all"])]
    return [*conditions, ("all trials", results["all"])]
