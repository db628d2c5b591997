"""The store of finished work, which neighbouring experiments share.

`files/` holds contents under their checksums, and `work/` says which contents each piece of work
made. Both are written atomically and checked when they are read, so any number of runs may use the
store at once, and any part of it may be deleted at any time.
"""

import json
import logging
import os
import shutil
import stat
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from spkver.runner.fingerprint import checksum, digest, stamp
from spkver.storage import atomic

NAME, VARIABLE, MARKER = ".spkver-store", "SPKVER_STORE", "README.txt"
NOTICE = """\
This is spkver's store of finished work. It holds biometric data, so only its owner may read it.
Every experiment is whole without it. `spkver store --free` removes what none of them needs.
"""
LINKED = {".shard", ".safetensors", ".wav", ".flac"}
"""Bulky files that nobody edits are shared as read-only hard links. All others are copied."""
ABANDONED_SECONDS = 24 * 3600
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Usage:
    """Sizes in bytes."""

    total: int
    unneeded: int


class Store:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._checked: dict[str, list[int]] = {}
        """The stamps of the contents that are known to match their checksums."""

    @classmethod
    def open(cls, place: Path, fallback: Path) -> Self:
        """The store at `place`, or at `fallback` if that cannot be made or is someone else's."""
        try:
            return cls(_claim(place))
        except OSError as error:
            log.warning(
                "Cannot share work in %s (%s), so it is kept in %s.", place, error, fallback
            )
            return cls(_claim(fallback))

    def recall(self, key: str) -> dict[str, Any] | None:
        """What was noted about a piece of work."""
        try:
            return json.loads((self.root / "work" / key).read_bytes())
        except (OSError, ValueError):
            return None

    def knows(self, key: str) -> bool:
        return (self.root / "work" / key).exists()

    def note(self, key: str, files: dict[str, str], **facts: Any) -> None:
        """Note that a piece of work made `files`: their checksums, by name. `put` those first."""
        with atomic(self.root / "work" / key) as temporary:
            temporary.write_text(json.dumps({"files": files, **facts}), encoding="utf-8")

    def put(self, file: Path, content: str) -> None:
        """Keep a file whose checksum is `content`."""
        if not self._holds(content):
            kept = self.root / "files" / content
            with atomic(kept) as temporary:
                share(file, temporary, link=file.suffix in LINKED)
            self._checked[content] = stamp(kept)

    def get(self, content: str, target: Path) -> bool:
        """Make `target` with this content, if the store has it undamaged."""
        if not self._holds(content):
            return False
        try:
            with atomic(target) as temporary:
                share(self.root / "files" / content, temporary, link=target.suffix in LINKED)
        except FileNotFoundError:  # Freed just now.
            return False
        return True

    def register(self, experiment: Path) -> None:
        """Remember an experiment, so that `free` spares what it uses."""
        file = self.root / "experiments" / digest(os.fsencode(experiment).hex())
        if not file.exists():
            with atomic(file) as temporary:
                temporary.write_bytes(os.fsencode(experiment))

    def experiments(self) -> list[Path]:
        """The folders that have used the store. Some may be gone."""
        files = (self.root / "experiments").glob("[!.]*")
        return sorted(Path(os.fsdecode(file.read_bytes())) for file in files)

    def usage(self, needed: Collection[str]) -> Usage:
        """`needed` are the checksums of the files that experiments hold."""
        total = sum(_size(file) for file in self.root.glob("*/*"))
        return Usage(total, sum(map(_size, self._unneeded(needed))))

    def free(self, needed: Collection[str]) -> None:
        for file in list(self._unneeded(needed)):
            file.unlink(missing_ok=True)

    def _unneeded(self, needed: Collection[str]) -> Iterator[Path]:
        kept = set()
        for file in (self.root / "files").glob("[!.]*"):
            with suppress(FileNotFoundError):
                # A second link is held by a run that is under way, or by a moved experiment.
                if file.name in needed or file.stat().st_nlink > 1:
                    kept.add(file.name)
                else:
                    yield file
        for file in (self.root / "work").glob("[!.]*"):
            work = self.recall(file.name)
            if work is None or not kept.issuperset(work["files"].values()):
                yield file
        for file in self.root.glob("*/.partial-*"):
            with suppress(FileNotFoundError):
                if time.time() - file.stat().st_ctime > ABANDONED_SECONDS:
                    yield file

    def _holds(self, content: str) -> bool:
        file = self.root / "files" / content
        now = stamp(file)
        with suppress(FileNotFoundError):
            if now and self._checked.get(content) != now and checksum(file) == content:
                self._checked[content] = now
        return self._checked.get(content) == now


def locate(parent: Path, named: Path | None = None) -> Path:
    """Where the experiments in the folder `parent` keep their store, unless a place is named."""
    if named is None and os.environ.get(VARIABLE):
        named = Path(os.environ[VARIABLE])
    if named is None:
        return parent / NAME
    named = named.expanduser().absolute()
    with suppress(OSError):
        if not is_store(named) and any(not f.name.startswith(".partial-") for f in named.iterdir()):
            return named / NAME  # The user's own folder keeps its files and its permissions.
    return named


def is_store(folder: Path) -> bool:
    marker = folder / MARKER
    return marker.is_file() and marker.read_bytes().startswith(NOTICE[:40].encode())


def share(source: Path, target: Path, link: bool) -> None:
    """Give `target` the content of `source`: as a read-only hard link if asked for and possible."""
    if link:
        with suppress(OSError):  # As between two file systems.
            source.chmod(stat.S_IMODE(source.stat().st_mode) & ~0o222)
            target.hardlink_to(source)
            return
    shutil.copyfile(source, target)


def _claim(folder: Path) -> Path:
    """Make the folder ours alone, or raise OSError."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if hasattr(os, "getuid") and {folder.lstat().st_uid, folder.stat().st_uid} != {os.getuid()}:
        raise PermissionError("it belongs to someone else")
    if folder.stat().st_mode & 0o077:
        folder.chmod(0o700)
    if not os.access(folder, os.W_OK):
        raise PermissionError("it is read-only")
    if not is_store(folder):
        with atomic(folder / MARKER) as temporary:
            temporary.write_text(NOTICE, encoding="utf-8")
    return folder


def _size(file: Path) -> int:
    return sum(stamp(file)[:1])
