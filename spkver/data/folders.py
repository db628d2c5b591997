"""Corpora that come without trials: folders of recordings, or one Kaldi data directory."""

import os
import re
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import numpy as np

from spkver.data.decoding import probe
from spkver.data.problems import Place, Problems
from spkver.data.protocol import Rotation, Side, make_trials, split_speakers
from spkver.data.source import Source
from spkver.data.splits import Split
from spkver.data.tables import parse_sex, read_table
from spkver.data.utterance import Entry
from spkver.errors import SpkverError

AUDIO_SUFFIXES = {
    *(".wav", ".flac", ".sph", ".ogg", ".opus", ".mp3", ".aif", ".aiff", ".au", ".caf"),
    *(".m4a", ".aac", ".amr", ".wma", ".webm", ".mp4", ".3gp", ".3ga", ".awb", ".oga", ".mka"),
    *(".aifc", ".w64", ".rf64", ".wv", ".ape", ".weba"),
}
AWKWARD_IN_ID = re.compile(r'[\s%#,;"\udc80-\udcff]')


class Tree(NamedTuple):
    """All that lies under a folder, in sorted order."""

    audio: list[Path]
    other_files: list[Path]
    folders: list[Path]


def scan(root: Path) -> Tree:
    """Follow links, once to each folder, and pass over hidden names and experiments."""
    if not root.is_dir():
        raise SpkverError(f"{root}: not a folder. Check the path.")

    def refuse(error: OSError) -> None:
        raise error

    tree, seen = Tree([], [], []), set()
    for parent, folders, names in os.walk(root, onerror=refuse, followlinks=True):
        folder = Path(parent)
        if (real := folder.resolve()) in seen or ".spkver" in folders:
            folders.clear()
            continue
        seen.add(real)
        tree.folders.append(folder)
        folders[:] = sorted(name for name in folders if name[0] != "." and name != "__MACOSX")
        for file in (folder / name for name in sorted(names) if name[0] != "."):
            (tree.audio if file.suffix.lower() in AUDIO_SUFFIXES else tree.other_files).append(file)
    return tree


def as_id(name: str) -> str:
    """A name that can stand in a table: spaces and separators are percent-encoded."""
    return AWKWARD_IN_ID.sub(lambda match: quote(os.fsencode(match[0])), name)


def folder_entries(
    root: Path,
    files: list[Path],
    problems: Problems,
    channel: int | None = None,
    need_speakers: bool = True,
) -> list[Entry]:
    """An entry for each `<speaker>/.../<recording>`, with sexes from `spk2gender` if it exists."""
    table, sexes = root / "spk2gender", {}
    for speaker, row in (read_table(table, problems) if table.exists() else {}).items():
        with problems.at(row.place):
            sexes[speaker] = parse_sex(row.value) if row.value else ""
    entries = []
    for file in files:
        name = as_id(file.relative_to(root).as_posix())
        speaker, in_folder, _ = name.partition("/")
        if not in_folder and not need_speakers:
            entries.append(Entry(name, "", Source(file, channel), Place(file)))
            continue
        if not in_folder:
            problems.add(Place(file), "belongs to no speaker. Move it into a speaker's folder.")
            continue
        if sexes and speaker not in sexes:
            problems.add(
                Place(table), f"'{speaker}' is missing. Add the line `{speaker} <m or f>`."
            )
        source = Source(file, channel)
        entries.append(Entry(name, speaker, source, Place(file), sexes.get(speaker, "")))
    return entries


def unlabelled_entries(files: list[Path], problems: Problems) -> list[Entry]:
    """Each channel of each file, as a speaker of its own."""
    entries = []
    for number, file in enumerate(files):
        with problems.at(Place(file)):
            for channel in range(1, probe(Source(file)).channels + 1):
                name = f"{as_id(file.stem)}-{number}-{channel}"
                entries.append(Entry(name, name, Source(file, channel), Place(file)))
    return entries


def divide(
    entries: list[Entry],
    origin: Path,
    enroll_sessions: int,
    impostors: int,
    seed: int,
    rotation: Rotation | None = None,
) -> tuple[list[Entry], dict[str, Split]]:
    """Speaker-disjoint training data and splits, with a model for each tested speaker.

    A model takes its speaker's first sessions, at most half of them. The rest are tests.
    """
    rng, by_speaker = np.random.default_rng(seed), _group(entries, lambda entry: entry.speaker)
    sessions = {speaker: _sessions(own) for speaker, own in by_speaker.items()}
    sexes = {speaker: own[0].sex for speaker, own in by_speaker.items()}
    testable = [speaker for speaker, own in sessions.items() if len(own) > 1]
    split_of = split_speakers(sexes, testable, rng, rotation)
    splits = {}
    for name in sorted(set(split_of.values()) - {"train"}):
        speakers = [speaker for speaker in sessions if split_of[speaker] == name]
        enroll: list[Entry] = []
        test: list[Entry] = []
        for speaker in speakers:
            enrolled = min(enroll_sessions, len(sessions[speaker]) // 2)
            for number, session in enumerate(sessions[speaker]):
                (enroll if number < enrolled else test).extend(session)
        models = [Side(speaker, speaker, "enroll", sexes[speaker]) for speaker in speakers]
        tests = [Side(entry.id, entry.speaker, "test", entry.sex) for entry in test]
        splits[name] = Split(enroll, test, {origin: make_trials(models, tests, rng, impostors)})
    return [entry for entry in entries if split_of[entry.speaker] == "train"], splits


def _sessions(entries: list[Entry]) -> list[list[Entry]]:
    """One speaker's entries by folder or, if there is only one folder, by recording."""
    by_folder = _group(entries, lambda entry: entry.source and entry.source.path.parent)
    by_recording = _group(entries, lambda entry: str(entry.source))
    return list((by_folder if len(by_folder) > 1 else by_recording).values())


def _group(entries: list[Entry], key: Callable[[Entry], Any]) -> dict[Any, list[Entry]]:
    groups = defaultdict(list)
    for entry in sorted(entries, key=lambda entry: entry.id):
        groups[key(entry)].append(entry)
    return groups
