"""The checks of a pitch model or a subsystem. Tracks are the synthetic voices' true pitch."""

import pickle
from functools import cached_property
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np
import soxr

from spkver import storage
from spkver.evaluation.metrics import evaluate
from spkver.parts.pitch_subsystem import PitchSubsystem
from spkver.pitch.track import PitchTrack
from spkver.plugin import Arrays, PitchModel, Subsystem
from spkver.plugin.blame import working_on
from spkver.plugin.recording import Recording
from spkver.system import steps
from spkver.system.hearing import Heard, hear
from spkver.testing.bench import RATE, training_set, true_track
from spkver.testing.signals import babble, voice
from spkver.testing.suite import TINY_CLIPS, require, require_real_time

SPEAKERS, SECONDS = range(6), 4


class ScorerChecks:
    def __init__(self, plugin: PitchModel | Subsystem) -> None:
        self.plugin = plugin

    def check_speakers(self) -> str:
        scores = np.array([self._score(self._speech(speaker, 2)) for speaker in SPEAKERS])
        require(not np.isnan(scores).any(), f"it abstains on {SECONDS} s of clean voice")
        eer = evaluate(scores.ravel(), np.eye(len(SPEAKERS), dtype=bool).ravel()).eer or 0
        require(
            eer < 0.4, f"the EER on very distinct voices is {eer:.0%}: higher must be more alike"
        )
        return f"EER {eer:.0%} on {len(SPEAKERS)} synthetic voices"

    def check_silence(self) -> None:
        self._survives(self._recording("silence", np.zeros(RATE, np.float32), np.zeros(RATE)))

    def check_unvoiced_noise(self) -> None:
        noise = np.random.default_rng(0).normal(0, 0.1, RATE).astype(np.float32)
        self._survives(self._recording("noise", noise, np.zeros(RATE)))

    def check_tiny_clips(self) -> None:
        for samples in TINY_CLIPS:
            f0 = np.full(2 * samples, 150.0)
            self._survives(self._recording(f"a clip of {len(f0)} samples", voice(f0, RATE), f0))

    def check_independent_trials(self) -> None:
        test = steps.represent(self._trained, self._speech(0, 2))
        together = _scores(self._trained, self._models, test)
        alone = [_scores(self._trained, [m], test)[0] for m in self._models]
        require(_close(together, alone), "a model's score depends on the other models in the call")

    def check_determinism(self) -> None:
        first, _, again = (self._score(self._speech(speaker, 2)) for speaker in (0, 1, 0))
        require(_close(first, again), "the same trial gets another score the second time")

    def check_saved_state(self) -> None:
        copy = self._copy()
        copy.load(_stored(self._source.save()))
        loaded, test = _as_subsystem(copy), self._speech(0, 2)
        models = [model and _stored(model) for model in self._models]
        scores = _scores(loaded, models, steps.represent(loaded, test))
        require(_close(scores, self._score(test)), "scores change after save() and load()")

    def check_speed(self) -> str:
        recording = self._speech(0, 2)
        return require_real_time(lambda: self._score(recording), SECONDS)

    def _copy(self) -> PitchModel | Subsystem:
        """The untrained plugin, as a worker receives it."""
        return pickle.loads(cloudpickle.dumps(self.plugin))

    @cached_property
    def _source(self) -> PitchModel | Subsystem:
        plugin = self._copy()
        with training_set(plugin) as data, working_on(plugin, "the training data"):
            plugin.train(data)
            plugin.load(plugin.save())
        return plugin

    @cached_property
    def _trained(self) -> Subsystem:
        return _as_subsystem(self._source)

    @cached_property
    def _models(self) -> list[Arrays | None]:
        takes = ([self._speech(speaker, take) for take in (0, 1)] for speaker in SPEAKERS)
        return [steps.enrol(self._trained, recordings) for recordings in takes]

    def _speech(self, speaker: int, take: int) -> Heard:
        return self._recording("a synthetic voice", *babble(speaker, take, SECONDS, RATE))

    def _recording(self, name: str, audio: np.ndarray, f0: np.ndarray) -> Heard:
        tracked = self._trained.evidence != "cepstral"
        track = (lambda: PitchTrack(**true_track(f0))) if tracked else None
        recording = Recording(name, lambda rate: soxr.resample(audio, RATE, rate))
        # All of it counts as speech, so that the plugin meets what the detector might let through.
        hearing = hear(recording)
        hearing |= {"speech": np.ones_like(hearing["speech"]), "two_talkers": np.array(0)}
        return Heard(recording, hearing | {"hum": np.zeros(0)}, track)

    def _score(self, recording: Heard) -> np.ndarray:
        test = steps.represent(self._trained, recording)
        return _scores(self._trained, self._models, test)

    def _survives(self, recording: Heard) -> None:
        """As a test and as an enrolment, it may abstain but not fail."""
        self._score(recording)
        test = steps.represent(self._trained, self._speech(0, 2))
        _scores(self._trained, [steps.enrol(self._trained, [recording])], test)


def _scores(subsystem: Subsystem, models: list[Arrays | None], test: Arrays | None) -> np.ndarray:
    return steps.score(subsystem, steps.Enrolled(models), test, "a test").scores


def _as_subsystem(plugin: PitchModel | Subsystem) -> Subsystem:
    if not isinstance(plugin, PitchModel):
        return plugin
    subsystem = PitchSubsystem()
    subsystem.model = plugin
    return subsystem


def _stored(arrays: Arrays) -> Arrays:
    return storage.decode(storage.encode(arrays), Path("memory"))


def _close(first: Any, second: Any) -> bool:
    return np.allclose(first, second, rtol=1e-3, atol=1e-3, equal_nan=True)
