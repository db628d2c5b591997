"""Digests of values and of files."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

DIGITS = 20


def plain(value: Any) -> Any:
    """`value` as JSON would return it."""
    return to_jsonable_python(value, fallback=repr)


def digest(value: Any) -> str:
    text = json.dumps(plain(value), sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:DIGITS]


def checksum(file: Path) -> str:
    """The digest of a file's content."""
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:DIGITS]


def stamp(path: Path | str) -> list[int]:
    """Size and modification time; empty for an absent path."""
    try:
        status = os.stat(path)  # noqa: PTH116 (making a Path would double the time on a big corpus)
    except OSError:
        return []
    return [status.st_size, status.st_mtime_ns]


def files_under(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    return sorted(file for file in path.rglob("*") if file.is_file())
