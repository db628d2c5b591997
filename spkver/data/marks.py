"""Diarisation marks, which say where in an enrolment recording its target speaks.

They come as RTTM, or as NIST's table with the columns segmentid, speaker_type, start and end.
"""

import logging
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from spkver.data.problems import Place, Problems
from spkver.data.source import Source
from spkver.data.tables import read_lines
from spkver.data.utterance import Entry, Utterance
from spkver.errors import SpkverError

log = logging.getLogger("spkver.data")

MARKS_FILE = re.compile(r"(.*\.)?rttm|.*diari[sz]ation\.(tsv|csv|txt)", re.IGNORECASE)
AUDIO_SUFFIX = re.compile(r"\.(sph|flac|wav|mp4)$", re.IGNORECASE)
RTTM_FORM = "SPEAKER <recording> <channel> <start> <duration> <NA> <NA> <speaker>"
TABLE_FORM = "<segmentid> <speaker_type> <start> <end>"


class Mark(NamedTuple):
    recording: str
    channel: str
    speaker: str
    start: float
    end: float
    place: Place


def find_marks(folder: Path) -> list[Path]:
    """The files of marks in a data directory."""
    files = sorted(folder.glob("[!.]*"))
    return [file for file in files if MARKS_FILE.fullmatch(file.name)]


def apply_marks(entries: list[Entry], files: list[Path], problems: Problems) -> list[Entry]:
    """The enrolments, each cut down to its target's marks. One without marks stays whole.

    A mark names an utterance, and counts from its start; or a recording, by its id in `wav.scp`
    or by its file's name, and counts from the start of that.
    """
    by_name = defaultdict(list)
    for file in files:
        with problems.at(Place(file)):
            if not (marks := list(_read_marks(file))):
                raise SpkverError(f"{file}: there are no marks in it. Add them, or delete it.")
            for mark in marks:
                by_name[AUDIO_SUFFIX.sub("", mark.recording)].append(mark)
    if not by_name:
        return entries
    models = {entry.speaker for entry in entries}
    marked, unused = [], dict(by_name)
    for entry in entries:
        for name, origin in _names(entry):
            if name in by_name:
                unused.pop(name, None)
                with problems.at(by_name[name][0].place):
                    entry = _marked(entry, by_name[name], origin, models)
                break
        marked.append(entry)
    if unused:
        name, (mark, *_) = next(iter(unused.items()))
        message = f"'{name}' is not an enrolment, one of {len(unused)} unknown in the marks."
        if len(unused) == len(by_name) and entries:
            problems.add(mark.place, f"{message} Use their ids, such as '{entries[0].id}'.")
        else:
            log.warning("%s: %s Their marks are not used.", mark.place, message)
    return marked


def write_rttm(path: Path, utterances: list[Utterance]) -> None:
    """Write the utterances' marks as `apply_marks` reads them. With none, there is no file."""
    lines = [
        f"SPEAKER {u.id} 1 {start - u.source.start:.6f} {end - start:.6f} <NA> <NA> {u.speaker} "
        "<NA> <NA>\n"
        for u in utterances
        if u.source.marks
        for start, end in u.source.stretches()
    ]
    if lines:
        path.write_text("".join(lines), encoding="utf-8", errors="surrogateescape")
    else:
        path.unlink(missing_ok=True)


def _names(entry: Entry) -> list[tuple[str, float]]:
    """What a mark may call this entry, each with the time from which such marks count."""
    if entry.source is None:
        return []
    names = [(AUDIO_SUFFIX.sub("", entry.id), entry.source.start), (entry.recording, 0.0)]
    if not entry.source.command:
        names += [(entry.source.path.stem, 0.0), (entry.source.path.name, 0.0)]
    return names


def _marked(entry: Entry, marks: list[Mark], origin: float, models: set[str]) -> Entry:
    assert entry.source
    marks = _on_channel(marks, entry.source)
    speakers = {mark.speaker for mark in marks}
    named = [name for name in (entry.speaker, entry.person, "target") if name in speakers]
    if not named and (len(speakers) != 1 or speakers & models):
        raise SpkverError(
            f"the marks of '{entry.id}' name {', '.join(sorted(speakers)) or 'nobody'}, but it "
            f"enrols '{entry.speaker}'. Call that speaker '{entry.speaker}' or 'target' in them."
        )
    target = named[0] if named else speakers.pop()
    own = sorted((origin + m.start, origin + m.end) for m in marks if m.speaker == target)
    joined = own[:1]
    for start, end in own[1:]:
        if start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return entry._replace(source=replace(entry.source, marks=tuple(joined)))


def _on_channel(marks: list[Mark], source: Source) -> list[Mark]:
    """Most tools write 1 for any channel, so the field counts only where it varies."""
    if source.channel is None or len({mark.channel for mark in marks}) == 1:
        return marks
    spellings = {str(source.channel), {1: "a", 2: "b"}.get(source.channel)}
    return [mark for mark in marks if mark.channel.lower() in spellings]


def _read_marks(path: Path) -> Iterator[Mark]:
    is_rttm = path.name.lower().endswith("rttm")
    columns = ["segmentid", "speaker_type", "start", "end"]
    has_begun = False
    for place, line in read_lines(path):
        if is_rttm:
            kind, *fields = line.split()
            # RTTM has comments, and lines of other kinds, such as SPKR-INFO.
            if kind.upper() == "SPEAKER" or not re.fullmatch(r";;.*|#.*|[A-Z_/-]+", kind):
                yield _rttm_mark(fields, place)
        elif fields := _table_fields(line):
            headings = [field.lower() for field in fields]
            if set(columns) <= set(headings):
                columns = headings
            elif len(fields) > 1 or has_begun:  # a title may come before the table
                yield _table_mark(dict(zip(columns, fields, strict=False)), place)
            has_begun = has_begun or len(fields) > 1


def _table_fields(line: str) -> list[str]:
    separator = next((character for character in "\t;," if character in line), " ")
    return [field.strip('" ') for field in line.split(separator) if field.strip()]


def _rttm_mark(fields: list[str], place: Place) -> Mark:
    try:
        recording, channel, start, duration, _, _, speaker, *_ = fields
        end = float(start) + float(duration)
        return _checked(Mark(recording, channel, speaker, float(start), end, place))
    except ValueError:
        raise SpkverError(f"{place}: expected `{RTTM_FORM}`. Correct the line.") from None


def _table_mark(row: dict[str, str], place: Place) -> Mark:
    try:
        start, end = (float(row[column].replace(",", ".")) for column in ("start", "end"))
        speaker = row["speaker_type"]
        return _checked(Mark(row["segmentid"], row.get("side", ""), speaker, start, end, place))
    except (KeyError, ValueError):
        raise SpkverError(f"{place}: expected `{TABLE_FORM}`. Correct the line.") from None


def _checked(mark: Mark) -> Mark:
    if not 0 <= mark.start <= mark.end < math.inf:
        raise SpkverError(
            f"{mark.place}: a mark can't run from {mark.start:g} to {mark.end:g} s. Correct it."
        )
    return mark
