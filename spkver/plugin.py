"""The three kinds of plugin."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, TypeAlias

from pydantic import BaseModel, BeforeValidator, ConfigDict

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import ArrayLike

    from spkver.pitch.contour import Contour
    from spkver.pitch.track import PitchTrack
    from spkver.recording import Recording
    from spkver.runner.training import TrainingSet

Arrays: TypeAlias = dict[str, "np.ndarray"]


def _as_list(value: Any) -> Any:
    return [name.strip() for name in value.split(",")] if isinstance(value, str) else value


Names = Annotated[list[str], BeforeValidator(_as_list)]
"""A list, which may also be typed as `a` or `a,b`."""


class Options(BaseModel):
    """Typed options. Give every field a default."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        defer_build=True,
        allow_inf_nan=False,
        protected_namespaces=(),
    )


class Plugin(ABC):
    """A name and typed options: `MyTracker(floor=70).options.floor == 70`."""

    kind: ClassVar[str]
    name: ClassVar[str]
    Options: ClassVar[type[Any]] = Options

    def __init__(self, **options: Any) -> None:
        self.options = self.Options(**options)

    def helpers(self) -> list[Plugin]:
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

    def train(self, data: TrainingSet) -> None:
        """Learn from the training speakers, and keep the result in `self.state`."""

    def save(self) -> Arrays:
        return self.state

    def load(self, state: Arrays) -> None:
        self.state = state

    @abstractmethod
    def score(self, models: Sequence[Arrays], test: Arrays) -> ArrayLike:
        """One score for each model: higher is more alike, and NaN abstains."""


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

    def quality(self, test: Arrays) -> dict[str, float]:
        """Measures of a test, such as its overlap, on which the fusion weights may depend."""
        return {}

    def connect(self, name: str, make: Callable[..., Any]) -> dict[str, Subsystem]:
        """The parts to run, by name. `make(name, kind)` builds another configured plugin."""
        return {name: self}
