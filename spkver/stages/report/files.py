"""Measuring any system's score file, with no experiment: `spkver eval`."""

import logging
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import polars as pl

from spkver.errors import SpkverError
from spkver.evaluation.bootstrap import FEWEST_SPEAKERS
from spkver.evaluation.costs import DEFAULT_COST, Cost
from spkver.evaluation.measure import Results, measure, with_speakers
from spkver.evaluation.tables import TITLES, aligned, paired_cells, with_interval
from spkver.stages.report.keyed import Keyed, column_of, read_keyed

log = logging.getLogger(__name__)


def evaluate_files(
    scores: Path | str,
    key: Path | str,
    cost: Cost = DEFAULT_COST,
    *,
    where: Sequence[str] = (),
    partition: Sequence[str] = (),
    intervals: bool = False,
    against: Path | str | None = None,
    allow_extra: bool = False,
    report: Path | str | None = None,
    by: str | None = None,
) -> Results:
    """The fields of `Metrics`, the cost, and `notes` on how the trials were chosen and weighed.

    With `report`, that folder gets the HTML report. Its conditions are the key's column `by`.
    """
    if by and not report:
        raise SpkverError("--by names the conditions of a report. Add --report DIR.")
    files = [Path(file) for file in (scores, against) if file]
    log.info("Reading the scores and the key")
    keyed = read_keyed(files, Path(key), cost, where, partition, allow_extra, [by] if by else [])
    trials, notes = _weighed(keyed, cost)
    if intervals or against or report:
        log.info("Finding the speakers")
        trials = with_speakers(trials)
    if report:
        log.info("Making the report")
        conditions = column_of(keyed.trials, Path(key), by) if by else None
        _write_report(Path(report), trials, keyed, files, Path(key), conditions, cost, notes)
        notes = [*notes, f"The report is {Path(report) / 'index.html'}."]
    log.info("Measuring")
    values = dict(zip(["system", "baseline"], keyed.scores, strict=False))
    result = measure(trials, values, cost, {"system": "baseline"} if against else {})["system"]
    if against:
        result["baseline"] = str(against)
    return result | {"cost": asdict(cost) | {"partitions": keyed.partitions}, "notes": notes}


def describe(result: Results, cost: Cost) -> str:
    """The result of `evaluate_files` as text."""
    rows = [[title, with_interval(metric, result)] for metric, title in TITLES.items()]
    lines = [f"{result['targets']:,} target and {result['nontargets']:,} nontarget trials", ""]
    lines += [aligned(rows, left=2), ""]
    if paired := result.get("paired"):
        rows = [[TITLES[metric], *paired_cells(metric, result)] for metric in paired]
        lines += [aligned([[f"Minus {result['baseline']}", "change", "p", ""], *rows]), ""]
    lines.append(f"DCF: {cost}. actDCF and Cllr read scores as natural-log likelihood ratios.")
    lines.append(f"A trial is accepted if its score is at least {cost.threshold:.2f}.")
    if result["eer"] is None:
        lines.append("The metrics need both target and nontarget trials.")
    elif result.get("intervals"):
        lines.append(f"[95% intervals] are from a bootstrap over {result['speakers']} speakers.")
    elif "intervals" in result:
        lines.append(f"No intervals or tests: they need at least {FEWEST_SPEAKERS} speakers.")
    return "\n".join(lines + result["notes"])


def _weighed(keyed: Keyed, cost: Cost) -> tuple[pl.DataFrame, list[str]]:
    """The trials as `measure` takes them, and the notes with one on how they are weighed."""
    columns = [pl.col("model", "test", "target")]
    if not keyed.partitions:
        missing = (
            f"Not equalised, unlike NIST's figures: the key has none of the columns "
            f"{', '.join(cost.partitions)}. Name its own with --partition or, for SRE16, give "
            "the key where it lies in the release, with metadata/ beside its folder."
        )
        return keyed.trials.select(columns), keyed.notes + ([missing] if cost.partitions else [])
    trials = keyed.trials.select(*columns, partition=pl.col("line").first().over(keyed.partitions))
    count = trials["partition"].n_unique()
    note = f"Equalised over {count} partition{'s' * (count > 1)} by {', '.join(keyed.partitions)}."
    return trials, [*keyed.notes, note]


def _write_report(
    folder: Path,
    trials: pl.DataFrame,
    keyed: Keyed,
    files: Sequence[Path],
    key: Path,
    conditions: str | None,
    cost: Cost,
    notes: list[str],
) -> None:
    from spkver.stages.report.build import FILES, Facts, build_report
    from spkver.stages.report.folders import check_free, write_files
    from spkver.stages.report.splits import Systems, as_sex, with_descriptions

    check_free(folder, FILES, "metrics.json", {"recipe": ""})
    trials = with_descriptions(trials, key.parent)
    described = keyed.trials.columns
    if conditions or "condition" in described:
        names = keyed.trials[conditions or "condition"].cast(pl.String).fill_null("")
        trials = trials.with_columns(condition=names)
    for column in {"sex", "gender"}.intersection(described):
        trials = trials.with_columns(keyed.trials.select(sex=as_sex(pl.col(column).cast(str))))
    stems = [file.stem for file in files]
    main, *others = stems if len(set(stems)) == len(stems) else ["system", "baseline"]
    for name, values in zip([main, *others], keyed.scores, strict=True):
        trials = trials.with_columns(pl.Series(f"score:{name}", values))
    systems = Systems(main, [*others, main], dict(zip([main], others, strict=False)))
    if keyed.partitions:
        notes = [*notes, "The plots pool the trials, and are not equalised."]
    description = f"The scores are {' and '.join(map(str, files))}, and the key is {key}."
    facts = Facts(main, description, notes=notes)
    write_files(folder, build_report({"eval": trials}, systems, cost, facts))
