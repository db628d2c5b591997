"""Naming the plugin and the utterance behind a failure, even one that kills the process."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import BinaryIO, ClassVar, Protocol

from spkver.errors import SpkverError

_trail: ContextVar[BinaryIO | None] = ContextVar("trail", default=None)


class Named(Protocol):
    """A plugin, as far as a message needs it."""

    kind: ClassVar[str]
    name: ClassVar[str]


@contextmanager
def leaving_trail(file: Path) -> Iterator[None]:
    """Note in `file` what is being worked on. The file stays only if the process dies."""
    try:
        with file.open("wb", buffering=0) as stream:
            token = _trail.set(stream)
            try:
                yield
            finally:
                _trail.reset(token)
    finally:
        file.unlink(missing_ok=True)


def last_words(file: Path) -> str:
    """What a dead process was working on, if that is known."""
    notes = file.read_text(encoding="utf-8").splitlines() if file.exists() else []
    return notes[-1] if notes else ""


@contextmanager
def working_on(plugin: Named | None, subject: str) -> Iterator[None]:
    """Turn a plugin's exception into an error that names it and its `subject`."""
    if plugin is None:
        yield
        return
    if trail := _trail.get():
        trail.write(f"the {plugin.kind} '{plugin.name}' on {subject}\n".encode())
    try:
        yield
    except SpkverError:
        raise
    except (Exception, SystemExit) as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise SpkverError(
            f"The {plugin.kind} '{plugin.name}' failed on {subject}: "
            f"{type(error).__name__}: {error}"
        ) from error
