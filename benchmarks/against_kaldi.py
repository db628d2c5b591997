"""Time Kaldi's tools and spkver's systems on `phone`, from audio files to scores, on two jobs.

    python benchmarks/against_kaldi.py WORK

Needs sox and Kaldi on PATH (see kaldi_baseline.sh), and the `peers` extra. spkver's times are of
whole runs, fusion and report included, with numba's cache warm.
"""

import sys
import time
from collections.abc import Iterator
from pathlib import Path

import polars as pl
from measuring import SPKVER, Run, corpora, fastest, measure, print_table

from spkver import Experiment, evaluate
from spkver.data.trials import join_scores, read_scores, read_trials

PHONE = corpora() / "phone"
SYSTEMS = ("kaldi", "default", "paper")


def eers(scores: Path) -> str:
    conditions = dict(map(str.split, (PHONE / "eval/test/utt2cond").read_text().splitlines()))
    trials = join_scores(read_scores(scores), read_trials(PHONE / "eval/trials"))
    trials = trials.with_columns(condition=pl.col("test").replace(conditions)).sort("condition")
    parts = trials.partition_by("condition")
    return " / ".join(f"{100 * evaluate(part['score'], part['target']).eer:.2f}" for part in parts)


def run_system(work: Path, system: str) -> Run:
    common = [*SPKVER, "run", "--jobs", 2, "--system", system]
    measure(*common, "demo", "--exp", work / f"warm-{system}")
    return measure(*common, "kaldi", "--corpus", PHONE, "--exp", work / system)


def kaldi_stages(exp: Path, kaldi: dict[str, float]) -> Iterator[tuple[object, ...]]:
    """spkver computes features inside the other stages, so they are compared together."""
    tasks = {key: record.seconds for key, record in Experiment.open(exp).ledger.records.items()}
    training = tasks.pop(("cepstral", "train gmm-ubm"))
    share = 0.2  # Of the audio, and so of Kaldi's time for features, that is in `train`.
    pitch = tasks["pitch", "find speech and track pitch"]
    scoring = sum(seconds for (stage, _), seconds in tasks.items() if stage == "cepstral")
    scoring += tasks["score", "score gmm-ubm"]
    for name, theirs, ours in [
        ("pitch", kaldi["pitch"], pitch),
        ("UBM, with its features", kaldi["ubm"] + share * kaldi["features"], training),
        (
            "enrolment and scoring, with theirs",
            kaldi["score"] + (1 - share) * kaldi["features"],
            scoring,
        ),
    ]:
        yield name, theirs, ours, theirs / ours


def interfaces(work: Path) -> Iterator[tuple[object, ...]]:
    exp, voice = work / "default", work / "voice"
    test = min((PHONE / "eval/test/audio").iterdir())
    enrolment = min((PHONE / "eval/enroll/audio").iterdir())
    yardstick = fastest(sys.executable, "-c", "import scipy.signal, sklearn.mixture")
    yield "`import scipy.signal, sklearn.mixture`", yardstick, 1.0
    for name, arguments in {
        "`--help`": ["--help"],
        "`status`": ["status", exp],
        "a run with nothing to do": ["run", "kaldi", "--exp", exp],
        "`validate`, the whole corpus": ["validate", PHONE],
        "`pitch`, one 10 s file": ["pitch", test, "--out", work / "tracks"],
        "`enroll`, up to two minutes": ["enroll", enrolment, "--exp", exp, "--out", voice],
        "`verify`, 10 s": ["verify", voice, test, "--exp", exp],
    }.items():
        seconds = fastest(*SPKVER, *arguments, repeats=3)
        yield name, seconds, seconds / yardstick
    tests = list(test.parent.iterdir())
    seconds = fastest(*SPKVER, "pitch", *tests, "--out", work / "tracks", repeats=1)
    yield f"`pitch`, {len(tests):,} such files", seconds, seconds / yardstick


def main(work: Path) -> None:
    work.mkdir(parents=True)
    print(time.asctime())
    script = Path(__file__).with_name("kaldi_baseline.sh")
    kaldi = measure("bash", script, PHONE, work / "baseline", "pitch", poll=1)
    stages = {stage: float(seconds) for stage, seconds in map(str.split, kaldi.output.splitlines())}
    print(stages)

    def rows() -> Iterator[tuple[object, ...]]:
        yield "Kaldi", kaldi.seconds, 1, kaldi.gigabytes, eers(work / "baseline/eval.scores"), ""
        for system in SYSTEMS:
            run, scores = run_system(work, system), work / system / "scores/eval"
            errors = eers(scores / "cepstral.txt"), eers(scores / "fused.txt")
            yield system, run.seconds, kaldi.seconds / run.seconds, run.gigabytes, *errors

    print_table(["system", "seconds", "speed-up", "peak GB", "cepstral EER", "fused EER"], rows())
    print_table(["stage", "Kaldi", "spkver", "speed-up"], kaldi_stages(work / "kaldi", stages))
    print_table(["command", "seconds", "ratio"], interfaces(work))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
