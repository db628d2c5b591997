"""The three kinds of plugin."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike

from spkver.pitch.contour import Contour
from spkver.pitch.track import PitchTrack
from spkver.plugin.options import Options, Step, acting_on
from spkver.plugin.recording import Recording
from spkver.plugin.training import TrainingSet
from spkver.storage import Arrays


class Plugin(ABC):
    """A name and typed options: `MyTracker(floor=70).options.floor == 70`."""

    kind: ClassVar[str]
    name: ClassVar[str]
    Options: ClassVar[type[Any]] = Options

    def __init__(self, **options: Any) -> None:
        self.options = self.Options(**options)

    def options_for(self, step: Step) -> dict[str, Any]:
        """The options on which the result of a step depends. Others may change at no cost."""
        return acting_on(self.options, step)

    def helpers(self) -> list["Plugin"]:
        """The other plugins that this one calls, so that a change in them is noticed."""
        return []

    def files(self) -> list[Path]:
        """The outside files that this plugin reads, so that a change in them is noticed."""
        return []


class Tracker(Plugin):
    """Audio to a pitch track. One that can follow several talkers has the option `talkers`."""

    kind = "tracker"
    rate: int = 8000
    """The sample rate, in Hz, at which spkver hands over the audio."""

    @abstractmethod
    def track(self, audio: np.ndarray, rate: int) -> PitchTrack:
        """Track mono float32 samples in [-1, 1]."""

    def track_overlaps(self, audio: np.ndarray, rate: int, overlaps: np.ndarray) -> PitchTrack:
        """Track, knowing the (start, end) seconds in which all talkers are voiced."""
        return self.track(audio, rate)


class Scorer(Plugin):
    """What pitch models and subsystems share: trained state, and a score."""

    neutral: float = 0.0
    """A score that favours neither answer. An abstention is written as this."""
    weight: float = 1.0
    """Roughly, nats of evidence for each unit of score. Used when no labels can train a fusion."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.state: Arrays = {}
        self.adaptation: Arrays = {}
        """What `adapt` returned, or nothing. Only `score` and `measures` may read it."""

    def train(self, data: TrainingSet) -> None:
        """Learn from the training speakers, and keep the result in `self.state`."""

    def save(self) -> Arrays:
        return self.state

    def load(self, state: Arrays) -> None:
        self.state = state

    @abstractmethod
    def score(self, models: Sequence[Arrays], test: Arrays) -> ArrayLike:
        """One score for each model: higher is more alike, and NaN abstains."""

    def quality(self, test: Arrays) -> dict[str, float]:
        """Measures of a test, such as its overlap, on which the calibration may depend."""
        return {}

    def measures(self, models: Sequence[Arrays], test: Arrays) -> Mapping[str, ArrayLike]:
        """Like `quality`, for measures that may differ between the models.

        Where a measure whose name ends in `typicality` falls below what the calibration has
        seen, the recording counts as unfamiliar, and the likelihood ratio shrinks towards 0.
        """
        return self.quality(test)

    def adapt(self, tests: Sequence[Arrays], speakers: Sequence[str] | None) -> Arrays:
        """Learn from some tests of the place of use, whose speakers may be unknown.

        The result replaces `self.adaptation`. Models that were made before must stay valid.
        """
        return {}

    def vector(self, test: Arrays) -> np.ndarray | None:
        """A model or test as one vector for other toolkits, if it has such a form."""
        return None


class PitchModel(Scorer):
    """Prosody to a score."""

    kind = "pitch model"

    @abstractmethod
    def fit(self, contour: Contour) -> Arrays | None:
        """Describe a test recording, or return None to abstain."""

    def enrol(self, contour: Contour) -> Arrays | None:
        """Describe a speaker, from the joined contours of their recordings."""
        return self.fit(contour)


class Subsystem(Scorer):
    """Recordings to a score, which is fused with those of the other subsystems."""

    kind = "subsystem"
    evidence: ClassVar[Literal["cepstral", "pitch", "joint"]] = "cepstral"
    """`cepstral` uses no pitch track, `pitch` no spectrum, and `joint` both."""
    pretrained: ClassVar[bool] = False
    """Whether it is a network that learnt from other data than the experiment's."""
    hears_audio: ClassVar[bool] = True
    """False if it only looks recordings up by name. It then abstains on audio that we alter."""

    @abstractmethod
    def represent(self, recording: Recording) -> Arrays | None:
        """Do a test's share of the work, once for all its trials, or return None to abstain."""

    @abstractmethod
    def enrol(self, recordings: Sequence[Recording]) -> Arrays | None:
        """Make a speaker's model, or return None to abstain."""

    @property
    def author(self) -> Plugin:
        """The plugin that an error message names."""
        return self

    def connect(self, name: str, make: Callable[..., Any]) -> dict[str, "Subsystem"]:
        """The parts to run, by name. `make(name, kind)` builds another configured plugin."""
        return {name: self}
