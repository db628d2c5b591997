"""The errors and the calibration of a score file, in each condition, test length and sex.

    python benchmarks/referee.py SCORES SPLIT

Impostors are accepted, and targets missed, at the default threshold: that for a target prior of
0.01. True likelihood ratios pass it for at most 1 impostor in 99.
"""

import argparse
from pathlib import Path

import polars as pl
from measuring import print_table, read_rows

from spkver.data.trials import join_scores, read_scores, read_trials
from spkver.evaluation.costs import DEFAULT_COST
from spkver.evaluation.measure import Results, measure, with_speakers
from spkver.stages.report.splits import with_descriptions


def read_scored(scores: Path, split: Path) -> pl.DataFrame:
    """The split's trials, with `score`, `condition`, `length` (which may be empty) and `sex`."""
    key, lengths = split / "trials", split / "test/utt2length"
    trials = with_descriptions(
        join_scores(read_scores(scores), read_trials(key), scores, key), split
    )
    length = pl.col("test").replace(dict(read_rows(lengths))) if lengths.exists() else pl.lit("")
    return with_speakers(trials.with_columns(length=length))


def judge(trials: pl.DataFrame) -> Results:
    """The metrics, with 95% intervals from a bootstrap over speakers."""
    return measure(trials, {"system": trials["score"].to_numpy()}, DEFAULT_COST)["system"]


def judge_by(trials: pl.DataFrame, column: str) -> dict[str, Results]:
    """The metrics for each value in the column, in alphabetical order."""
    names = sorted(set(trials[column].unique()) - {""})
    return {name: judge(trials.filter(pl.col(column) == name)) for name in names}


def percent(share: float | None, digits: int = 1) -> str:
    return "" if share is None else f"{100 * share:.{digits}f}"


def eer_with_interval(results: Results) -> str:
    if "eer" not in results.get("intervals", {}):
        return percent(results["eer"])
    low, high = results["intervals"]["eer"]
    return f"{percent(results['eer'])} ({percent(low)} to {percent(high)})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("scores", type=Path, help="lines of `model test llr`")
    parser.add_argument("split", type=Path, help="a folder with `trials`, `enroll/` and `test/`")
    args = parser.parse_args()
    trials = read_scored(args.scores, args.split)
    groups = {"all": judge(trials)}
    for column in ("condition", "length", "sex"):
        groups |= judge_by(trials, column)
    rows = []
    for name, results in groups.items():
        decisions = percent(results["accepted"], 2), percent(results["missed"])
        costs = results["cllr"], results["min_cllr"]
        rows.append([name, eer_with_interval(results), *costs, *decisions])
    print_table(["trials", "EER %", "Cllr", "its minimum", "accepted %", "missed %"], rows)


if __name__ == "__main__":
    main()
