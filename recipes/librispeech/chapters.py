"""LibriSpeech's tree, `<subset>/<speaker>/<chapter>/*.flac`. A chapter stands in for a session."""

import math
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from spkver import SpkverError, suggest
from spkver.channels.handset import PHONE_RATE
from spkver.data.audio import Source, load_audio
from spkver.data.checking import check_audio
from spkver.data.folders import scan
from spkver.data.problems import Place, Problems
from spkver.data.protocol import split_speakers
from spkver.data.tables import parse_sex, read_lines
from spkver.data.utterance import Entry
from spkver.stages.telephone import Session

SEX_COLUMN, BOOK_COLUMN = 1, 5
Chapters = dict[str, dict[str, list[Path]]]
"""The files of each speaker's chapters."""


def find_subsets(corpus: Path, names: list[str]) -> list[Path]:
    """The named subsets of a copy, or all that it has."""
    root = corpus / "LibriSpeech" if (corpus / "LibriSpeech").is_dir() else corpus
    found = sorted(f.name for f in root.glob("[!.]*") if any(f.glob("[0-9]*/[0-9]*/*.flac")))
    if not found:
        raise SpkverError(
            f"{corpus}: no <subset>/<speaker>/<chapter>/*.flac in it. "
            "Give the folder that holds SPEAKERS.TXT, or leave out --corpus to download one."
        )
    for name in names:
        if name not in found:
            raise SpkverError(f"{root} has no subset '{name}'. {suggest(name, found)}")
    return [root / name for name in sorted(names) or found]


def read_column(path: Path, column: int, problems: Problems) -> Iterator[tuple[str, str, Place]]:
    """Ids and one field of SPEAKERS.TXT or CHAPTERS.TXT. Only later fields may contain `|`."""
    with problems.at(Place(path)):
        for place, line in read_lines(path):
            fields = [field.strip() for field in line.split("|")]
            if line.startswith(";"):
                continue
            if len(fields) > column:
                yield fields[0], fields[column], place
            else:
                problems.add(place, f"expected at least {column + 1} fields with | between.")


def read_books(subsets: list[Path], problems: Problems) -> dict[str, str]:
    """Each chapter's book, if the copy has CHAPTERS.TXT."""
    tables = sorted(filter(Path.exists, {subset.parent / "CHAPTERS.TXT" for subset in subsets}))
    return {k: book for table in tables for k, book, _ in read_column(table, BOOK_COLUMN, problems)}


def read_sessions(
    subsets: list[Path], train_seconds: float, seed: int, problems: Problems
) -> tuple[dict[str, list[Session]], list[Path]]:
    """Each split's checked sessions, and the paths that they depend on.

    Training speakers share `train_seconds` equally, so that a full copy stays affordable.
    """
    chapters, subset_of, watched = _find_chapters(subsets)
    sexes = _read_sexes(subsets, chapters, problems)
    split_of = _split(chapters, subset_of, sexes, seed)
    share = train_seconds / list(split_of.values()).count("train")
    splits = defaultdict(list)
    for speaker, split in split_of.items():
        allowance = share if split == "train" else math.inf
        for chapter, files in chapters[speaker].items():
            lengths = _check(files, allowance, problems)
            if seconds := sum(lengths.values()):
                load = partial(_load, lengths)
                session = Session(f"{speaker}-{chapter}", speaker, sexes[speaker], seconds, load)
                splits[split].append(session)
                allowance -= seconds
                watched += lengths
    return dict(splits), watched


def _find_chapters(subsets: list[Path]) -> tuple[Chapters, dict[str, str], list[Path]]:
    chapters: Chapters = defaultdict(dict)
    subset_of: dict[str, str] = {}
    watched = []
    for subset in subsets:
        tree, own = scan(subset), defaultdict(list)
        watched += [*tree.folders, subset.parent / "SPEAKERS.TXT", subset.parent / "CHAPTERS.TXT"]
        for file in tree.audio:
            if file.suffix == ".flac" and file.parents[2] == subset:
                own[file.parent].append(file)
        # Mini LibriSpeech repeats chapters of the larger subsets, which sort before it.
        for folder, files in own.items():
            chapters[folder.parent.name].setdefault(folder.name, files)
            subset_of.setdefault(folder.parent.name, subset.name)
    return chapters, subset_of, watched


def _read_sexes(subsets: list[Path], chapters: Chapters, problems: Problems) -> dict[str, str]:
    tables = sorted({subset.parent / "SPEAKERS.TXT" for subset in subsets})
    sexes = {}
    for table in tables:
        for speaker, sex, place in read_column(table, SEX_COLUMN, problems):
            sexes[speaker] = ""
            with problems.at(place):
                sexes[speaker] = parse_sex(sex)
    for speaker in chapters.keys() - sexes.keys() if sexes or not problems else ():
        problems.add(Place(tables[0]), f"reader {speaker} is missing. Add `{speaker} | <M or F>`.")
    return {speaker: sexes.get(speaker, "") for speaker in chapters}


def _split(
    chapters: Chapters, subset_of: dict[str, str], sexes: dict[str, str], seed: int
) -> dict[str, str]:
    """Readers of train subsets or of one chapter train, dev-clean is dev, and the rest eval."""
    testable = {speaker for speaker, own in chapters.items() if len(own) > 1}
    split_of = {}
    for speaker, subset in subset_of.items():
        tested = "dev" if subset.startswith("dev-clean") else "eval"
        split_of[speaker] = tested if speaker in testable and "train" not in subset else "train"
    if {"train", "eval"} <= set(split_of.values()):
        return split_of
    return split_speakers(sexes, testable, np.random.default_rng(seed))


def _check(files: list[Path], enough: float, problems: Problems) -> dict[Path, float]:
    """The lengths of the first files, until they add up to `enough` seconds."""
    lengths: dict[Path, float] = {}
    for file in files:
        if sum(lengths.values()) >= enough:
            break
        entry = Entry(file.name, "", Source(file), Place(file))
        for utterance in check_audio([entry], problems, "by keeping only it in the file"):
            lengths[file] = utterance.seconds
    return lengths


def _load(lengths: dict[Path, float], start: float, seconds: float) -> np.ndarray:
    """A stretch of the files laid end to end."""
    pieces = []
    for file, length in lengths.items():
        if -seconds < start < length:
            source = Source(file, start=max(start, 0), end=start + seconds)
            pieces.append(load_audio(source, PHONE_RATE))
        start -= length
    return np.concatenate(pieces)
