"""Experiments side by side: their results, paired tests, and what differs in their set-up."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from spkver.errors import SpkverError
from spkver.evaluation.costs import Cost
from spkver.evaluation.measure import Results
from spkver.evaluation.tables import TITLES, aligned, number, paired_cells, with_interval
from spkver.runner.experiment import Experiment, read_saved
from spkver.runner.run import status
from spkver.stages.report.splits import groups, is_labelled, load_split, measure_conditions
from spkver.system.configured import FUSIONS, check_score_name


def compare(paths: Sequence[Path], names: Sequence[str], split: str, cost: Cost) -> Results:
    """`scores[name]` holds each experiment's results, paired with the first that has that score."""
    labels = [os.path.normpath(path) for path in paths]
    if len(set(labels)) < max(len(labels), 2):
        raise SpkverError("Give at least two experiments, each once.")
    settings = [_flat(read_saved(path)) for path in paths]
    differences = {
        key: [setting.get(key) for setting in settings]
        for key in sorted(set().union(*settings))
        if any(setting.get(key) != settings[0].get(key) for setting in settings)
    }
    trials = {label: _load(Path(label), split, names) for label in labels}
    notes = [note for label in labels if (note := _staleness(Path(label)))]
    first = trials[labels[0]].select("model", "test", "target")
    paired = [k for k in labels if trials[k].select(first.columns).equals(first)]
    notes += [f"{k} has other trials, so it has no paired test." for k in labels if k not in paired]
    scores = {}
    for name in names:
        having = {k: frame for k, frame in trials.items() if f"score:{name}" in frame.columns}
        if having:
            scores[name] = _side_by_side(having, name, [k for k in paired if k in having], cost)
    return {"experiments": labels, "differences": differences, "scores": scores, "notes": notes}


def describe(comparison: Results, split: str, cost: Cost) -> str:
    labels, parts = comparison["experiments"], []
    for name, results in comparison["scores"].items():
        rows = [[name, "experiment", TITLES["eer"], "minDCF", "change in EER", "p", ""]]
        for condition, systems in groups(results):
            for index, (label, result) in enumerate(systems.items()):
                cells = [with_interval("eer", result), number("min_dcf", result["min_dcf"])]
                cells += paired_cells("eer", result) if "paired" in result else ["", "", ""]
                rows.append(["" if index else condition, label, *cells])
        parts.append(aligned(rows, left=2))
    rows = [
        [key, *("-" if value is None else _text(value) for value in values)]
        for key, values in comparison["differences"].items()
    ]
    same = "The configurations are the same."
    parts.append(aligned([["setting", *labels], *rows], len(labels) + 1) if rows else same)
    footer = [
        f"Results on {split}. DCF: {cost}. Changes are from the first experiment of each group.",
        "[95% intervals] and p-values are from a bootstrap over speakers.",
    ]
    return "\n\n".join([*parts, "\n".join(footer + comparison["notes"])])


def _load(path: Path, split: str, names: Sequence[str]) -> pl.DataFrame:
    for name in set(names) - set(FUSIONS):
        check_score_name(name, [])
    found = [name for name in names if (path / "scores" / split / f"{name}.txt").is_file()]
    if not found:
        wanted = " or ".join(names)
        raise SpkverError(f"{path} has no {split} scores named {wanted}. Finish its run first.")
    if not is_labelled(trials := load_split(path, split, found)):
        raise SpkverError(f"{path}: the {split} trials have no labels. Choose another --split.")
    return trials.sort("model", "test")


def _side_by_side(
    trials: dict[str, pl.DataFrame], name: str, paired: list[str], cost: Cost
) -> Results:
    merged: Results = {"all": {}, "conditions": {}}
    for labels in filter(None, [paired, *([label] for label in trials if label not in paired)]):
        columns = [trials[label][f"score:{name}"].alias(f"score:{label}") for label in labels]
        frame = trials[labels[0]].with_columns(columns)
        results = measure_conditions(frame, labels, cost, dict.fromkeys(labels[1:], labels[0]))
        merged["all"] |= results["all"]
        for condition, systems in results["conditions"].items():
            merged["conditions"].setdefault(condition, {}).update(systems)
    return merged


def _staleness(path: Path) -> str:
    """A warning if the scores may not come from the saved configuration."""
    try:
        behind = next((state for state in status(Experiment.open(path)) if state.reasons), None)
    except SpkverError as error:
        return f"Cannot tell whether {path} is up to date: {error}"
    return f"{path} is not up to date: {behind.stage} is {behind}." if behind else ""


def _flat(settings: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Keys as `--set` takes them."""
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        if isinstance(value, dict):
            flat |= _flat(value, "" if prefix + key == "options" else f"{prefix}{key}.")
        else:
            flat[prefix + key] = value
    return flat


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
