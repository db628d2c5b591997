"""A system: the configured subsystems and tracker. The recipe and `verify` both drive it."""

import re
from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import Any

import numpy as np

from spkver.blame import working_on
from spkver.errors import SpkverError
from spkver.plugin import Arrays, Plugin, Subsystem, Tracker
from spkver.recording import Recording
from spkver.registry import Registry

FUSIONS = ("pitch", "cepstral", "fused")


class System:
    """`config` lists `subsystems` and has a section of options for any plugin, under its name.

    A section with the key `plugin` is another instance of that plugin.
    """

    def __init__(self, config: Mapping[str, Any], registry: Registry) -> None:
        self._config, self._registry = config, registry
        self.sections: dict[str, dict[str, Any]] = {}
        """The resolved options of every plugin in use."""
        self.subsystems: dict[str, Subsystem] = {}
        for section in config["subsystems"]:
            for name, part in self.make(section, Subsystem).connect(section, self.make).items():
                check_score_name(name, [*self.subsystems])
                self.subsystems[name] = part
        self.tracker: Tracker | None = None
        if self.members("cepstral") != list(self.subsystems):
            self.tracker = self.make(self.make("pitch").options.tracker, Tracker)

    def make(self, section: str, kind: type[Plugin] = Plugin, **fixed: Any) -> Any:
        """Build the plugin that a section configures, with the `fixed` options on top."""
        options = dict(self._config.get(section) or {})
        name = str(options.pop("plugin", section))
        plugin = self._registry.make(name, kind, options)
        alias = {} if name == section else {"plugin": name}
        self.sections[section] = alias | plugin.options.model_dump(mode="json")
        return self._registry.make(name, kind, options | fixed) if fixed else plugin

    def fresh(self, name: str) -> Subsystem:
        """An untrained copy of a subsystem, whose state is freed with it."""
        return deepcopy(self.subsystems[name])

    def members(self, fusion: str) -> list[str]:
        """The subsystems that go into `pitch`, `cepstral` or `fused`."""
        return [name for name, s in self.subsystems.items() if fusion in (s.evidence, "fused")]


def check_score_name(name: str, taken: Sequence[str]) -> None:
    """Names become file names, so they must be plain, and distinct in any letter case."""
    if not re.fullmatch(r"\w[\w.+-]*", name):
        raise SpkverError(f"'{name}' cannot name a score file. Use letters, digits, - and _.")
    if name.lower() in map(str.lower, [*taken, *FUSIONS]):
        raise SpkverError(f"Two scores would be named '{name}'. Rename or remove one.")


def represent(subsystem: Subsystem, recording: Recording) -> Arrays | None:
    with working_on(subsystem.author, f"utterance '{recording.name}'"):
        return _checked(subsystem.represent(recording))


def enrol(subsystem: Subsystem, recordings: Sequence[Recording]) -> Arrays | None:
    names = ", ".join(f"'{recording.name}'" for recording in recordings[:5])
    with working_on(subsystem.author, f"utterance {names}"):
        return _checked(subsystem.enrol(recordings))


def score(
    subsystem: Subsystem, models: Sequence[Arrays | None], test: Arrays | None, name: str
) -> tuple[np.ndarray, dict[str, float]]:
    """One test's score for each model, NaN where the subsystem abstains; and the test's quality."""
    scores = np.full(len(models), np.nan)
    if test is None:
        return scores, {}
    enrolled = {i: model for i, model in enumerate(models) if model is not None}
    with working_on(subsystem.author, f"utterance '{name}'"):
        if enrolled:
            values = np.asarray(subsystem.score(list(enrolled.values()), test), np.float64)
            if values.shape != (len(enrolled),):
                raise ValueError(f"score() gave shape {values.shape} for {len(enrolled)} models")
            scores[list(enrolled)] = np.where(np.isfinite(values), values, np.nan)
        return scores, subsystem.quality(test)


def _checked(arrays: Arrays | None) -> Arrays | None:
    if arrays is None:
        return None
    checked = {name: np.asarray(value) for name, value in arrays.items()}
    if wrong := [name for name, array in checked.items() if array.dtype.kind not in "biuf"]:
        raise TypeError(f"'{wrong[0]}' must be an array of real numbers")
    return checked
