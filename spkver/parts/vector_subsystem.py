"""What the subsystems share that turn a recording into one vector."""

import uuid
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from spkver.errors import SpkverError
from spkver.parts.backend import Backend, BackendOptions
from spkver.parts.vector_statistics import Labels, Statistics, band_of
from spkver.plugin.interfaces import Subsystem
from spkver.plugin.models import Models, stack
from spkver.plugin.recording import Recording
from spkver.scoring.normalise import unit
from spkver.storage import Arrays, nest, unnest

HALF_WEIGHT_SECONDS = 5
"""In an enrolment, a recording of this length counts half as much as a very long one."""
LIKENESS_SPEAKERS = 10


class VectorSubsystem(Subsystem):
    """Write `extract`, and call `learn` from `train`.

    Models and tests hold what was extracted, and the state holds statistics. The back end is
    fitted from those when it is first used, so its options and adaptation leave voiceprints valid.
    """

    Options = BackendOptions
    normalised = True
    """Whether each extracted vector is scaled to length 1 before it is averaged with others."""
    _fitted: "_Fitted | None" = None

    @abstractmethod
    def extract(self, recording: Recording) -> np.ndarray | None:
        """A row for each piece of the recording, or None to abstain."""

    def summarise(self, pieces: np.ndarray, bandwidth: float) -> Arrays:
        """A test, from what `extract` gave. A vector's length tells how sure its extractor is."""
        lengths = np.linalg.norm(pieces, axis=1)
        vector = np.mean(unit(pieces) if self.normalised else pieces, axis=0)
        strength = np.log(lengths.mean() + 1e-20)
        return {"embedding": vector, "bands": band_of(bandwidth), "strength": np.array(strength)}

    def learn(self, tests: Sequence[Arrays | None], speakers: Labels) -> None:
        """Keep the statistics of the training recordings, as `summarise` gave them."""
        heard = [test for test in tests if test]
        owners = [speaker for test, speaker in zip(tests, speakers, strict=True) if test]
        statistics = Statistics.of(stack(heard, "embedding"), stack(heard, "bands"), owners)
        self.state = self.state | nest("statistics", statistics._asdict())

    def represent(self, recording: Recording) -> Arrays | None:
        return self.enrol([recording])

    def enrol(self, recordings: Sequence[Recording]) -> Arrays | None:
        extracted = ((recording, self.extract(recording)) for recording in recordings)
        usable = {recording: pieces for recording, pieces in extracted if pieces is not None}
        if not usable:
            return None
        if self.is_format1:
            return self._format1_model(np.vstack(list(usable.values())))
        tests = [self.summarise(pieces, each.bandwidth) for each, pieces in usable.items()]
        if len(tests) == 1:
            return tests[0]
        seconds = np.array([len(recording.audio(8000)) / 8000 for recording in usable])
        weights = seconds / (seconds + HALF_WEIGHT_SECONDS)
        return {name: np.average(stack(tests, name), 0, weights) for name in tests[0]}

    def score(self, models: Sequence[Arrays], test: Arrays) -> np.ndarray:
        return self._fit().backend.compare(self._describe(models), self._describe([test]))

    def measures(self, models: Sequence[Arrays], test: Arrays) -> Mapping[str, ArrayLike]:
        if self.is_format1:
            return {}
        measures = {}
        for side, described in ("model", self._describe(models)), ("test", self._describe([test])):
            for name in ("strength", "likeness"):
                if name in described:
                    measures[f"{side}_{name}"] = np.resize(described[name], len(models))
        return measures | self.quality(test)

    def adapt(self, tests: Sequence[Arrays], speakers: Sequence[str] | None) -> Arrays:
        if not tests or not (statistics := self._statistics()):
            return {}
        vectors, bands = stack(tests, "embedding"), stack(tests, "bands")
        return {"offsets": statistics.local_offsets(vectors, bands, speakers)}

    def vector(self, test: Arrays) -> np.ndarray:
        """As the back end has mapped it, so that the cosine of two is their score before s-norm."""
        return test["vector"] if self.is_format1 else self._project([test])[0]

    @property
    def is_format1(self) -> bool:
        """Whether the state holds a fitted back end, whose models are projected already."""
        return "statistics/mean" not in self.state and "cohort" in self._format1_state()

    def _format1_state(self) -> Arrays:
        return unnest("backend", self.state) or self.state

    def _format1_model(self, pieces: np.ndarray) -> Arrays:
        backend = self._fit().backend
        projected = backend.project(unit(pieces - self._format1_state()["mean"]))
        described = backend.describe(backend.rescale(projected).mean(axis=0, keepdims=True))
        return {name: rows[0] for name, rows in described.items()}

    def _statistics(self) -> Statistics | None:
        """None if the back end makes no use of training."""
        if self.is_format1 or self.options.scoring == "plain":
            return None
        if not (arrays := unnest("statistics", self.state)):
            raise SpkverError(
                f"{self.name}.scoring={self.options.scoring} learns from the training speakers' "
                f"vectors, and there are none. Give some, or set {self.name}.scoring=plain."
            )
        return Statistics(**arrays)

    def _fit(self) -> "_Fitted":
        fitted = self._fitted
        if fitted and fitted.state is self.state and fitted.adaptation is self.adaptation:
            return fitted
        backend, offsets = Backend(), None
        if statistics := self._statistics():
            backend = Backend.fit(statistics, self.options)
            offsets = statistics.offsets + self.adaptation.get("offsets", 0)
        elif self.is_format1:
            old = self._format1_state()
            mapping = old.get("centre", 0.0), old.get("transform"), old.get("between")
            backend = Backend(*mapping, old["cohort"], self.options.cohort)
        self._fitted = _Fitted(self.state, self.adaptation, backend, offsets, uuid.uuid4().hex)
        return self._fitted

    def _project(self, models: Sequence[Arrays]) -> np.ndarray:
        fitted, vectors = self._fit(), stack(models, "embedding")
        if fitted.offsets is not None:
            vectors = vectors - stack(models, "bands") @ fitted.offsets
        return fitted.backend.project(vectors)

    def _describe(self, models: Sequence[Arrays]) -> Arrays:
        """A row for each model or test. A gallery keeps the result for its next test."""
        if self.is_format1:
            return {name: stack(models, name) for name in ("vector", "cohort")}
        fitted, kept = self._fit(), models.stacks if isinstance(models, Models) else {}
        if described := unnest(fitted.key, kept):
            return described
        described = fitted.backend.describe(self._project(models))
        described["strength"] = stack(models, "strength")
        if (cohort := fitted.backend.cohort) is not None:
            cosines = np.sort(unit(described["vector"]) @ unit(cohort).T, axis=1)
            described["likeness"] = cosines[:, -LIKENESS_SPEAKERS:].mean(axis=1)
        kept |= nest(fitted.key, described)
        return described


class _Fitted(NamedTuple):
    """A back end, and what it was fitted from."""

    state: Arrays
    adaptation: Arrays
    backend: Backend
    offsets: np.ndarray | None
    key: str
    """Names what galleries keep for it."""
