"""Finding plugins: the `spkver` entry-point group, and single files."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

import pluggy
from pydantic import BaseModel, ValidationError

from spkver.errors import SpkverError, suggest
from spkver.plugin import PitchModel, Plugin, Subsystem, Tracker, hookspecs
from spkver.plugin.importing import import_file

HOOKS: dict[str, type[Plugin]] = {
    "spkver_trackers": Tracker,
    "spkver_pitch_models": PitchModel,
    "spkver_subsystems": Subsystem,
}


@dataclass(frozen=True)
class Entry:
    plugin: type[Plugin]
    package: str
    version: str


class Registry:
    """All plugins by name. One that cannot be loaded is listed in `failures`."""

    def __init__(self, files: Iterable[Path | str] = ()) -> None:
        self.files = list(dict.fromkeys(Path(file).resolve() for file in files))
        self.entries: dict[str, Entry] = {}
        self.failures: dict[str, str] = {}
        self._manager = pluggy.PluginManager("spkver")
        self._manager.add_hookspecs(hookspecs)
        found = []
        for point in entry_points(group="spkver"):
            package, version = (point.dist.name, point.dist.version) if point.dist else ("", "")
            try:
                found += [Entry(plugin, package, version) for plugin in self._offer(point.load())]
            except (Exception, SystemExit) as error:
                self.failures[f"{point.name} ({package})"] = f"{type(error).__name__}: {error}"
        for file in self.files:
            try:
                offered = self._offer(import_file(file))
            except (Exception, SystemExit) as error:
                raise SpkverError(f"{file}: cannot load this plugin file: {error!r}") from error
            if not offered:
                raise SpkverError(f"{file}: no plugin. Add a @hookimpl: {', '.join(HOOKS)}.")
            found += [Entry(plugin, str(file), "") for plugin in offered]
        for entry in found:
            if (other := self.entries.setdefault(entry.plugin.name, entry)) is not entry:
                raise SpkverError(
                    f"Two plugins are named '{entry.plugin.name}': one in {other.package} and one "
                    f"in {entry.package}. Rename or remove one."
                )

    def _offer(self, module: ModuleType) -> list[type[Plugin]]:
        """Call one module's hooks alone, so that each plugin's origin is known."""
        self._manager.register(module)
        try:
            self._manager.check_pending()
            offered = []
            for hook, kind in HOOKS.items():
                for plugins in getattr(self._manager.hook, hook)():
                    for plugin in plugins:
                        if not (issubclass(plugin, kind) and hasattr(plugin, "name")):
                            raise TypeError(f"{hook} must return named {kind.__name__} classes")
                        offered.append(plugin)
            return offered
        finally:
            self._manager.unregister(module)

    def find(self, name: str, kind: type[Plugin] = Plugin) -> Entry:
        """The entry of that name and kind, or an error that suggests one."""
        known = {k: entry for k, entry in self.entries.items() if issubclass(entry.plugin, kind)}
        if name not in known:
            broken = "".join(f"\nCould not load {k}: {why}" for k, why in self.failures.items())
            noun = getattr(kind, "kind", "plugin")
            raise SpkverError(f"There is no {noun} named '{name}'. {suggest(name, known)}{broken}")
        return known[name]

    def make(
        self, name: str, kind: type[Plugin] = Plugin, options: Mapping[str, Any] | None = None
    ) -> Any:
        """Build a plugin, with its options checked."""
        plugin = self.find(name, kind).plugin
        check_options(plugin.Options, options or {}, name)
        return plugin(**(options or {}))


def check_options(schema: type[BaseModel], values: Mapping[str, Any], section: str) -> Any:
    """An instance of `schema`, or one error that lists every wrong option."""
    try:
        return schema.model_validate(dict(values))
    except ValidationError as error:
        lines = []
        for problem in error.errors():
            key = ".".join(filter(None, [section, *map(str, problem["loc"])]))
            if problem["type"] == "extra_forbidden":
                inner: Any = schema
                for part in problem["loc"][:-1]:
                    inner = getattr(inner, "model_fields", {})[part].annotation
                hint = suggest(str(problem["loc"][-1]), getattr(inner, "model_fields", ()))
                lines.append(f"Unknown option '{key}'. {hint}")
            else:
                lines.append(f"Option '{key}' cannot be {problem['input']!r}: {problem['msg']}.")
        raise SpkverError("\n".join(lines)) from None
