"""A trained system as data: its options, its subsystems' states and its calibration."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, Self

from spkver.errors import SpkverError
from spkver.plugin import Plugin
from spkver.scoring.calibration import Calibration
from spkver.storage import Arrays, as_array, nest, save_arrays, unnest
from spkver.system import format1
from spkver.system.configured import System
from spkver.system.files import check_replaceable, read_stored
from spkver.system.fusion import Fusion

FILE_NAME = "system.spkver"


@dataclass(frozen=True)
class ExportedSystem:
    identity: str
    """Names what a voiceprint depends on. Calibration, adaptation and scoring options leave it."""
    config: dict[str, Any]
    states: dict[str, Arrays]
    fusion: Fusion | None
    """None if there were no labels to calibrate on."""
    sources: dict[str, str]
    """The digests of the plugins that are not part of spkver."""
    adaptations: dict[str, Arrays] = field(default_factory=dict)

    @classmethod
    def of(cls, system: System, states: Mapping[str, Arrays], fusion: Fusion | None) -> Self:
        """Put a configured system together with what its training made."""
        states = {name: states[name] for name in system.subsystems}
        identity = _identity(system, states)
        return cls(identity, system.config, states, fusion, outside_sources(system))

    def save(self, file: str | PathLike[str], force: bool = False) -> None:
        """Without `force`, no other content is replaced."""
        header = {"identity": self.identity, "config": self.config, "sources": self.sources}
        header["subsystems"] = list(self.states)
        arrays: Arrays = {}
        if self.fusion:
            header |= {"members": self.fusion.members, "measures": self.fusion.measures}
            arrays |= nest("calibration", self.fusion.calibration.arrays())
        for name, state in self.states.items():
            arrays |= nest(f"states/{name}", state)
            arrays |= nest(f"adaptations/{name}", self.adaptations.get(name, {}))
        arrays["system"] = as_array(header)
        if not force:
            check_replaceable(Path(file), arrays, "system")
        save_arrays(Path(file), arrays)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """From the file, or from a folder that holds it as `system.spkver`."""
        file = Path(path, FILE_NAME) if Path(path).is_dir() else Path(path)
        if not file.is_file():
            raise SpkverError(
                f"{path} holds no trained system. Give an exported file, or an experiment "
                "that has run as far as the fuse stage."
            )
        with read_stored(file, "system", "is not an exported system.") as (header, arrays, version):
            fusion = None
            if version == 1:
                header, fusion = format1.upgrade_system(header, arrays)
            elif calibration := unnest("calibration", arrays):
                fusion = Fusion(header["members"], header["measures"], Calibration(**calibration))
            names = header["subsystems"]
            return cls(
                identity=header["identity"],
                config=dict(header["config"]),
                states={name: unnest(f"states/{name}", arrays) for name in names},
                fusion=fusion,
                sources=dict(header["sources"]),
                adaptations={name: unnest(f"adaptations/{name}", arrays) for name in names},
            )


def outside_sources(system: System) -> dict[str, str]:
    """The digest of the source of each plugin in use that is not part of spkver."""
    from spkver.plugin.sources import plugin_source

    sections = (section for section in system.config if section != "subsystems")
    names = (system.config[section].get("plugin", section) for section in sections)
    entries = (system.registry.entries[name] for name in names)
    return {e.plugin.name: plugin_source(e.plugin) for e in entries if e.package != "spkver"}


def _identity(system: System, states: Mapping[str, Arrays]) -> str:
    """A digest of the states, and of the options that act on a model."""
    digest = hashlib.sha256()
    for name in sorted(states):
        subsystem = system.subsystems[name]
        tracker = [system.tracker] if subsystem.evidence != "cepstral" and system.tracker else []
        plugins = _with_helpers([subsystem, *tracker])
        options = [(plugin.name, plugin.options_for("represent")) for plugin in plugins]
        digest.update(json.dumps([name, options], sort_keys=True).encode())
        for key, array in sorted(states[name].items()):
            digest.update(key.encode())
            digest.update(array.tobytes())
    return digest.hexdigest()


def _with_helpers(plugins: list[Plugin]) -> Iterator[Plugin]:
    for plugin in plugins:
        yield plugin
        yield from _with_helpers(plugin.helpers())
