"""What all subsystems share of a recording: where its speech is, who speaks, how it sounds."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from spkver.pitch.frames import FRAME_RATE, RATE, runs
from spkver.pitch.track import PitchTrack
from spkver.plugin.recording import Recording, Tracks
from spkver.storage import Arrays

WIDE_RATE = 16000
MARGIN_FRAMES = 12
"""Kept on each side of speech, so that short pauses, and with them the rhythm, stay as they are."""
TWO_TALKERS = 0.65
"""Above this probability of a second talker, each one is scored apart."""
FEWEST_TALKER_FRAMES = 80
MOST_STRETCHES, STRETCH_FRAMES = 40, 30 * FRAME_RATE
"""No more of one voice is described. More would add nothing but time and memory."""


def hear(recording: Recording) -> Arrays:
    """Analyse the audio as it was recorded. This needs no training.

    `speech` and `talker` have a value for each 10 ms; `hum` lists frequencies in Hz.
    """
    from spkver.cepstral.acoustics import describe_acoustics
    from spkver.speech.band import bandwidth
    from spkver.speech.detector import detect_speech
    from spkver.speech.hum import find_hum, remove_hum
    from spkver.speech.turns import split_talkers

    hum = find_hum(recording.audio(RATE))
    audio = remove_hum(recording.audio(RATE), RATE, hum)
    speech = detect_speech(audio)
    talker, two_talkers = split_talkers(audio, speech)
    rate = RATE if (recording.own_rate or WIDE_RATE) <= RATE else WIDE_RATE
    return {
        "hum": np.asarray(hum),
        "speech": speech,
        "talker": talker.astype(np.int8),
        "two_talkers": np.array(two_talkers),
        "bandwidth": np.array(bandwidth(recording.audio(rate), rate, speech)),
        "acoustics": describe_acoustics(audio, speech),
    }


class Heard:
    """A recording with what `hear` found in it. No audio is read until a subsystem asks for it."""

    def __init__(
        self,
        recording: Recording,
        hearing: Arrays | None = None,
        track: Callable[[], PitchTrack] | Tracks | None = None,
    ) -> None:
        """`track` is a tracker, or loads the track that one made of `cleaned`."""
        self.name = recording.name
        self.hearing = hearing = hear(recording) if hearing is None else hearing

        def without_hum(rate: int) -> np.ndarray:
            from spkver.speech.hum import remove_hum

            return remove_hum(recording.audio(rate), rate, hearing["hum"])

        # A long recording is cleaned anew for each voice, rather than held twice at each rate.
        short = len(hearing["speech"]) <= MOST_STRETCHES * STRETCH_FRAMES
        bandwidth = float(hearing["bandwidth"])
        self.cleaned = Recording(self.name, without_hum, track, bandwidth, keep_audio=short)
        """The whole recording without its hum: what trackers get."""

    @property
    def speech_seconds(self) -> float:
        return int(np.count_nonzero(self.hearing["speech"])) / FRAME_RATE

    @cached_property
    def voice_frames(self) -> list[np.ndarray]:
        """The frames of all the speech and then, if two people seem to take turns, of each one."""
        speech, talker = self.hearing["speech"], self.hearing["talker"]
        voices = [_widened(speech)]
        if self.hearing["two_talkers"] > TWO_TALKERS:
            for own, other in ((0, 1), (1, 0)):
                if np.count_nonzero(talker == own) >= FEWEST_TALKER_FRAMES:
                    voices.append(_widened(talker == own) & (talker != other))
        return [_thinned(frames) for frames in voices]

    @cached_property
    def voices(self) -> list[Recording]:
        """A recording for each of `voice_frames`. A test is scored as the best-matching one."""
        return [self.cleaned.only(frames) for frames in self.voice_frames]

    @property
    def speech(self) -> Recording:
        """All the speech: what is enrolled and trained on."""
        return self.voices[0]

    def stretches(self, voice: int) -> list[tuple[float, float]]:
        """The start and end, in seconds, of each stretch of one of the `voices`."""
        return [
            (start, end) for start, end in (runs(self.voice_frames[voice]) / FRAME_RATE).tolist()
        ]


def _widened(frames: np.ndarray) -> np.ndarray:
    """True within MARGIN_FRAMES of any true frame."""
    before = np.r_[0, np.cumsum(frames)]
    places = np.arange(len(frames))
    first = np.maximum(places - MARGIN_FRAMES, 0)
    end = np.minimum(places + MARGIN_FRAMES + 1, len(frames))
    return before[end] > before[first]


def _thinned(frames: np.ndarray) -> np.ndarray:
    """At most MOST_STRETCHES stretches of the true frames, spread evenly over all of them."""
    if (count := int(np.count_nonzero(frames))) <= MOST_STRETCHES * STRETCH_FRAMES:
        return frames
    starts = np.linspace(0, count - STRETCH_FRAMES, MOST_STRETCHES).astype(int)
    kept = np.zeros_like(frames)
    kept[np.flatnonzero(frames)[starts[:, None] + np.arange(STRETCH_FRAMES)]] = True
    return kept
