"""Checked recordings for a trained system to work on: a folder of them, or a split."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from spkver.data.checking import CHANNEL_REMEDY, check_audio
from spkver.data.folders import folder_entries, scan
from spkver.data.problems import Problems
from spkver.data.splits import check_trials, list_split
from spkver.data.tables import read_entries
from spkver.data.utterance import Entry, Utterance
from spkver.errors import SpkverError


def read_recordings(
    path: Path | str, allow_commands: bool = False, channel: int | None = None
) -> list[Utterance]:
    """The utterances of a Kaldi data directory, or of a folder of recordings, sorted by id.

    The speaker comes from `utt2spk` or from the subfolder's name, and is "" without them.
    `channel` is used for the recordings that do not name their own.
    """
    path, problems = Path(path).absolute(), Problems()
    if (path / "wav.scp").exists():
        entries = read_entries(path, problems, allow_commands, need_speakers=False)
        entries = [_with_channel(entry, channel) for entry in entries]
        remedy = CHANNEL_REMEDY
    else:
        if not (files := scan(path).audio):
            raise SpkverError(f"{path}: there is no wav.scp, and no recording. Check the path.")
        entries = folder_entries(path, files, problems, channel, need_speakers=False)
        remedy = "with --channel 1 (in Python, channel=1)"
    utterances = check_audio(entries, problems, remedy)
    problems.raise_any()
    return utterances


def read_split(
    path: Path | str, allow_commands: bool = False
) -> tuple[list[Utterance], list[Utterance], pl.DataFrame]:
    """The enrolment utterances, test utterances and trials of a folder like a corpus's eval/.

    An enrolment's `speaker` is its model. The trials are as `read_trials` gives them.
    """
    path, problems = Path(path).absolute(), Problems()
    if not path.is_dir():
        raise SpkverError(f"{path}: not a folder. Give one that holds enroll/, test/ and trials.")
    split = list_split(path, problems, allow_commands)
    check_trials(split, problems)
    enroll, test = check_audio(split.enroll, problems), check_audio(split.test, problems)
    problems.raise_any()
    (trials,) = split.trials.values()
    return enroll, test, trials


def _with_channel(entry: Entry, channel: int | None) -> Entry:
    if entry.source is None or entry.source.channel is not None:
        return entry
    return entry._replace(source=replace(entry.source, channel=channel))
