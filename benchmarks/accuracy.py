"""Errors and calibration on the `eval` splits of `phone` and `field`, as Markdown tables.

    python benchmarks/accuracy.py WORK [STEP]... [--network FILE] [--only SYSTEM]

The peer is CAM++ with a plain cosine, calibrated linearly on `field/dev`.
"""

import json
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from statistics import mean

import polars as pl
from bench import Bench, run_steps
from measuring import JOBS, SPKVER, corpora, print_table, read_rows, write_rows
from referee import eer_with_interval, judge, judge_by, percent, read_scored

from spkver.evaluation.measure import Results

CONDITIONS = {
    "phone": ["matched", "mismatched", "overlapped"],
    "field": ["clean", "room", "codec", "noise", "buzz", "prompt", "cross", "call"],
}
CALIBRATION = ["EER %", "Cllr", "worst % of impostors accepted", "worst Cllr minus its minimum"]
ADDITIONS = {
    "fused": "prosody, to all that uses no pitch track",
    "network+pitch": "prosody, to the network",
    "network+cepstra": "cepstra, to the network",
}


def calibrated_peer(bench: Bench, corpus: str) -> Path:
    name = f"campp-calibrated-on-{corpus}"
    out, key = bench.work / "scores" / f"{name}.txt", corpora() / "field/dev/trials"
    flags = "--key", key, "--apply", bench.peer(corpus).path, "--out", out
    return bench.once(name, out, *SPKVER, "fuse", bench.peer("field", "dev").path, *flags).path


def scored(bench: Bench, corpus: str) -> dict[str, pl.DataFrame]:
    """The corpus's scored trials, from each system that was trained on it and from the peer."""
    files = {
        f"`{system}`": bench.experiment(corpus, system).path / "scores/eval/fused.txt"
        for system in bench.systems
    }
    if bench.network:
        files["CAM++"] = calibrated_peer(bench, corpus)
    return {name: read_scored(file, corpora() / corpus / "eval") for name, file in files.items()}


def calibration(trials: pl.DataFrame) -> list[object]:
    """The cells of CALIBRATION. The worst is taken over the conditions and the test lengths."""
    pooled = judge(trials)
    groups = judge_by(trials, "condition") | judge_by(trials, "length")
    accepted = {name: results["accepted"] for name, results in groups.items()}
    loss = {name: results["cllr"] - results["min_cllr"] for name, results in groups.items()}
    most_accepted, most_lost = max(accepted, key=accepted.get), max(loss, key=loss.get)
    return [
        eer_with_interval(pooled),
        f"{pooled['cllr']:.3f}",
        f"{percent(accepted[most_accepted], 2)} ({most_accepted})",
        f"{loss[most_lost]:.3f} ({most_lost})",
    ]


def reported(bench: Bench, corpus: str, system: str) -> dict[str, Results]:
    """From an experiment's report: every score's metrics, on all trials and in each condition."""
    file = bench.experiment(corpus, system).path / "report/metrics.json"
    results = json.loads(file.read_text())["eval"]
    return {"pooled": results["all"]} | {k: results["conditions"][k] for k in CONDITIONS[corpus]}


def phone(bench: Bench) -> None:
    """`phone`: EER in % by condition and sex, with 95% intervals; and calibration."""
    systems, rows = scored(bench, "phone"), []
    for name, trials in systems.items():
        parts = {"all": trials, "women": trials.filter(sex="f"), "men": trials.filter(sex="m")}
        for speakers, part in parts.items():
            results = judge_by(part, "condition")
            rows.append([name, speakers, *map(eer_with_interval, results.values())])
    print_table(["system", "speakers", *sorted(CONDITIONS["phone"])], rows)
    print_table(["system", *CALIBRATION], ([k, *calibration(t)] for k, t in systems.items()))


def field(bench: Bench) -> None:
    """`field`: EER in % by condition; and the pooled EER and calibration."""
    systems, rows = scored(bench, "field"), []
    for name, trials in systems.items():
        results = judge_by(trials, "condition")
        eers = [results[condition]["eer"] for condition in CONDITIONS["field"]]
        rows.append([name, *map(percent, eers), percent(mean(eers))])
    print_table(["system", *CONDITIONS["field"], "mean"], rows)
    print_table(["system", *CALIBRATION], ([k, *calibration(t)] for k, t in systems.items()))


