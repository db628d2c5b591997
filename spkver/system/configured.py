"""A configured system: its subsystems and its tracker, with their options checked."""

import re
from collections.abc import Mapping, Sequence
from copy import deepcopy
from functools import cached_property
from typing import Any

from spkver.errors import SpkverError
from spkver.plugin import Plugin, Subsystem, Tracker
from spkver.plugin.registry import Registry

FUSIONS = ("pitch", "cepstral", "fused")
NETWORK_FUSIONS = ("network", "network+pitch", "network+cepstra")


class System:
    """`config` lists `subsystems` and has a section of options for any plugin, under its name.

    A section with the key `plugin` is another instance of that plugin.
    """

    def __init__(self, config: Mapping[str, Any], registry: Registry) -> None:
        self._config, self.registry = config, registry
        self.sections: dict[str, dict[str, Any]] = {}
        """The resolved options of every plugin that `make` has built."""
        self.subsystems: dict[str, Subsystem] = {}
        for section in config["subsystems"]:
            for name, part in self.make(section, Subsystem).connect(section, self.make).items():
                check_score_name(name, [*self.subsystems])
                self.subsystems[name] = part
        self.tracker: Tracker | None = None
        if any(subsystem.evidence != "cepstral" for subsystem in self.subsystems.values()):
            self.tracker = self.make(self.make("pitch").options.tracker, Tracker)
        self.config: dict[str, Any] = self.sections | {"subsystems": list(config["subsystems"])}
        """All that is needed to build this system again, and no section that it does not use."""

    def make(self, section: str, kind: type[Plugin] = Plugin, **fixed: Any) -> Any:
        """Build the plugin that a section configures, with the `fixed` options on top."""
        options = dict(self._config.get(section) or {})
        name = str(options.pop("plugin", section))
        plugin = self.registry.make(name, kind, options)
        alias = {} if name == section else {"plugin": name}
        self.sections[section] = alias | plugin.options.model_dump(mode="json")
        return self.registry.make(name, kind, options | fixed) if fixed else plugin

    def fresh(self, name: str) -> Subsystem:
        """An untrained copy of a subsystem, whose state is freed with it."""
        return deepcopy(self.subsystems[name])

    def members(self, evidence: str) -> list[str]:
        """The subsystems that use `pitch`, `cepstral` or `joint` evidence; all for `fused`."""
        return [name for name, s in self.subsystems.items() if evidence in (s.evidence, "fused")]

    @cached_property
    def fusions(self) -> dict[str, list[str]]:
        """Each calibrated score, with the subsystems that go into it."""
        fusions = {name: self.members(name) for name in FUSIONS}
        if networks := [name for name, s in self.subsystems.items() if s.pretrained]:
            with_pitch = networks + self.members("pitch")
            groups = networks, with_pitch, self.members("cepstral")
            for name, members in zip(NETWORK_FUSIONS, groups, strict=True):
                adds_something = name == "network" or members != networks
                if adds_something and name not in self.subsystems:
                    fusions[name] = members
        return {name: members for name, members in fusions.items() if members}


def check_score_name(name: str, taken: Sequence[str]) -> None:
    """Names become file names, so they must be plain, and distinct in any letter case."""
    if not re.fullmatch(r"\w[\w.+-]*", name):
        raise SpkverError(f"'{name}' cannot name a score file. Use letters, digits, - and _.")
    if name.lower() in map(str.lower, [*taken, *FUSIONS]):
        raise SpkverError(f"Two scores would be named '{name}'. Rename or remove one.")
