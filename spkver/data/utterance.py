"""An utterance: as a corpus lists it, and once its audio has been checked."""

from dataclasses import dataclass
from typing import NamedTuple

from spkver.data.problems import Place
from spkver.data.source import Source


class Entry(NamedTuple):
    """An unchecked utterance, with the lines that name its audio and, if another, its times.

    Its source is None if that line was already found to be wrong. `person` is who speaks, where
    the corpus says so and `speaker` is a model's id. `recording` is a segment's id in `wav.scp`.
    """

    id: str
    speaker: str
    source: Source | None
    place: Place
    sex: str = ""
    condition: str = ""
    segment_place: Place | None = None
    person: str = ""
    length: str = ""
    recording: str = ""


@dataclass(frozen=True, slots=True)
class Utterance:
    """Audio of one speaker. In an enrolment directory, `speaker` is the model's id.

    `sex` is "m", "f" or "". `stamp` holds the audio file's size and modification time.
    `condition` and `length` are labels for reports, from `utt2cond` and `utt2length`.
    """

    id: str
    speaker: str
    source: Source
    seconds: float = 0.0
    sex: str = ""
    condition: str = ""
    stamp: str = ""
    length: str = ""
