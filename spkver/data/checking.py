"""Checking that the audio which a corpus lists is there, whole and long enough."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from operator import attrgetter

from spkver.data.audio import channel_index, check_length, clip_times
from spkver.data.decoding import OpenAudio, check_whole, open_audio
from spkver.data.problems import Problems
from spkver.data.source import Source
from spkver.data.utterance import Entry, Utterance
from spkver.errors import SpkverError

CHANNEL_REMEDY = "in wav.scp, by adding :A (the first) or :B (the second) to the path"
TIMES_REMEDY = "Correct the times; an end of -1 means the end of the file."


def check_audio(
    entries: Iterable[Entry],
    problems: Problems,
    channel_remedy: str = CHANNEL_REMEDY,
    visit: Callable[[Utterance, OpenAudio], None] | None = None,
) -> list[Utterance]:
    """The sound entries as utterances, sorted by id.

    Each recording is opened once. While it is open, `visit` gets each of its utterances.
    """
    by_recording: dict[Source, list[Entry]] = defaultdict(list)
    for entry in entries:
        if entry.source:
            by_recording[entry.source.recording()].append(entry)
    utterances = []
    for recording, own in by_recording.items():
        with problems.at(own[0].place), open_audio(recording) as file:
            stamp = recording.stamp()
            checked = [_check(entry, file, stamp, problems, channel_remedy) for entry in own]
            for utterance in filter(None, checked):
                utterances.append(utterance)
                if visit:
                    visit(utterance, file)
            check_whole(recording, file)
    return sorted(utterances, key=attrgetter("id"))


def _check(
    entry: Entry, file: OpenAudio, stamp: str, problems: Problems, channel_remedy: str
) -> Utterance | None:
    assert entry.source
    utterance, length = None, file.frames / file.samplerate
    with problems.at(entry.segment_place or entry.place):
        source = clip_times(entry.source, length, TIMES_REMEDY)
        if not (stretches := source.stretches(length)):
            raise SpkverError(
                f"No mark of '{entry.speaker}' lies within this part of {source}, which lasts "
                f"{length:g} s. Correct the marks' times, which are in seconds."
            )
        seconds = round(sum(end - start for start, end in stretches), 6)
        check_length(source, seconds)
        labels = entry.sex, entry.condition, stamp, entry.length
        utterance = Utterance(entry.id, entry.speaker, source, seconds, *labels)
    with problems.at(entry.place):
        channel_index(entry.source, file.channels, channel_remedy)
        return utterance
    return None
