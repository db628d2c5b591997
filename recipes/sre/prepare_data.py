"""Read a NIST evaluation's enrolment lists, trial lists and keys, and check their audio.

Reads `--corpus`; uses the `sre` options; writes `data/`, with the release's unlabelled audio in
`data/unlabelled`, and in `nist/` the trials as a submission must spell them.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from pydantic import Field

from spkver import Experiment, Names, Options, Task


class Sre(Options):
    """A list is a path, or a pattern for names in the corpus. Others are found by their names."""

    train: Path | None = Field(None, description="A Kaldi data directory, or a folder of audio.")
    enroll: Names = Field([])
    trials: Names = Field([])
    key: Names = Field([])
    dev_enroll: Names = Field([])
    dev_trials: Names = Field([])
    dev_key: Names = Field([])


OPTIONS = {"sre": Sre}


def plan(exp: Experiment) -> Iterator[Task]:
    options = dict(exp.options["sre"], corpus=exp.require_corpus())
    options["allow_commands"] = exp.allow_commands
    yield Task("check", partial(prepare, exp), options=options, writes=["data", "nist"])


def prepare(exp: Experiment, out: Path) -> list[Path]:
    from spkver.data.corpus import write_corpus
    from spkver.data.problems import Problems

    from .lists import read_split, submission_columns
    from .release import Release

    options, problems = exp.options["sre"], Problems()
    release = Release(exp.require_corpus())
    lists = release.find_lists(dict(options))
    splits = {name: read_split(release, files, problems) for name, files in lists.items()}
    train = release.training_entries(options.train, problems, exp.allow_commands)
    unlabelled = release.unlabelled_entries(problems)
    remedy = "by giving its side, A or B, in the list"
    audio = write_corpus(out / "data", train, splits, problems, remedy, unlabelled)
    (out / "nist").mkdir(exist_ok=True)
    for name, split in splits.items():
        submission_columns(split).write_parquet(out / "nist" / f"{name}.parquet")
    return release.watched + audio
