"""Reading the text tables of a Kaldi data directory and joining them by id."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from spkver.data.problems import Place, Problems
from spkver.data.source import Source
from spkver.data.utterance import Entry
from spkver.data.wav_scp import parse_source
from spkver.errors import SpkverError

FORMS = {
    "wav.scp": "<id> <audio file>",
    "utt2spk": "<utterance> <speaker>",
    "segments": "<utterance> <recording> <start> <end>",
    "spk2gender": "<speaker> <m or f>",
    "utt2cond": "<utterance> <condition>",
    "utt2length": "<utterance> <length>",
}
SEXES = {"m": "m", "male": "m", "f": "f", "female": "f"}


class Row(NamedTuple):
    """What follows the id on a line; empty if the line was found to be wrong."""

    value: str
    place: Place


Table = dict[str, Row]


def read_lines(path: Path) -> Iterator[tuple[Place, str]]:
    """The lines that are not blank, without the space around them."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise SpkverError(f"{path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise SpkverError(f"{path}:{line}: not UTF-8 text. Save the file as UTF-8.") from None
    if "\0" in text:
        raise SpkverError(f"{path}: not UTF-8 text. Save the file as UTF-8.")
    if not text.strip():
        raise SpkverError(
            f"{path}: the file is empty. Restore it or, if it is optional, delete it."
        )
    for number, line_text in enumerate(text.split("\n"), 1):
        if stripped := line_text.strip():
            yield Place(path, number), stripped


def parse_sex(text: str) -> str:
    if text.lower() not in SEXES:
        raise SpkverError(f"'{text}' is not a sex. Write m or f.")
    return SEXES[text.lower()]


def read_table(path: Path, problems: Problems) -> Table:
    """One of the tables in FORMS. It is empty if the file can't be read."""
    table: Table = {}
    one_word = path.name not in ("wav.scp", "segments", "utt2cond", "utt2length")
    with problems.at(Place(path)):
        for place, line in read_lines(path):
            key, *rest = line.split(maxsplit=1)
            if not rest or (one_word and len(rest[0].split()) > 1):
                problems.add(place, _expected(path.name, line))
                rest = [""]
            if key in table:
                first = table[key].place.line
                problems.add(place, f"duplicate id '{key}', first on line {first}. Keep one.")
            else:
                table[key] = Row(rest[0], place)
    return table


def read_entries(
    folder: Path, problems: Problems, allow_commands: bool = False, need_speakers: bool = True
) -> list[Entry]:
    """Every utterance that the directory lists, whether or not its lines are sound."""
    if not folder.is_dir():
        problems.add(Place(folder), "not a folder. Give a data directory with wav.scp and utt2spk.")
        return []
    required = ("wav.scp", "utt2spk") if need_speakers else ("wav.scp",)
    tables = {name: _read_if_there(folder / name, problems, name in required) for name in FORMS}
    sources = _parse_sources(tables["wav.scp"], folder, problems, allow_commands)
    listing = "segments" if (folder / "segments").exists() else "wav.scp"
    spellings = {c.casefold(): c for c in sorted(row.value for row in tables["utt2cond"].values())}

    def look_up(name: str, key: str, place: Place) -> Row:
        if tables[name] and key and key not in tables[name]:
            problems.add(place, f"'{key}' is not in {name}. Add it there, or remove this line.")
        return tables[name].get(key, Row("", place))

    for key, row in tables["utt2spk"].items():
        if row.value:
            look_up(listing, key, row.place)
    entries = []
    for key, row in tables[listing].items():
        speaker = look_up("utt2spk", key, row.place)
        condition = spellings.get(look_up("utt2cond", key, row.place).value.casefold(), "")
        length = look_up("utt2length", key, row.place).value
        entry = Entry(key, speaker.value, None, row.place, condition=condition, length=length)
        if (sex := look_up("spk2gender", speaker.value, speaker.place)).value:
            with problems.at(sex.place):
                entry = entry._replace(sex=parse_sex(sex.value))
        if listing == "wav.scp":
            entry = entry._replace(source=sources.get(key))
        elif row.value:
            recording = row.value.split()[0]
            place = look_up("wav.scp", recording, row.place).place
            with problems.at(row.place):
                source = _cut(sources.get(recording), key, row.value)
                entry = entry._replace(
                    source=source, place=place, segment_place=row.place, recording=recording
                )
        entries.append(entry)
    return entries


def _read_if_there(path: Path, problems: Problems, required: bool) -> Table:
    if path.exists():
        return read_table(path, problems)
    if required:
        problems.add(Place(path), f"missing. Write it, with lines `{FORMS[path.name]}`.")
    return {}


def _expected(name: str, line: str) -> str:
    return f"expected `{FORMS[name]}`, with spaces or tabs between, but found '{line[:100]}'."


def _parse_sources(
    table: Table, folder: Path, problems: Problems, allow_commands: bool
) -> dict[str, Source]:
    # Kaldi's relative paths start from the recipe's folder, which is usually two levels up.
    here = folder.resolve()
    folders = list(dict.fromkeys([here, *here.parents[:2], Path.cwd()]))
    sources = {}
    for key, row in table.items():
        if row.value:
            with problems.at(row.place):
                sources[key] = parse_source(row.value, folders, allow_commands)
    return sources


def _cut(recording: Source | None, key: str, segment: str) -> Source | None:
    """Apply `recording start end [channel]`, where Kaldi counts channels from 0."""
    try:
        _, first, last, *extra = segment.split()
        start, end = float(first), float(last)
        (channel,) = [int(field) + 1 for field in extra] or [0]
    except ValueError:
        raise SpkverError(_expected("segments", f"{key} {segment}")) from None
    if not 0 <= start < (math.inf if end == -1 else end):
        raise SpkverError(
            f"a segment can't run from {first} to {last} s. Give a start of 0 or more, "
            "and a later end or -1."
        )
    if recording is None:
        return None
    return replace(
        recording,
        channel=recording.channel or channel or None,
        start=recording.start + start,
        end=recording.end if end == -1 else min(recording.start + end, recording.end or math.inf),
    )
