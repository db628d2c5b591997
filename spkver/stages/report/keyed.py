"""Any system's score files against a key, with the rules of NIST's scorers."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from spkver.data import sre16
from spkver.data.trial_ids import spelt_as
from spkver.data.trials import Joiner, read_scores, read_trials
from spkver.errors import SpkverError, suggest
from spkver.evaluation.costs import DEFAULT_COST, Cost

SAME_PHONE = "phone_num_match=y"


@dataclass(frozen=True)
class Keyed:
    """The trials of a key that count, and what each score file says of them."""

    trials: pl.DataFrame
    scores: list[np.ndarray]
    partitions: list[str]
    """The columns over which to equalise."""
    notes: list[str]
    """A sentence for each rule that left trials out."""
    kept: dict[Path, pl.DataFrame]
    """The whole tables of the score files that the caller asked to `keep`."""


def read_keyed(
    files: Sequence[Path],
    key: Path,
    cost: Cost = DEFAULT_COST,
    where: Sequence[str] = (),
    partition: Sequence[str] = (),
    allow_extra: bool = False,
    columns: Sequence[str] = (),
    keep: Sequence[Path] = (),
) -> Keyed:
    """Join the files to the key. `columns` are any other columns that the caller will ask for."""
    with ThreadPoolExecutor(1) as pool:
        readings = [pool.submit(read_scores, file, compact=True) for file in files]
        trials = read_trials(key, compact=True, spoofs=True)
        if trials["target"].null_count() == trials.height:
            raise SpkverError(f"{key}: no labels. Give a key that marks each target and nontarget.")
        wanted = [*cost.partitions, *partition, *columns, *(k.partition("=")[0] for k in where)]
        lacking = {name.lower() for name in wanted} - set(trials.columns)
        if lacking & set(sre16.CONDITIONS) and sre16.is_in_release(key):
            trials = sre16.with_conditions(trials, key)
        chosen, notes = _choose(trials, key, cost, where)
        joiner = Joiner(trials.filter(chosen), key)
        scores, kept = [], {}
        for file in files:
            table = readings.pop(0).result()
            if file in keep:
                kept[file] = table
            used = _without_unused(table, trials, chosen)
            scores.append(joiner.scores_of(used, file, allow_extra=allow_extra))
    equalised = [column_of(trials, key, name) for name in partition]
    equalised = equalised or [name for name in cost.partitions if name in trials.columns]
    trials = joiner.key
    if "phone_num_match" in cost.partitions and SAME_PHONE in map(str.lower, where):
        trials = trials.with_columns(phone_num_match=pl.lit("Y"))  # With the borrowed nontargets.
    return Keyed(trials, scores, equalised, notes, kept)


def _choose(
    trials: pl.DataFrame, key: Path, cost: Cost, where: Sequence[str]
) -> tuple[pl.Series, list[str]]:
    """Which trials count, and a sentence for each rule that left some out."""
    rules = {}
    by_phone = "phone_num_match" in cost.partitions and "phone_num_match" in trials.columns
    if trials["target"].has_nulls():
        rules["are spoofs, neither target nor nontarget"] = pl.col("target").is_not_null()
    for condition in where:
        name, equals, value = condition.partition("=")
        if not equals:
            raise SpkverError(f"--where takes COLUMN=VALUE, not '{condition}'.")
        rule = _equals(column_of(trials, key, name), value)
        if by_phone and condition.lower() == SAME_PHONE:
            # NIST's scorer sets these targets against the nontargets from other numbers.
            rules[f"are targets without {condition}"] = rule | ~pl.col("target")
        else:
            rules[f"are not {condition}"] = rule
    if "is_scored" in trials.columns:
        rules["the key marks as not scored"] = ~_equals("is_scored", "n")
    if "source_type" in cost.partitions and "data_source" in trials.columns:
        rules["are from video (VAST), which NIST scores apart"] = ~_equals("data_source", "vast")
    if by_phone:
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


def column_of(trials: pl.DataFrame, key: Path, name: str) -> str:
    known = set(trials.columns) - {"line", "target"}
    if name.lower() not in known:
        raise SpkverError(f"{key}: there is no column '{name}'. {suggest(name, known)}")
    return name.lower()


def _without_unused(scores: pl.DataFrame, trials: pl.DataFrame, chosen: pl.Series) -> pl.DataFrame:
    """The key's trials that were left out may have scores, but need none."""
    if chosen.all():
        return scores
    unused = trials.filter(~chosen).join(trials.filter(chosen), ["model", "test"], "anti")
    return spelt_as(scores, trials).join(unused, ["model", "test"], "anti", maintain_order="left")
