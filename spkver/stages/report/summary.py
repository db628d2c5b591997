"""The report's tables, made from the content of `metrics.json`. Row 0 of each is its header."""

from collections.abc import Iterable, Sequence

from spkver.evaluation.measure import Results
from spkver.evaluation.tables import TITLES, Rows, number, paired_cells, with_interval
from spkver.stages.report.splits import Systems, groups

COLUMNS = ("eer", "fa_at_1_miss", "fa_at_10_miss", "min_dcf", "act_dcf", "cllr", "min_cllr")
DECISIONS = ("accepted", "missed", "cllr", "min_cllr")
Groups = Iterable[tuple[str, Results]]


def main_table(results: Results, names: Sequence[str], brief: bool = False) -> Rows:
    """A row for each of these systems in each condition. `brief` fits a terminal."""
    columns = COLUMNS[:5] if brief else COLUMNS
    rows = [["condition", "system", *(TITLES[metric] for metric in columns)]]
    for condition, systems in groups(results):
        for index, name in enumerate(names):
            cells = [
                number(m, systems[name][m])
                if brief and m != "eer"
                else with_interval(m, systems[name])
                for m in columns
            ]
            rows.append(["" if index else condition, name, *cells])
    return rows


def overview_table(heading: str, parts: Groups, name: str) -> Rows:
    """One system's errors and decisions, with a row for each part of the trials."""
    rows = [[heading, TITLES["eer"], *(TITLES[metric] for metric in DECISIONS), "targets"]]
    for title, systems in parts:
        result = systems[name]
        cells = [number(metric, result[metric]) for metric in DECISIONS]
        rows.append([title, with_interval("eer", result), *cells, f"{result['targets']:,}"])
    return rows


def eer_table(results: Results, names: Sequence[str]) -> Rows:
    """A row for each condition, and a column of EERs for each system."""
    rows = [["condition", *names]]
    for condition, systems in groups(results):
        rows.append([condition, *(number("eer", systems[name]["eer"]) for name in names)])
    return rows


def sex_table(results: Results, name: str, sexes: dict[str, str]) -> Rows:
    """A row for each condition, and a column of one system's EERs for each sex."""
    columns = {sexes[sex]: dict(groups(part)) for sex, part in results["sexes"].items()}
    rows = [["condition", *(f"{TITLES['eer']}, {sex}" for sex in columns)]]
    for condition in results["conditions"]:
        found = [column.get(condition) for column in columns.values()]
        rows.append([condition, *(with_interval("eer", f[name]) if f else "" for f in found)])
    return rows


def subsystem_table(results: Results, systems: Systems) -> Rows:
    rows = [["subsystem", "condition", *(TITLES[metric] for metric in COLUMNS[:4])]]
    for name in (name for name in results["all"] if name not in systems.calibrated):
        for index, (condition, measured) in enumerate(groups(results)):
            cells = [with_interval(metric, measured[name]) for metric in COLUMNS[:4]]
            rows.append(["" if index else name, condition, *cells])
    return rows


def gain_table(results: Results, name: str) -> Rows:
    """The paired test of a system against its baseline, in each condition."""
    rows = [["condition", "change in EER", "p", "verdict", "cut in FA at 10% miss", "p"]]
    for condition, systems in groups(results):
        result = systems[name]
        cut = "undefined" if (share := result["fa_cut_at_10_miss"]) is None else f"{share:.0%}"
        p_value = paired_cells("fa_at_10_miss", result)[1]
        rows.append([condition, *paired_cells("eer", result), cut, p_value])
    return rows


def count_table(results: Results, name: str) -> Rows:
    counts = ("speakers", "targets", "nontargets")
    rows = [[k, *(f"{s[name][count]:,}" for count in counts)] for k, s in groups(results)]
    return [["condition", *counts], *rows]
