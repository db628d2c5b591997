"""Experiments side by side: their results, paired tests, and what differs in their set-up."""

import logging
import math
import os
from collections.abc import Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from spkver.errors import SpkverError, suggest
from spkver.evaluation.costs import DEFAULT_COST, Cost
from spkver.evaluation.measure import Results, to_json
from spkver.evaluation.metrics import evaluate
from spkver.evaluation.tables import TITLES
from spkver.runner.experiment import read_saved
from spkver.runner.staleness import status
from spkver.stages.experiment import Experiment
from spkver.stages.report.compare_tables import as_csv, as_latex
from spkver.stages.report.compare_tables import describe as describe
from spkver.stages.report.folders import check_free, write_files
from spkver.stages.report.splits import is_labelled, load_split, measure_conditions, read_leaks

DEFAULT_SCORES = ("pitch", "cepstral", "fused")
FILES = ("compare.json", "compare.csv", "compare.tex", "det.png", "det.pdf")
log = logging.getLogger(__name__)


def compare(
    experiments: Sequence[Path | str],
    scores: Sequence[str] = DEFAULT_SCORES,
    split: str = "eval",
    cost: Cost = DEFAULT_COST,
    *,
    labels: Sequence[str] | None = None,
    rank_by: str | None = None,
    out: Path | str | None = None,
) -> Results:
    """Measure finished experiments, and test each against the first that has the same score.

    `labels` name the experiments in place of their paths. With `rank_by`, a metric such as "eer",
    they are first put in order, best first. With `out`, that folder gets `FILES`. The ranking and
    the plot use the last of `scores`. `describe` turns the result into text.
    """
    paths = _labelled(experiments, labels)
    if rank_by and rank_by not in TITLES:
        raise SpkverError(f"There is no metric '{rank_by}'. {suggest(rank_by, TITLES)}")
    if out:
        check_free(Path(out), FILES, "compare.json", {})
    settings = {label: _flat(read_saved(path)) for label, path in paths.items()}
    trials = {label: _load(path, split, scores) for label, path in paths.items()}
    names = [name for name in dict.fromkeys(scores) if _having(trials, name)]
    if rank_by:
        trials = _ranked(trials, names[-1], rank_by, cost)
    order = list(trials)
    first = trials[order[0]].select("model", "test", "target")
    paired = [label for label in order if trials[label].select(first.columns).equals(first)]
    notes = [note for label in order if (note := _staleness(paths[label]))]
    notes += [f"{k} has other trials, so it has no paired test." for k in order if k not in paired]
    leaks = {label: read_leaks(paths[label], split) for label in order}
    comparison = {
        "experiments": order,
        "split": split,
        "cost": str(cost),
        "ranked_by": rank_by and {"score": names[-1], "metric": rank_by},
        "differences": _differences([settings[label] for label in order]),
        "scores": {name: _side_by_side(trials, name, paired, cost) for name in names},
        "tainted": {k: [leak["message"] for leak in found] for k, found in leaks.items() if found},
        "notes": notes,
    }
    if out:
        write_files(Path(out), _files(comparison, trials, names[-1], cost))
    return comparison


def _labelled(experiments: Sequence[Path | str], labels: Sequence[str] | None) -> dict[str, Path]:
    paths = [os.path.normpath(path) for path in experiments]
    if len(set(paths)) < max(len(paths), 1 if labels else 2):
        raise SpkverError("Give at least two experiments, each once.")
    if labels and not len(labels) == len(set(labels)) == len(paths):
        raise SpkverError(f"Give each of the {len(paths)} experiments a label of its own.")
    return dict(zip(labels or paths, map(Path, paths), strict=True))


def _load(path: Path, split: str, names: Sequence[str]) -> pl.DataFrame:
    log.info("Reading the scores of %s", path)
    present = {file.stem for file in (path / "scores" / split).glob("*.txt")}
    if not (found := [name for name in dict.fromkeys(names) if name in present]):
        remedy = suggest(names[0], present) if present and names else "Finish its run first."
        raise SpkverError(f"{path} has no {split} scores named {' or '.join(names)}. {remedy}")
    if not is_labelled(trials := load_split(path, split, found)):
        raise SpkverError(f"{path}: the {split} trials have no labels. Choose another --split.")
    return trials.sort("model", "test")


def _having(trials: Mapping[str, pl.DataFrame], name: str) -> dict[str, pl.DataFrame]:
    return {label: table for label, table in trials.items() if f"score:{name}" in table.columns}


def _ranked(
    trials: dict[str, pl.DataFrame], name: str, metric: str, cost: Cost
) -> dict[str, pl.DataFrame]:
    values = {
        label: getattr(evaluate(table[f"score:{name}"], table["target"], cost), metric)
        for label, table in _having(trials, name).items()
    }
    known = {label: value for label, value in values.items() if value is not None}
    return {k: trials[k] for k in sorted(trials, key=lambda label: known.get(label, math.inf))}


def _side_by_side(
    trials: dict[str, pl.DataFrame], name: str, paired: list[str], cost: Cost
) -> Results:
    log.info("Measuring %s", name)
    having = _having(trials, name)
    together = [label for label in paired if label in having]
    apart = [[label] for label in having if label not in paired]
    merged: Results = {"all": {}, "conditions": {}}
    for labels in filter(None, [together, *apart]):
        columns = [having[label][f"score:{name}"].alias(f"score:{label}") for label in labels]
        frame = having[labels[0]].with_columns(columns)
        results = measure_conditions(frame, labels, cost, dict.fromkeys(labels[1:], labels[0]))
        merged["all"] |= results["all"]
        for condition, systems in results["conditions"].items():
            merged["conditions"].setdefault(condition, {}).update(systems)
    return merged


def _files(
    comparison: Results, trials: Mapping[str, pl.DataFrame], name: str, cost: Cost
) -> dict[str, bytes]:
    from spkver.stages.report.figures import draw_overlay

    log.info("Drawing")
    curves = {}
    for label, table in _having(trials, name).items():
        if table["target"].n_unique() == 2:
            title = f"{label}{' (TAINTED)' * (label in comparison['tainted'])}"
            curves[title] = table[f"score:{name}"].to_numpy(), table["target"].to_numpy()
    return draw_overlay(curves, f"{name}, {comparison['split']}", cost) | {
        "compare.json": to_json(comparison).encode(),
        "compare.csv": as_csv(comparison),
        "compare.tex": as_latex(comparison).encode(),
    }


def _staleness(path: Path) -> str:
    """A warning if the scores may not come from the saved configuration."""
    try:
        exp = Experiment.open(path)
        states = islice(status(exp), exp.fusing_stage().number + 1)
        behind = next((state for state in states if state.reasons), None)
    except SpkverError as error:
        return f"Cannot tell whether {path} is up to date: {error}"
    return f"{path} is not up to date: {behind.stage} is {behind}." if behind else ""


def _differences(settings: Sequence[Mapping[str, Any]]) -> dict[str, list[Any]]:
    """Each experiment's value of every setting on which they differ."""
    return {
        key: [setting.get(key) for setting in settings]
        for key in sorted(set().union(*settings))
        if any(setting.get(key) != settings[0].get(key) for setting in settings)
    }


def _flat(settings: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Keys as `--set` takes them."""
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        if isinstance(value, dict):
            flat |= _flat(value, "" if prefix + key == "options" else f"{prefix}{key}.")
        else:
            flat[prefix + key] = value
    return flat
