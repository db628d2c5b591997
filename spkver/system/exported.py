"""A trained system as one file: its options, its subsystems' states and its fusion."""

import hashlib
import json
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from spkver.errors import SpkverError
from spkver.plugin import Arrays
from spkver.plugin.registry import Registry
from spkver.runner.fingerprint import plugin_source
from spkver.scoring.fusion import Fusion
from spkver.storage import as_array, as_value, load_arrays, nest, save_arrays, unnest
from spkver.system.configured import System

FILE_NAME = "system.spkver"


@dataclass(frozen=True)
class ExportedSystem:
    config: dict[str, Any]
    states: dict[str, Arrays]
    fusion: Fusion | None
    """None if there were no labels to calibrate on."""
    measures: list[str]
    """The fusion's quality measures, each as `subsystem/measure`."""
    sources: dict[str, str]
    """The digests of the plugins that are not part of spkver."""

    @cached_property
    def identity(self) -> str:
        """What a voiceprint depends on. A new calibration leaves it unchanged."""
        digest = hashlib.sha256(json.dumps(self.config, sort_keys=True).encode())
        for name in sorted(self.states):
            for key, array in sorted(self.states[name].items()):
                digest.update(f"{name}/{key}".encode() + array.tobytes())
        return digest.hexdigest()

    def save(self, file: Path) -> None:
        header = {"config": self.config, "measures": self.measures, "sources": self.sources}
        arrays = {"system": as_array(header | {"subsystems": list(self.states)})}
        arrays |= nest("fusion", asdict(self.fusion) if self.fusion else {})
        for name, state in self.states.items():
            arrays |= nest(f"states/{name}", state)
        save_arrays(file, arrays)

    @classmethod
    def load(cls, path: Path) -> Self:
        """From the file, or from the experiment that holds it."""
        file = path / FILE_NAME if path.is_dir() else path
        if not file.is_file():
            raise SpkverError(
                f"{path} holds no trained system. Give an exported file, or an experiment "
                "that has run as far as the fuse stage."
            )
        arrays = load_arrays(file)
        if "system" not in arrays:
            raise SpkverError(f"{file} is not an exported system.")
        header, fusion = as_value(arrays["system"]), unnest("fusion", arrays)
        states = {name: unnest(f"states/{name}", arrays) for name in header.pop("subsystems")}
        return cls(states=states, fusion=Fusion(**fusion) if fusion else None, **header)


def outside_sources(system: System, registry: Registry) -> dict[str, str]:
    entries = (registry.entries[o.get("plugin", name)] for name, o in system.sections.items())
    return {e.plugin.name: plugin_source(e.plugin) for e in entries if e.package != "spkver"}
