"""A corpus: training data, and for dev and eval the enrolments, the tests and the trials.

A recipe lists its corpus as unchecked entries. `write_corpus` checks them and writes the layout
that the later stages read.
"""

import os
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import polars as pl

from spkver.data.checking import CHANNEL_REMEDY, check_audio
from spkver.data.datadir import write_data_dir
from spkver.data.duplicates import Fingerprints
from spkver.data.folders import scan, unlabelled_entries
from spkver.data.leaks import Leak, find_leaks, record_leaks
from spkver.data.marks import find_marks
from spkver.data.problems import Problems
from spkver.data.splits import Split, check_trials, list_split
from spkver.data.tables import FORMS, read_entries
from spkver.data.trials import write_trials
from spkver.data.utterance import Entry, Utterance
from spkver.errors import SpkverError

SPLITS = ("dev", "eval")


def prepare_corpus(corpus: Path | str, out: Path | str, allow_commands: bool = False) -> list[Path]:
    """Check a prepared corpus and write it to `out`. Return the paths that it was made from."""
    corpus, problems = Path(corpus), Problems()
    train, splits = read_corpus(corpus, problems, allow_commands)
    unlabelled = read_unlabelled(corpus, problems, allow_commands)
    audio = write_corpus(Path(out), train, splits, problems, unlabelled=unlabelled)
    return [path.absolute() for path in _tables(corpus)] + audio


def _tables(corpus: Path) -> list[Path]:
    """All that describes a prepared corpus, including what might be added to it."""
    folders = [corpus / "train", corpus / "unlabelled"]
    paths = [corpus / "unlabelled"]
    if paths[0].is_dir() and not (paths[0] / "wav.scp").exists():
        paths += scan(paths[0]).folders
    for split in (corpus / name for name in SPLITS):
        folders += [split / "enroll", split / "test"]
        marks = [split / "enroll" / name for name in ("rttm", "diarization.tsv")]
        paths += [split / "trials", *marks, *find_marks(split / "enroll")]
    return paths + [folder / name for folder in folders for name in FORMS]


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


def read_unlabelled(corpus: Path, problems: Problems, allow_commands: bool = False) -> list[Entry]:
    """What a prepared corpus's unlabelled/ holds. Each utterance is its own speaker."""
    folder = corpus / "unlabelled"
    if not (folder / "wav.scp").exists():
        return unlabelled_entries(scan(folder).audio, problems) if folder.is_dir() else []
    entries = read_entries(folder, problems, allow_commands, need_speakers=False)
    return [entry._replace(speaker=entry.id) for entry in entries]


def write_corpus(
    out: Path,
    train: list[Entry],
    splits: dict[str, Split],
    problems: Problems,
    channel_remedy: str = CHANNEL_REMEDY,
    unlabelled: Sequence[Entry] = (),
) -> list[Path]:
    """Check everything, and write it unless there are problems. Return the audio files.

    Leaks do not stop it. They are logged, and listed in `leaks.json`.
    """
    parts, leaks = check_corpus(train, splits, problems, channel_remedy, unlabelled)
    for name, utterances in parts.items():
        write_data_dir(out / name, utterances)
    for name, split in splits.items():
        write_trials(out / name / "trials", split.all_trials())
    record_leaks(out, leaks)
    sources = (utterance.source for part in parts.values() for utterance in part)
    return list(dict.fromkeys(file for source in sources for file in source.files()))


def check_corpus(
    train: list[Entry],
    splits: dict[str, Split],
    problems: Problems,
    channel_remedy: str = CHANNEL_REMEDY,
    unlabelled: Sequence[Entry] = (),
) -> tuple[dict[str, list[Utterance]], list[Leak]]:
    """The utterances of train, dev/enroll and so on, and the leaks. Raises any problems."""
    listed = {"train": train} | ({"unlabelled": list(unlabelled)} if unlabelled else {})
    for name, split in splits.items():
        listed |= {f"{name}/enroll": split.enroll, f"{name}/test": split.test}
        check_trials(split, problems)
    if "dev" in splits and splits["dev"].trials and splits["eval"].trials:
        _check_disjoint(splits["dev"], splits["eval"], problems)
    fingerprints, parts = Fingerprints(), {}
    # What comes first is searched most thoroughly for leaks, and tests are the shortest.
    for name in sorted(listed, key=lambda name: name.endswith("/test")):
        parts[name] = check_audio(listed[name], problems, channel_remedy, fingerprints.add)
    problems.raise_any()
    parts = {name: parts[name] for name in listed}
    return parts, find_leaks(parts, splits, fingerprints)


def _check_disjoint(dev: Split, evaluation: Split, problems: Problems) -> None:
    """Fusion is trained on dev, so no eval trial may be a dev trial under other ids."""
    numbers: dict[frozenset[object], int] = {}
    real_path = cache(os.path.realpath)

    def numbered(column: str, entries: list[Entry]) -> pl.Expr:
        """The column with a number for each id, equal wherever the audio is the same."""
        audio = defaultdict(set)
        for entry in entries:
            if source := entry.source:
                recording = source.command or real_path(source.path), source.offset
                piece = recording, source.channel or 1, tuple(source.stretches())
                audio[entry.speaker if column == "model" else entry.id].add(piece)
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
