"""Digests of code, options and files."""

import hashlib
import json
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from spkver.plugin import Plugin
from spkver.plugin.registry import Registry

CORE = Path(__file__).parents[1]


def plain(value: Any) -> Any:
    """`value` as JSON would return it."""
    return to_jsonable_python(value, fallback=repr)


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(plain(value), sort_keys=True).encode()).hexdigest()[:20]


def checksum(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:20]


def stamp(path: Path | str) -> list[int]:
    """Size and modification time; empty for an absent path."""
    try:
        status = Path(path).stat()
    except OSError:
        return []
    return [status.st_size, status.st_mtime_ns]


def files_under(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    return sorted(file for file in path.rglob("*") if file.is_file())


def source_digest(files: Iterable[Path]) -> str:
    return digest([(file.name, checksum(file)) for file in files])


def script_digest(file: Path, unrelated: Iterable[Path] = ()) -> str:
    """A lone file's source, with its neighbours' if it has a relative import."""
    neighbours = set(file.parent.glob("*.py")) if b"from ." in file.read_bytes() else set()
    return source_digest([file, *sorted(neighbours - {file, *unrelated})])


@cache
def package_digest(path: Path) -> str:
    """The source and data of a package's folder or of one module, without caches."""
    if path.is_file():
        return script_digest(path)
    return source_digest(
        file
        for file in files_under(path)
        if "__pycache__" not in file.parts and not file.name.startswith(".")
    )


def plugin_source(plugin: type[Plugin]) -> str:
    """The digest of the outermost package that holds the plugin, or of its lone module."""
    parts = plugin.__module__.split(".")
    modules = (sys.modules.get(".".join(parts[: n + 1])) for n in range(len(parts)))
    file = Path(next(filter(None, (getattr(module, "__file__", None) for module in modules))))
    return package_digest(file.parent if file.name == "__init__.py" else file)


def plugin_fingerprint(plugins: Iterable[Plugin], registry: Registry) -> dict[str, Any]:
    """The parts of a fingerprint that come from plugins, each under a name fit for a message."""
    parts: dict[str, Any] = {}
    for plugin in plugins:
        entry = registry.entries.get(plugin.name)
        source = [entry and entry.version, plugin_source(type(plugin))]
        parts.setdefault(f"plugin {plugin.name}", source)
        for key, value in plain(plugin.options).items():
            parts.setdefault(f"option {plugin.name}.{key}", []).append(value)
        parts |= {f"file {file}": stamp(file) for file in plugin.files()}
        parts |= plugin_fingerprint(plugin.helpers(), registry)
    return parts
