"""A corpus: training data, and for dev and eval the enrolments, the tests and the trials.

A recipe lists its corpus as unchecked entries. `write_corpus` checks them and writes the layout
that the later stages read.
"""

import os
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import polars as pl

from spkver.data.checking import Entry, check_audio
from spkver.data.datadir import Utterance, write_data_dir
from spkver.data.problems import Place, Problems
from spkver.data.tables import FORMS, read_entries
from spkver.data.trials import read_trials, write_trials
from spkver.errors import SpkverError

SPLITS = ("dev", "eval")


@dataclass(frozen=True)
class Split:
    """`trials` is as `read_trials` gives it, from the file `origin`; None if that failed."""

    enroll: list[Entry]
    test: list[Entry]
    trials: pl.DataFrame | None
    origin: Path


def prepare_corpus(corpus: Path, out: Path, allow_commands: bool = False) -> list[Path]:
    """Check a prepared corpus and write it to `out`. Return the paths that it was made from."""
    problems = Problems()
    train, splits = read_corpus(corpus, problems, allow_commands)
    folders = [
        corpus / "train",
        *(corpus / s / part for s in SPLITS for part in ("enroll", "test")),
    ]
    tables = [folder / name for folder in folders for name in FORMS]
    tables += [corpus / split / "trials" for split in SPLITS]
    return [path.absolute() for path in tables] + write_corpus(out, train, splits, problems)


def read_corpus(
    corpus: Path, problems: Problems, allow_commands: bool = False
) -> tuple[list[Entry], dict[str, Split]]:
    """The training entries and the splits of a prepared corpus, with the audio still unchecked."""
    if not corpus.is_dir():
        raise SpkverError(f"{corpus}: not a folder. Give the one that holds train/ and eval/.")
    train = read_entries(corpus / "train", problems, allow_commands)
    splits = {}
    for name in SPLITS:
        folder = corpus / name
        if name == "dev" and not folder.exists():
            continue
        enroll = read_entries(folder / "enroll", problems, allow_commands)
        test = read_entries(folder / "test", problems, allow_commands)
        trials = try_read_trials(folder / "trials", problems)
        splits[name] = Split(enroll, test, trials, folder / "trials")
    return train, splits


def try_read_trials(path: Path, problems: Problems) -> pl.DataFrame | None:
    with problems.at(Place(path)):
        if not path.is_file():
            raise SpkverError("missing. Write it, with lines `<model> <test> <target|nontarget>`.")
        return read_trials(path)
    return None


def write_corpus(
    out: Path, train: list[Entry], splits: dict[str, Split], problems: Problems
) -> list[Path]:
    """Check everything, and write it unless there are problems. Return the audio files."""
    parts = check_corpus(train, splits, problems)
    for name, utterances in parts.items():
        write_data_dir(out / name, utterances)
    for name, split in splits.items():
        assert split.trials is not None
        write_trials(out / name / "trials", split.trials)
    sources = (utterance.source for part in parts.values() for utterance in part)
    return list(dict.fromkeys(file for source in sources for file in source.files()))


def check_corpus(
    train: list[Entry], splits: dict[str, Split], problems: Problems
) -> dict[str, list[Utterance]]:
    """The utterances of train, dev/enroll and so on. Raises these and any earlier problems."""
    parts = {"train": check_audio(train, problems)}
    for name, split in splits.items():
        parts[f"{name}/enroll"] = check_audio(split.enroll, problems)
        parts[f"{name}/test"] = check_audio(split.test, problems)
        _check_ids(split, problems)
    if "dev" in splits:
        _check_disjoint(splits["dev"], splits["eval"], problems)
    problems.raise_any()
    return parts


def _check_ids(split: Split, problems: Problems) -> None:
    if split.trials is None:
        return
    known = {
        "model": ({entry.speaker for entry in split.enroll} - {""}, "enrolled speakers"),
        "test": ({entry.id for entry in split.test}, "test utterances"),
    }
    for column, (ids, among) in known.items():
        if not ids:  # their table is unreadable, which has been said
            continue
        unknown = split.trials.filter(~pl.col(column).cast(pl.String).is_in(list(ids)))
        for name, line, count in unknown.group_by(column).agg(pl.min("line"), pl.len()).rows():
            problems.add(
                Place(split.origin, line),
                f"unknown {column} '{name}' (in {count} of the trials): it is not among the "
                f"{among}, such as '{min(ids)}'. Add it to them, or remove its trials.",
            )


def _check_disjoint(dev: Split, evaluation: Split, problems: Problems) -> None:
    """Fusion is trained on dev, so no eval trial may be a dev trial under other ids."""
    if dev.trials is None or evaluation.trials is None or dev.trials["target"].is_null().all():
        return
    numbers: dict[frozenset[object], int] = {}
    real_path = cache(os.path.realpath)

    def numbered(column: str, entries: list[Entry]) -> pl.Expr:
        audio = defaultdict(set)
        for entry in entries:
            if source := entry.source:
                piece = source.command or real_path(source.path), source.channel or 1, source.start
                audio[entry.speaker if column == "model" else entry.id].add((*piece, source.end))
        codes = {k: numbers.setdefault(frozenset(v), len(numbers)) for k, v in audio.items()}
        ids = pl.col(column).cast(pl.String)
        return ids.replace_strict(codes, default=None, return_dtype=pl.UInt32)

    first, second = (
        trials.select(numbered("model", split.enroll), numbered("test", split.test), "line")
        for split, trials in ((dev, dev.trials), (evaluation, evaluation.trials))
    )
    shared = first.join(second, on=["model", "test"]).sort("line", "line_right")
    if len(shared):
        problems.add(
            Place(dev.origin, shared["line"][0]),
            f"this trial has the same audio as {evaluation.origin}:{shared['line_right'][0]} "
            f"({len(shared)} such trials in all), so fusion would be tested on what it was trained "
            "on. Remove them from dev, or leave dev out to use cross-validation.",
        )
