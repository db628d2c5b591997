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

from spkver.data.checking import CHANNEL_REMEDY, Entry, check_audio
from spkver.data.datadir import Utterance, write_data_dir
from spkver.data.problems import Place, Problems
from spkver.data.tables import FORMS, read_entries
from spkver.data.trials import read_trials, repeated_trials, write_trials
from spkver.errors import SpkverError

SPLITS = ("dev", "eval")


@dataclass(frozen=True)
class Split:
    """`trials` holds each readable list, as `read_trials` gives it, under its file's path."""

    enroll: list[Entry]
    test: list[Entry]
    trials: dict[Path, pl.DataFrame]

    def all_trials(self) -> pl.DataFrame:
        """The lists one after another: model, test, target, line and file."""
        return pl.concat(
            frame.select("model", "test", "target", "line", file=pl.lit(number, pl.UInt16))
            for number, frame in enumerate(self.trials.values())
        )

    def place(self, file: int, line: int) -> Place:
        return Place(list(self.trials)[file], line)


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
        splits[name] = list_split(folder, problems, allow_commands)
    return train, splits


def list_split(folder: Path, problems: Problems, allow_commands: bool = False) -> Split:
    """What a folder with enroll/, test/ and trials lists, with the audio still unchecked."""
    enroll = read_entries(folder / "enroll", problems, allow_commands)
    test = read_entries(folder / "test", problems, allow_commands)
    return Split(enroll, test, read_lists([folder / "trials"], problems))


def read_lists(paths: list[Path], problems: Problems) -> dict[Path, pl.DataFrame]:
    lists = {}
    for path in paths:
        with problems.at(Place(path)):
            lists[path] = read_trials(path)
    return lists


def write_corpus(
    out: Path,
    train: list[Entry],
    splits: dict[str, Split],
    problems: Problems,
    channel_remedy: str = CHANNEL_REMEDY,
) -> list[Path]:
    """Check everything, and write it unless there are problems. Return the audio files."""
    parts = check_corpus(train, splits, problems, channel_remedy)
    for name, utterances in parts.items():
        write_data_dir(out / name, utterances)
    for name, split in splits.items():
        write_trials(out / name / "trials", split.all_trials())
    sources = (utterance.source for part in parts.values() for utterance in part)
    return list(dict.fromkeys(file for source in sources for file in source.files()))


def check_corpus(
    train: list[Entry],
    splits: dict[str, Split],
    problems: Problems,
    channel_remedy: str = CHANNEL_REMEDY,
) -> dict[str, list[Utterance]]:
    """The utterances of train, dev/enroll and so on. Raises these and any earlier problems."""
    listed = {"train": train}
    for name, split in splits.items():
        listed |= {f"{name}/enroll": split.enroll, f"{name}/test": split.test}
        check_trials(split, problems)
    if "dev" in splits and splits["dev"].trials and splits["eval"].trials:
        _check_disjoint(splits["dev"], splits["eval"], problems)
    parts = {name: check_audio(part, problems, channel_remedy) for name, part in listed.items()}
    problems.raise_any()
    return parts


def check_trials(split: Split, problems: Problems) -> None:
    """Every trial must name a known model and test, and be listed once."""
    for path, trials in split.trials.items():
        _check_ids(path, trials, split, problems)
    if split.trials:
        for message in repeated_trials(split.all_trials(), " or ".join(map(str, split.trials))):
            problems.add(split.place(0, 0), message)


def _check_ids(path: Path, trials: pl.DataFrame, split: Split, problems: Problems) -> None:
    known = {
        "model": ({entry.speaker for entry in split.enroll} - {""}, "enrolled speakers"),
        "test": ({entry.id for entry in split.test}, "test utterances"),
    }
    for column, (ids, among) in known.items():
        if not ids:  # their table is unreadable, which has been said
            continue
        unknown, example = trials.filter(~pl.col(column).is_in(list(ids))), min(ids)
        for name, line, count in unknown.group_by(column).agg(pl.min("line"), pl.len()).rows():
            problems.add(
                Place(path, line),
                f"unknown {column} '{name}' (in {count} of the trials): it is not among the "
                f"{among}, such as '{example}'. Add it to them, or remove its trials.",
            )


def _check_disjoint(dev: Split, evaluation: Split, problems: Problems) -> None:
    """Fusion is trained on dev, so no eval trial may be a dev trial under other ids."""
    numbers: dict[frozenset[object], int] = {}
    real_path = cache(os.path.realpath)

    def numbered(column: str, entries: list[Entry]) -> pl.Expr:
        """The column with a number for each id, equal wherever the audio is the same."""
        audio = defaultdict(set)
        for entry in entries:
            if source := entry.source:
                piece = source.command or real_path(source.path), source.channel or 1, source.start
                audio[entry.speaker if column == "model" else entry.id].add((*piece, source.end))
        codes = {k: numbers.setdefault(frozenset(v), len(numbers)) for k, v in audio.items()}
        return pl.col(column).replace_strict(codes, default=None, return_dtype=pl.UInt32)

    first, second = (
        split.all_trials().with_columns(
            numbered("model", split.enroll), numbered("test", split.test)
        )
        for split in (dev, evaluation)
    )
    shared = first.drop_nulls("target").join(second, on=["model", "test"])
    if len(shared):
        trial = shared.sort("file", "line", "line_right").row(0, named=True)
        problems.add(
            dev.place(trial["file"], trial["line"]),
            "this trial has the same audio as "
            f"{evaluation.place(trial['file_right'], trial['line_right'])} ({len(shared)} such "
            "trials in all), so fusion would be tested on what it was trained on. Remove them "
            "from dev, or leave dev out to use cross-validation.",
        )
