"""Choosing the training recordings, models and tests from the readers' chapters."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle
from pathlib import Path

import numpy as np

from spkver.data.checking import check_audio
from spkver.data.corpus import Split
from spkver.data.problems import Place, Problems
from spkver.data.protocol import Side, make_trials
from spkver.data.source import Source
from spkver.data.utterance import Entry, Utterance

from .readers import Reader

MOST_CHAPTERS = 3
ENROL_SECONDS = (5, 30, 10, 20)
"""The models take these lengths in turn."""
TEST_SECONDS = (2, 5, 15)
"""Each chapter gives a test of each length, or a whole file where that is shorter."""


def list_training(readers: list[Reader], seconds: float, problems: Problems) -> list[Entry]:
    """About `seconds` of each reader, shared among their chapters."""
    entries = []
    for reader in readers:
        chapters = reader.chapters[:MOST_CHAPTERS]
        for chapter in chapters:
            files = _take(_utterances(chapter, problems), seconds / len(chapters))
            entries += [_entry(file, reader.id, reader) for file in files]
    return entries


def list_trials(readers: list[Reader], rng: np.random.Generator, problems: Problems) -> Split:
    """A model and a few tests from each chapter. Target trials cross chapters."""
    enrolments, tests = [], []
    model_sides, test_sides = [], []
    enrol_seconds = cycle(ENROL_SECONDS)
    for reader in readers:
        for chapter in reader.chapters[:MOST_CHAPTERS]:
            model, files = f"{reader.id}-{chapter.name}", _utterances(chapter, problems)
            if enrolled := _take(files, next(enrol_seconds)):
                enrolments += [_entry(file, model, reader) for file in enrolled]
                model_sides.append(Side(model, reader.id, model, reader.sex))
            for seconds, file in zip(TEST_SECONDS, files, strict=False):
                tests.append(_entry(_cropped(file, seconds), reader.id, reader))
                test_sides.append(Side(file.id, reader.id, model, reader.sex))
    trials = make_trials(model_sides, test_sides, rng)
    return Split(enrolments, tests, {readers[0].chapters[0].parents[1]: trials})


def _utterances(chapter: Path, problems: Problems) -> Iterator[Utterance]:
    """The chapter's files, each opened only when it is asked for."""
    for file in sorted(chapter.glob("[0-9]*.flac")):
        yield from check_audio([Entry(file.stem, "", Source(file), Place(file))], problems)


def _take(files: Iterator[Utterance], seconds: float) -> list[Utterance]:
    """The next files, until they last `seconds`, or up to a second less."""
    taken = []
    for file in files:
        taken.append(_cropped(file, seconds))
        seconds -= file.seconds
        if seconds < 1:
            break
    return taken


def _cropped(file: Utterance, seconds: float) -> Utterance:
    """Its middle, since a file starts and ends with a pause."""
    if file.seconds <= seconds:
        return file
    start = round((file.seconds - seconds) / 2, 2)
    source = replace(file.source, start=start, end=round(start + seconds, 2))
    return replace(file, source=source, seconds=seconds)


def _entry(file: Utterance, speaker: str, reader: Reader) -> Entry:
    place = Place(file.source.path)
    return Entry(file.id, speaker, file.source, place, reader.sex, person=reader.id)
