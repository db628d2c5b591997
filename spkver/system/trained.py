"""A trained system: from recordings to voiceprints and likelihood ratios."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from os import PathLike
from typing import Any, NamedTuple, Self

import numpy as np

from spkver.errors import SpkverError
from spkver.plugin.recording import Recording
from spkver.plugin.registry import Registry
from spkver.storage import Arrays
from spkver.system import steps
from spkver.system.configured import System
from spkver.system.exported import ExportedSystem, outside_sources
from spkver.system.fusion import Evidence, Fusion
from spkver.system.hearing import Heard
from spkver.system.sides import describe_side, side_measures
from spkver.system.voiceprint import Voiceprint

Tests = dict[str, Arrays | None]
"""What each subsystem made of one test."""


class Described(NamedTuple):
    """All that scoring needs of a test."""

    name: str
    tests: Tests
    side: np.ndarray


class Gallery:
    """Voiceprints of one system, arranged to meet any number of tests quickly."""

    def __init__(self, voiceprints: Sequence[Voiceprint], subsystems: Iterable[str]) -> None:
        self.sides = np.array([voiceprint.side for voiceprint in voiceprints])
        self.enrolled = {
            name: steps.Enrolled([voiceprint.models.get(name) for voiceprint in voiceprints])
            for name in subsystems
        }


class TrainedSystem:
    """It knows no experiment. A copy that is sent to a worker loads its subsystems again there."""

    def __init__(
        self,
        exported: ExportedSystem,
        plugin_files: Iterable[str | PathLike[str]] = (),
        origin: str = "",
    ) -> None:
        """`origin` is a note for every verdict, if this is not the system that was asked for."""
        self.origin = origin
        self.exported, registry = exported, Registry(map(str, plugin_files))
        if absent := sorted(exported.sources.keys() - registry.entries.keys()):
            raise SpkverError(
                f"This system needs the plugin '{absent[0]}'. Install it, or give its file with "
                "--plugin."
            )
        try:
            self.configured = System(exported.config, registry)
        except (KeyError, TypeError, ValueError) as error:  # Format 1 has no checksum.
            raise SpkverError(f"This system's options are damaged: {error!r}.") from error
        self.subsystems = self.configured.subsystems
        for name, source in outside_sources(self.configured).items():
            if source != exported.sources.get(name):
                warnings.warn(f"The plugin '{name}' has changed since training.", stacklevel=2)
        if self.subsystems.keys() != exported.states.keys():
            raise SpkverError("This system is damaged: its options and its states do not agree.")
        for name, subsystem in self.subsystems.items():
            steps.load(subsystem, exported.states[name], exported.adaptations.get(name))

    @classmethod
    def load(
        cls, path: str | PathLike[str], plugin_files: Iterable[str | PathLike[str]] = ()
    ) -> Self:
        return cls(ExportedSystem.load(path), plugin_files)

    def __reduce__(self) -> Any:
        return type(self), (self.exported, self.configured.registry.files)

    def adapted(self, adaptations: dict[str, Arrays]) -> Self:
        """A system with these adaptations in place of its own, and the same voiceprints."""
        exported = replace(self.exported, adaptations=adaptations)
        return type(self)(exported, self.configured.registry.files)

    @property
    def identity(self) -> str:
        return self.exported.identity

    @property
    def fusion(self) -> Fusion:
        if self.exported.fusion is None:
            raise SpkverError("This system is not calibrated. Run it with a labelled dev list.")
        return self.exported.fusion

    def listen(self, recording: Recording) -> Heard:
        """Find the speech in a recording as it came from a file, once for all subsystems."""
        return Heard(recording, track=self.configured.tracker)

    def enrol(self, recordings: Sequence[Heard]) -> Voiceprint:
        """A voiceprint, without a model of any subsystem that abstains."""
        models = {name: steps.enrol(each, recordings) for name, each in self.subsystems.items()}
        made = {name: model for name, model in models.items() if model is not None}
        return Voiceprint(self.identity, made, describe_side(recordings))

    def gallery(self, voiceprints: Sequence[Voiceprint]) -> Gallery:
        if any(voiceprint.system != self.identity for voiceprint in voiceprints):
            raise SpkverError("This voiceprint was made with another system. Enrol again.")
        return Gallery(voiceprints, self.subsystems)

    def represent(self, heard: Heard) -> Tests:
        """A test's share of the work, which is the same for all its trials."""
        return {name: steps.represent(each, heard) for name, each in self.subsystems.items()}

    def evidence(self, gallery: Gallery, heard: Heard, tests: Tests | None = None) -> Evidence:
        """The scores and measures of one test against each voiceprint."""
        tests = self.represent(heard) if tests is None else tests
        return self.compare(gallery, Described(heard.name, tests, describe_side([heard])))

    def compare(self, gallery: Gallery, test: Described) -> Evidence:
        """Like `evidence`, for a test whose audio is no longer at hand."""
        scored = {
            name: steps.score(subsystem, gallery.enrolled[name], test.tests[name], test.name)
            for name, subsystem in self.subsystems.items()
        }
        test_sides = np.broadcast_to(test.side, gallery.sides.shape)
        return Evidence.of(scored, side_measures(gallery.sides, test_sides))

    def score(self, gallery: Gallery, heard: Heard, tests: Tests | None = None) -> np.ndarray:
        """The log-likelihood ratio of one test against each voiceprint."""
        return self.fusion.llr(self.evidence(gallery, heard, tests))
