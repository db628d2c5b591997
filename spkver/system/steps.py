"""One subsystem's steps on one recording. The recipe and every command go through these."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spkver.plugin.blame import working_on
from spkver.plugin.interfaces import Subsystem
from spkver.plugin.models import Models
from spkver.storage import Arrays, nest, unnest
from spkver.system.hearing import Heard

LEAST_SPEECH = 0.3
"""Seconds. A recording with less is not shown to any subsystem."""
TALKERS = ("first talker", "second talker")
"""In a call, a test's arrays hold each talker's under these prefixes."""
VOICE = "voice"
"""The measure that says which of a test's voices matched best. It is not used in calibration."""


class Scored(NamedTuple):
    """One subsystem's (trials,) scores and measures, NaN where it abstained."""

    scores: np.ndarray
    measures: Arrays


class Enrolled:
    """One subsystem's models, some of which may be None, ready to meet any number of tests."""

    def __init__(self, models: Sequence[Arrays | None]) -> None:
        self.count = len(models)
        self.places = np.flatnonzero([model is not None for model in models])
        self.models = Models(model for model in models if model is not None)

    def spread(self, values: np.ndarray) -> np.ndarray:
        """A value for each of `models`, in its place, with NaN for the missing ones."""
        if len(values) == self.count:
            return values
        spread = np.full(self.count, np.nan, values.dtype)
        spread[self.places] = values
        return spread


def load(subsystem: Subsystem, state: Arrays, adaptation: Arrays | None = None) -> Subsystem:
    """Give an untrained subsystem its state, and return it."""
    with working_on(subsystem.author, "its saved state"):
        subsystem.load(state)
    subsystem.adaptation = adaptation or {}
    return subsystem


def enrol(subsystem: Subsystem, recordings: Sequence[Heard]) -> Arrays | None:
    """A speaker's model, or None if the subsystem abstains, as it does without speech."""
    speech = [heard.speech for heard in recordings if heard.speech_seconds >= LEAST_SPEECH]
    if not speech:
        return None
    names = ", ".join(f"'{recording.name}'" for recording in speech[:5])
    with working_on(subsystem.author, f"utterance {names}"):
        return _checked(subsystem.enrol(speech))


def represent(subsystem: Subsystem, heard: Heard) -> Arrays | None:
    """A test, or None if the subsystem abstains, as it does without speech."""
    if heard.speech_seconds < LEAST_SPEECH:
        return None
    with working_on(subsystem.author, f"utterance '{heard.name}'"):
        if (test := _checked(subsystem.represent(heard.speech))) is None:
            return None
        if subsystem.hears_audio:
            for prefix, talker in zip(TALKERS, heard.voices[1:], strict=False):
                test |= nest(prefix, _checked(subsystem.represent(talker)) or {})
    return test


def voices_of(test: Arrays) -> dict[int, Arrays]:
    """What the subsystem made of each voice of a test, by its place in `Heard.voices`."""
    voices = {0: {name: array for name, array in test.items() if not name.startswith(TALKERS)}}
    for number, prefix in enumerate(TALKERS, 1):
        if talker := unnest(prefix, test):
            voices[number] = talker
    return voices


def score(subsystem: Subsystem, enrolled: Enrolled, test: Arrays | None, name: str) -> Scored:
    """Each model against the voice in the test `name` that matches it best."""
    if test is None or not enrolled.models:
        return Scored(np.full(enrolled.count, np.nan), {})
    best, measures = np.full(len(enrolled.places), np.nan), {}
    with working_on(subsystem.author, f"utterance '{name}'"):
        for number, voice in voices_of(test).items():
            values = np.asarray(subsystem.score(enrolled.models, voice), np.float64)
            if values.shape != best.shape:
                raise ValueError(f"score() gave shape {values.shape} for {enrolled.count} models")
            better = np.isfinite(values) & ~(values <= best)
            np.copyto(best, values, where=better)
            for key, value in {**subsystem.measures(enrolled.models, voice), VOICE: number}.items():
                if key not in measures:
                    measures[key] = np.full(len(best), np.nan, np.float32)
                np.copyto(measures[key], value, where=better)
    return Scored(enrolled.spread(best), {k: enrolled.spread(v) for k, v in measures.items()})


def _checked(arrays: Arrays | None) -> Arrays | None:
    if arrays is None:
        return None
    checked = {name: np.asarray(value) for name, value in arrays.items()}
    if wrong := [name for name, array in checked.items() if array.dtype.kind not in "biuf"]:
        raise TypeError(f"'{wrong[0]}' must be an array of real numbers")
    return checked
