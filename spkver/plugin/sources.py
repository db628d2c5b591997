"""Digests of a plugin's source, by which a stored system notices that it has changed."""

import hashlib
import json
import sys
from functools import cache
from pathlib import Path

from spkver.plugin.interfaces import Plugin


def plugin_files(plugin: type[Plugin]) -> list[Path]:
    """The outermost package that holds a plugin; or its lone module, and what that may import."""
    parts = plugin.__module__.split(".")
    modules = (sys.modules.get(".".join(parts[: n + 1])) for n in range(len(parts)))
    file = Path(next(filter(None, (getattr(module, "__file__", None) for module in modules))))
    if file.name == "__init__.py":
        inside = (path for path in sorted(file.parent.rglob("*")) if path.is_file())
        return [p for p in inside if "__pycache__" not in p.parts and not p.name.startswith(".")]
    neighbours = set(file.parent.glob("*.py")) if b"from ." in file.read_bytes() else set()
    return [file, *sorted(neighbours - {file})]


@cache
def plugin_source(plugin: type[Plugin]) -> str:
    sums = [(file.name, _short_digest(file.read_bytes())) for file in plugin_files(plugin)]
    return _short_digest(json.dumps(sums).encode())


def _short_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:20]
