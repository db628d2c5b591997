"""Checking that the audio which a corpus lists is there, whole and long enough."""

from collections.abc import Iterable
from dataclasses import replace
from operator import attrgetter
from typing import NamedTuple

from spkver.data.audio import channel_index, check_length
from spkver.data.datadir import Utterance
from spkver.data.decoding import Header, probe
from spkver.data.problems import Place, Problems
from spkver.data.source import Source
from spkver.errors import SpkverError

MAX_OVERSHOOT_SECONDS = 0.5  # as in Kaldi's extract-segments
CHANNEL_REMEDY = "in wav.scp, by adding :A (the first) or :B (the second) to the path"


class Entry(NamedTuple):
    """An unchecked utterance, with the lines that name its audio and, if another, its times.

    Its source is None if that line was already found to be wrong.
    """

    id: str
    speaker: str
    source: Source | None
    place: Place
    sex: str = ""
    condition: str = ""
    segment_place: Place | None = None


def check_audio(
    entries: Iterable[Entry], problems: Problems, channel_remedy: str = CHANNEL_REMEDY
) -> list[Utterance]:
    """The sound entries as utterances, sorted by id. Each recording is opened once."""
    probed: dict[Source, tuple[Header, str] | None] = {}
    utterances = []
    for entry in entries:
        if entry.source is None:
            continue
        recording = Source(entry.source.path, command=entry.source.command)
        if recording not in probed:
            probed[recording] = None
            with problems.at(entry.place):
                probed[recording] = probe(recording), recording.stamp()
        if not (found := probed[recording]):
            continue
        header, stamp = found
        with problems.at(entry.place):
            channel_index(entry.source, header.channels, channel_remedy)
        with problems.at(entry.segment_place or entry.place):
            source = _clip(entry.source, header.seconds)
            seconds = round((source.end or header.seconds) - source.start, 6)
            check_length(source, seconds)
            labels = entry.sex, entry.condition
            utterances.append(Utterance(entry.id, entry.speaker, source, seconds, *labels, stamp))
    return sorted(utterances, key=attrgetter("id"))


def _clip(source: Source, seconds: float) -> Source:
    end = seconds if source.end is None else source.end
    if not 0 <= source.start < min(end, seconds) or end > seconds + MAX_OVERSHOOT_SECONDS:
        raise SpkverError(
            f"the segment from {source.start:g} to {end:g} s is not within {source}, which lasts "
            f"{seconds:g} s. Correct the times; an end of -1 means the end of the file."
        )
    return replace(source, end=seconds) if end > seconds else source
