"""LibriSpeech's readers, and which of them train, calibrate and test the system."""

from collections import defaultdict
from itertools import chain, zip_longest
from pathlib import Path
from typing import NamedTuple

import numpy as np
from spkver_recipes.librispeech.chapters import SEX_COLUMN, read_column

from spkver import SpkverError
from spkver.data.problems import Place, Problems
from spkver.data.tables import parse_sex

FEWEST_TESTED = 4
"""Readers in dev and in eval. With fewer, a reader might have no impostor of the same sex."""


class Reader(NamedTuple):
    """`chapters` are folders of audio. Each stands in for one recording session."""

    id: str
    sex: str
    chapters: list[Path]


def find_readers(subsets: list[Path]) -> list[Reader]:
    # By name, because Mini LibriSpeech repeats chapters of the larger subsets.
    chapters: dict[str, dict[str, Path]] = defaultdict(dict)
    for subset in subsets:
        for chapter in sorted(subset.glob("[0-9]*/[0-9]*")):
            if any(chapter.glob("[0-9]*.flac")):
                chapters[chapter.parent.name].setdefault(chapter.name, chapter)
    problems, sexes = Problems(), {}
    for table in sorted({subset.parent / "SPEAKERS.TXT" for subset in subsets}):
        for reader, sex, place in read_column(table, SEX_COLUMN, problems):
            with problems.at(place):
                sexes[reader] = parse_sex(sex)
    problems.raise_any()
    for reader in chapters.keys() - sexes.keys():
        problems.add(Place(table), f"reader {reader} is missing. Add `{reader} | <M or F>`.")
    problems.raise_any()
    return [Reader(name, sexes[name], list(own.values())) for name, own in sorted(chapters.items())]


def deal(
    readers: list[Reader], most_train: int, most_dev: int, most_eval: int, rng: np.random.Generator
) -> dict[str, list[Reader]]:
    """Each split's readers. Only those with several chapters can be in dev or eval.

    Train keeps at least a third of the readers. Dev gets most of the rest, because the calibration
    is part of the system, whereas eval only fills the report.
    """
    shuffled = [readers[index] for index in rng.permutation(len(readers))]
    testable = _alternate_sexes([reader for reader in shuffled if len(reader.chapters) > 1])
    spare = min(len(testable), len(readers) * 2 // 3)
    if spare < 2 * FEWEST_TESTED:
        raise SpkverError(
            f"Found {len(readers)} readers, {len(testable)} of them with several chapters. This "
            f"recipe needs {3 * FEWEST_TESTED}, {2 * FEWEST_TESTED} of them with several. "
            "Add the subset dev-clean, or leave out --corpus to download enough."
        )
    evaluation = testable[: min(most_eval, max(FEWEST_TESTED, spare // 5))]
    dev = testable[len(evaluation) : spare][:most_dev]
    tested = {reader.id for reader in evaluation + dev}
    train = _alternate_sexes([reader for reader in shuffled if reader.id not in tested])
    return {"train": train[:most_train], "dev": dev, "eval": evaluation}


def _alternate_sexes(readers: list[Reader]) -> list[Reader]:
    """A woman, a man, a woman and so on, so that any run of them is balanced."""
    by_sex = ([reader for reader in readers if reader.sex == sex] for sex in "fm")
    return [reader for reader in chain(*zip_longest(*by_sex)) if reader]
