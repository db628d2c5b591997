"""The `talkers` subsystem, where the spectrum meets one pitch track, or two."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import Field

from spkver import Arrays, Contour, Recording, Subsystem, Tracker, hookimpl
from spkver.parts.frontend import FrontEnd, analyse
from spkver.parts.supervector_scorer import SupervectorScorer
from spkver.parts.supervector_training import SupervectorOptions, train_supervectors
from spkver.pitch.contour import f0_on_grid
from spkver.plugin.options import AfterTraining
from spkver.storage import nest, unnest

if TYPE_CHECKING:
    from spkver import TrainingSet

HARMONICITY = 2
"""Its column in `source_features`."""


class Talkers(SupervectorScorer, Subsystem):
    """Pitch-conditioned cepstra. In overlapped speech it scores each talker's frames apart."""

    name = "talkers"
    evidence = "joint"
    weight = 0.5
    tracker: Tracker

    class Options(FrontEnd, SupervectorOptions):
        window: float = Field(0.018, ge=0.005, le=0.1, description="The frame length in seconds.")
        bands: int = Field(24, ge=2, le=128, description="The number of filters.")
        cepstra: int = Field(16, ge=1, description="The number of coefficients.")
        tracker: str = Field("pitchnet", description="A tracker that can follow two talkers.")
        threshold: AfterTraining[float] = Field(
            0.5, ge=0, le=1, description="It runs where overlap is likelier than this."
        )

    def connect(self, name: str, make: Callable[..., Any]) -> dict[str, Subsystem]:
        self.tracker = make(self.options.tracker, Tracker, talkers=2)
        return {name: self}

    def helpers(self) -> list[Any]:
        return [self.tracker]

    def train(self, data: TrainingSet) -> None:
        self.state = train_supervectors(self.options, data.copies(self.options), self.features)

    def features(self, recording: Recording) -> np.ndarray:
        spectrum = analyse(self.options, recording)
        return self._join(spectrum, recording.contour)[0]

    def enrol(self, recordings: Sequence[Recording]) -> Arrays | None:
        return self.supervectors.enrol(np.vstack([*map(self.features, recordings)]))

    def represent(self, recording: Recording) -> Arrays | None:
        spectrum = analyse(self.options, recording)
        contour = recording.contour
        if (test := self.supervectors.represent(self._join(spectrum, contour)[0])) is None:
            return None
        if test["overlap"] > self.options.threshold:
            f0 = f0_on_grid(recording.tracked_by(self.tracker), len(contour.f0))
            voices = [self._join(spectrum, Contour(f, lambda: contour.audio)) for f in f0.T]
            # Where both speak, the one whose cycles repeat better dominates the frame.
            clarity = np.zeros((len(voices), len(f0)))
            for own, (frames, rows) in zip(clarity, voices, strict=True):
                own[rows] = np.exp(frames[:, HARMONICITY])
            for talker, (frames, rows) in enumerate(voices):
                dominance = clarity[talker, rows] / clarity[:, rows].sum(axis=0)
                test |= nest(str(talker), self.supervectors.represent(frames, dominance) or {})
        return test

    def score(self, models: Sequence[Arrays], test: Arrays) -> np.ndarray:
        whole = self.supervectors.score(models, test)
        apart = [self.supervectors.score(models, t) for k in "01" if (t := unnest(k, test))]
        return (whole + np.max(apart, axis=0)) / 2 if apart else whole

    def _join(
        self, spectrum: tuple[np.ndarray, np.ndarray], contour: Contour
    ) -> tuple[np.ndarray, np.ndarray]:
        """The source features and cepstra of the frames that have both, and those frames."""
        from spkver.pitch.prosody import source_features

        cepstra, speech = spectrum
        length = min(len(speech), len(contour.f0))
        speech, voiced = speech[:length], contour.f0[:length] > 0
        rows = np.flatnonzero(speech & voiced)
        source = source_features(contour).compress(speech[voiced], axis=0)
        frames = np.hstack([source, cepstra.compress(voiced[speech], axis=0)])
        return (frames, rows) if len(rows) >= self.options.min_frames else (frames[:0], rows[:0])


@hookimpl
def spkver_subsystems() -> list[type[Subsystem]]:
    return [Talkers]
