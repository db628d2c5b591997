"""Time, memory and disk on a sparse trial list, and on `phone` repeated under new ids.

    python benchmarks/scale.py WORK [COPIES]

The sparse list has the size of VoxCeleb1-E: 145,000 utterances, each its own model, and 580,000
trials. Its utterances are half a second long and the system is small, so that what is measured is
the cost of the list and not of the audio.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from measuring import SPKVER, corpora, measure, print_table

from spkver import Experiment

PHONE = corpora() / "phone"
ID_COLUMNS = {"wav.scp": 1, "utt2spk": 2, "spk2gender": 1, "utt2cond": 1, "trials": 2}
UTTERANCES, TRIALS_EACH = 145_000, 4


def write(file: Path, lines: Iterator[str]) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("".join(f"{line}\n" for line in lines))


def repeat(corpus: Path, copies: int) -> None:
    for name, ids in ID_COLUMNS.items():
        for table in PHONE.rglob(name):
            rows = [line.split() for line in table.read_text().splitlines()]
            lines = (
                " ".join([*(f"c{copy}-{key}" for key in row[:ids]), *row[ids:]])
                for copy in range(copies)
                for row in rows
            )
            write(corpus / table.relative_to(PHONE), lines)


def make_sparse(corpus: Path) -> None:
    """Utterances 20n to 20n + 19 are cut from one test recording, and count as one speaker."""
    files, rng = sorted((PHONE / "eval/test/audio").iterdir()), np.random.default_rng(0)
    for side in ("enroll", "test"):
        folder, every = corpus / "eval" / side, range(UTTERANCES)
        write(folder / "wav.scp", (f"r{n} {file}" for n, file in enumerate(files)))
        write(folder / "utt2spk", (f"u{i} u{i}" for i in every))
        cuts = (f"u{i} r{i // 20 % len(files)} {i % 20 / 2} {i % 20 / 2 + 0.5}" for i in every)
        write(folder / "segments", cuts)
    models = np.repeat(np.arange(UTTERANCES), TRIALS_EACH)
    near = models // 20 * 20 + (models + rng.integers(1, 20, len(models))) % 20
    tests = np.where(np.arange(len(models)) % 2, near, rng.integers(UTTERANCES, size=len(models)))
    pairs = dict.fromkeys(zip(models.tolist(), tests.tolist(), strict=True))
    labels = {True: "target", False: "nontarget"}
    write(corpus / "eval/trials", (f"u{m} u{t} {labels[m // 20 == t // 20]}" for m, t in pairs))
    (corpus / "train").symlink_to(PHONE / "train")


def row(name: str, corpus: Path, *settings: str) -> tuple[object, ...]:
    exp = corpus.with_suffix(".exp")
    run = measure(*SPKVER, "run", "kaldi", "--corpus", corpus, "--exp", exp, "--jobs", 2, *settings)
    experiment, files = Experiment.open(exp), [f for f in exp.rglob("*") if f.is_file()]
    hours = sum(u.seconds for part in experiment.sets() for u in experiment.utterances(part)) / 3600
    disk = sum(file.stat().st_size for file in files) / 1e6 / hours
    stages = ", ".join(f"{seconds:.0f}" for seconds in experiment.stage_seconds().values())
    return name, hours, run.seconds, stages, run.gigabytes, disk, len(files)


def rows(work: Path, copies: int) -> Iterator[tuple[object, ...]]:
    make_sparse(work / "sparse")
    small = "--set", "subsystems=supervector", "--set", "supervector={components: 16, pieces: 500}"
    yield row("sparse", work / "sparse", *small)
    repeat(work / "repeated", copies)
    yield row(f"`phone` x {copies}", work / "repeated")


if __name__ == "__main__":
    headings = ["corpus", "hours", "seconds", "by stage", "peak GB", "MB an hour", "files"]
    print_table(headings, rows(Path(sys.argv[1]).resolve(), int([*sys.argv, "10"][2])))
