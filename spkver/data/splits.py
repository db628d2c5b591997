"""A split, such as eval: its enrolments, its tests and its trials."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from spkver.data.marks import apply_marks, find_marks
from spkver.data.problems import Place, Problems
from spkver.data.tables import read_entries
from spkver.data.trials import read_trials, repeated_trials
from spkver.data.utterance import Entry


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


def list_split(folder: Path, problems: Problems, allow_commands: bool = False) -> Split:
    """What a folder with enroll/, test/ and trials lists, with the audio still unchecked."""
    enroll = read_entries(folder / "enroll", problems, allow_commands)
    enroll = apply_marks(enroll, find_marks(folder / "enroll"), problems)
    test = read_entries(folder / "test", problems, allow_commands)
    lists = read_lists([folder / "trials"], problems)
    for trials in lists.values():
        enroll = _as_the_trials_name_them(enroll, set(trials["model"].unique()))
    return Split(enroll, test, lists)


def _as_the_trials_name_them(enroll: list[Entry], models: set[str]) -> list[Entry]:
    """In Kaldi's VoxCeleb lists a model is one utterance, and not a speaker of `utt2spk`."""
    speakers, utterances = {entry.speaker for entry in enroll}, {entry.id for entry in enroll}
    if len(models & utterances) <= len(models & speakers):
        return enroll
    named = [entry for entry in enroll if entry.id in models]
    return [entry._replace(speaker=entry.id, person=entry.speaker) for entry in named]


def read_lists(paths: list[Path], problems: Problems) -> dict[Path, pl.DataFrame]:
    lists = {}
    for path in paths:
        with problems.at(Place(path)):
            lists[path] = read_trials(path)
    return lists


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
