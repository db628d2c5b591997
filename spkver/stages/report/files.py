"""Any system's score file against a key, with the rules of NIST's scorers."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from spkver.data.trials import join_scores, nist_test_id, read_scores, read_trials
from spkver.errors import SpkverError, suggest
from spkver.evaluation.bootstrap import FEWEST_SPEAKERS
from spkver.evaluation.costs import Cost
from spkver.evaluation.measure import Results, measure, with_speakers
from spkver.evaluation.tables import TITLES, aligned, paired_cells, with_interval


def evaluate_files(
    scores: Path,
    key: Path,
    cost: Cost,
    *,
    where: Sequence[str] = (),
    partition: Sequence[str] = (),
    intervals: bool = False,
    against: Path | None = None,
    allow_extra: bool = False,
) -> Results:
    """The fields of `Metrics`, the cost, and `notes` on how the trials were chosen and weighed."""
    with ThreadPoolExecutor(1) as pool:
        reading = pool.submit(read_scores, scores, compact=True)
        trials = read_trials(key, compact=True)
    if trials["target"].has_nulls():
        raise SpkverError(f"{key}: no labels. Give a key that marks each target and nontarget.")
    chosen, notes = _choose(trials, key, cost, where)
    join = partial(_scores_of, trials, key, chosen, allow_extra)
    values = {"system": join(reading.result(), scores)}
    if against:
        values["baseline"] = join(read_scores(against, compact=True), against)
    trials = trials.filter(chosen)
    columns = [_column(trials, key, name) for name in partition]
    columns = columns or [name for name in cost.partitions if name in trials.columns]
    cells = None
    if columns:
        cells = trials.select(pl.col("line").first().over(columns)).to_series().to_numpy()
        notes.append(f"Equalised over {len(np.unique(cells))} partitions by {', '.join(columns)}.")
    elif cost.partitions:
        notes.append(
            f"Not equalised, unlike NIST's figures: the key has none of the columns "
            f"{', '.join(cost.partitions)}. Name its own with --partition."
        )
    if intervals or against:
        trials = with_speakers(trials)
    baselines = {"system": "baseline"} if against else {}
    result = measure(trials, values, cost, baselines, cells)["system"]
    if against:
        result["baseline"] = str(against)
    return result | {"cost": asdict(cost) | {"partitions": columns}, "notes": notes}


def describe(result: Results, cost: Cost) -> str:
    """The result of `evaluate_files` as text."""
    rows = [[title, with_interval(metric, result)] for metric, title in TITLES.items()]
    lines = [f"{result['targets']:,} target and {result['nontargets']:,} nontarget trials", ""]
    lines += [aligned(rows, left=2), ""]
    if paired := result.get("paired"):
        rows = [[TITLES[metric], *paired_cells(metric, result)] for metric in paired]
        lines += [aligned([[f"Minus {result['baseline']}", "change", "p", ""], *rows]), ""]
    lines.append(f"DCF: {cost}. actDCF and Cllr read scores as natural-log likelihood ratios.")
    if result["eer"] is None:
        lines.append("The metrics need both target and nontarget trials.")
    elif result.get("intervals"):
        lines.append(f"[95% intervals] are from a bootstrap over {result['speakers']} speakers.")
    elif "intervals" in result:
        lines.append(f"No intervals or tests: they need at least {FEWEST_SPEAKERS} speakers.")
    return "\n".join(lines + result["notes"])


def _choose(
    trials: pl.DataFrame, key: Path, cost: Cost, where: Sequence[str]
) -> tuple[pl.Series, list[str]]:
    """Which trials count, and a sentence for each rule that left some out."""
    rules = {}
    for condition in where:
        name, equals, value = condition.partition("=")
        if not equals:
            raise SpkverError(f"--where takes COLUMN=VALUE, not '{condition}'.")
        rules[f"are not {condition}"] = _equals(_column(trials, key, name), value)
    if "is_scored" in trials.columns:
        rules["the key marks as not scored"] = ~_equals("is_scored", "n")
    if "source_type" in cost.partitions and "data_source" in trials.columns:
        rules["are from video (VAST), which NIST scores apart"] = ~_equals("data_source", "vast")
    if "phone_num_match" in cost.partitions and "phone_num_match" in trials.columns:
        same_phone = _equals("phone_num_match", "y") & ~pl.col("target")
        rules["are nontargets from the same phone number, as NIST does"] = ~same_phone
    chosen, notes = pl.repeat(True, trials.height, eager=True), []
    for reason, rule in rules.items():
        kept = chosen & trials.select(rule).to_series()
        if not kept.any():
            raise SpkverError(f"{key}: no trial is left without those that {reason}.")
        if lost := int((chosen & ~kept).sum()):
            notes.append(f"Left out {lost:,} trials that {reason}.")
        chosen = kept
    return chosen, notes


def _equals(column: str, value: str) -> pl.Expr:
    return pl.col(column).cast(pl.String).str.to_lowercase().eq_missing(value.lower())


def _column(trials: pl.DataFrame, key: Path, name: str) -> str:
    known = set(trials.columns) - {"line", "target"}
    if name.lower() not in known:
        raise SpkverError(f"{key}: there is no column '{name}'. {suggest(name, known)}")
    return name.lower()


def _scores_of(
    trials: pl.DataFrame,
    key: Path,
    chosen: pl.Series,
    allow_extra: bool,
    scores: pl.DataFrame,
    path: Path,
) -> np.ndarray:
    """The chosen trials' scores. The key's other trials may have scores, but need none."""
    if "segment" in trials.columns and scores["test"][0] not in trials["test"]:
        # Kaldi-form scores for a NIST key name the segment as they like, and often give no side.
        tests = nist_test_id(pl.col("test").cast(pl.String))
        if "side" in trials.columns and trials["side"].n_unique() == 1:
            tests = nist_test_id(tests.str.replace(":[ab]$", ""), pl.lit(trials["side"][0]))
        scores = scores.with_columns(tests.cast(pl.Categorical))
    if not chosen.all():
        unused = trials.filter(~chosen).join(trials.filter(chosen), ["model", "test"], "anti")
        scores = scores.join(unused, ["model", "test"], "anti", maintain_order="left")
    joined = join_scores(scores, trials.filter(chosen), path, key, allow_extra=allow_extra)
    return joined["score"].to_numpy()
