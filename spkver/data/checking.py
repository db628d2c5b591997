"""Checking that the audio which a corpus lists is there, whole and long enough."""

from collections.abc import Iterable
from operator import attrgetter

from spkver.data.audio import channel_index, check_length, clip_times
from spkver.data.decoding import Header, probe
from spkver.data.problems import Problems
from spkver.data.source import Source
from spkver.data.utterance import Entry, Utterance
from spkver.errors import SpkverError

CHANNEL_REMEDY = "in wav.scp, by adding :A (the first) or :B (the second) to the path"
TIMES_REMEDY = "Correct the times; an end of -1 means the end of the file."


def check_audio(
    entries: Iterable[Entry], problems: Problems, channel_remedy: str = CHANNEL_REMEDY
) -> list[Utterance]:
    """The sound entries as utterances, sorted by id. Each recording is opened once."""
    probed: dict[Source, tuple[Header, str] | None] = {}
    utterances = []
    for entry in entries:
        if entry.source is None:
            continue
        recording = entry.source.recording()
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
            source = clip_times(entry.source, header.seconds, TIMES_REMEDY)
            if not (stretches := source.stretches(header.seconds)):
                raise SpkverError(
                    f"no mark of '{entry.speaker}' lies within {source}, which lasts "
                    f"{header.seconds:g} s. Correct the marks' times, which are in seconds."
                )
            seconds = round(sum(end - start for start, end in stretches), 6)
            check_length(source, seconds)
            labels = entry.sex, entry.condition, stamp, entry.length
            utterances.append(Utterance(entry.id, entry.speaker, source, seconds, *labels))
    return sorted(utterances, key=attrgetter("id"))