def cross(bench: Bench) -> None:
    """Trained on one corpus, and applied to the other with `spkver score`."""

    def rows() -> Iterator[list[object]]:
        for system in bench.systems:
            for trained_on, corpus in (("phone", "field"), ("field", "phone")):
                scores = bench.score(trained_on, system, corpus).path
                trials = read_scored(scores, corpora() / corpus / "eval")
                yield [f"`{system}`", f"`{trained_on}`", f"`{corpus}`", *calibration(trials)]
        if bench.network:
            trials = read_scored(calibrated_peer(bench, "phone"), corpora() / "phone/eval")
            yield ["CAM++", "`field/dev`, its calibration only", "`phone`", *calibration(trials)]

    print_table(["system", "trained on", "scoring", *CALIBRATION], rows())


def demo(bench: Bench) -> None:
    """The demo's system, which has heard only synthetic voices, on `field`."""
    trials = read_scored(bench.score("demo", "default", "field").path, corpora() / "field/eval")
    pooled = judge(trials)
    decisions = percent(pooled["accepted"], 2), percent(pooled["missed"])
    headings = [*CALIBRATION, "% of all impostors accepted", "% of targets missed"]
    print_table(headings, [[*calibration(trials), *decisions]])


def write_condition(split: Path, condition: str, out: Path) -> Path:
    """The tables of a split, for the trials of one condition."""
    conditions = dict(read_rows(split / "test/utt2cond"))
    trials = [row for row in read_rows(split / "trials") if conditions[row[1]] == condition]
    write_rows(out / "trials", trials)
    for column, side in enumerate(("enroll", "test")):
        used = {row[column] for row in trials}
        for table in (file for file in (split / side).iterdir() if file.is_file()):
            rows = read_rows(table, fields=2)
            write_rows(out / side / table.name, (row for row in rows if row[0] in used))
    return out


def adapt(bench: Bench) -> None:
    """Trained on `phone`, adapted to `codec` of `field/dev`, and scoring that of `field/eval`."""
    dev, evaluation = (
        write_condition(corpora() / "field" / split, "codec", bench.work / "codec" / split)
        for split in ("dev", "eval")
    )
    ways = {"none": None, "unlabelled": ["--unlabelled"], "labelled": []}

    def rows() -> Iterator[list[object]]:
        for system, (way, flags) in product(bench.systems, ways.items()):
            name, seconds = f"codec-{system}-{way}", None
            exp, scores = bench.experiment("phone", system).path, bench.work / f"scores/{name}.txt"
            if flags is not None:
                out = bench.work / f"{name}.spkver"
                command = "adapt", dev, "--exp", exp, "--out", out, "--force", "--jobs", JOBS
                exp, seconds = out, bench.once(name, out, *SPKVER, *command, *flags).run.seconds
            command = "score", evaluation, "--exp", exp, "--out", scores, "--jobs", JOBS
            bench.once(f"{name}-scores", scores, *SPKVER, *command)
            results = judge(read_scored(scores, evaluation))
            yield [f"`{system}`", way, eer_with_interval(results), results["cllr"], seconds]

    print_table(["system", "adaptation", "EER %", "Cllr", "seconds to adapt"], rows())


def subsystems(bench: Bench) -> None:
    """The EER in % of each subsystem alone, and of each fusion."""
    for corpus in CONDITIONS:
        for system in bench.systems:
            groups = reported(bench, corpus, system)
            rows = (
                [f"`{name}`", *(percent(group[name]["eer"]) for group in groups.values())]
                for name in groups["pooled"]
            )
            print_table([f"`{system}` on `{corpus}`", *groups], rows)


def additions(bench: Bench) -> None:
    """What prosody and cepstra add, with the p-values of paired tests over speakers."""
    headings = ["trials", "EER % before", "after", "p", "cut in false alarms at 10% miss, %", "p"]
    for corpus in CONDITIONS:
        for system in bench.systems:
            rows = _addition_rows(reported(bench, corpus, system))
            print_table([f"`{system}` on `{corpus}`: adding", *headings], rows)


def _addition_rows(groups: dict[str, Results]) -> Iterator[list[object]]:
    for name in filter(groups["pooled"].get, ADDITIONS):
        for condition, scores in groups.items():
            after = scores[name]
            before = scores[after["baseline"]]
            p_values = {
                metric: f"{test['p_value']:.3f}" for metric, test in after["paired"].items()
            }
            eers = percent(before["eer"]), percent(after["eer"]), p_values.get("eer")
            cut = percent(after["fa_cut_at_10_miss"], 0), p_values.get("fa_at_10_miss")
            yield [ADDITIONS[name], condition, *eers, *cut]


if __name__ == "__main__":
    run_steps(__doc__, [phone, field, cross, demo, adapt, subsystems, additions])
