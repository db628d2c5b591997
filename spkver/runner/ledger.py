"""An experiment's record of finished tasks: what each was made from, and which files it made.

Only files that are recorded here are ever replaced or deleted.
"""

import json
import logging
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path, PurePosixPath
from typing import Any

from spkver.runner.fingerprint import checksum, digest, stamp
from spkver.runner.store import LINKED
from spkver.storage import atomic

STATE, HISTORY = ".spkver", "history"
FORMAT = 2
log = logging.getLogger(__name__)


@dataclass
class Record:
    stage: str
    task: str
    fingerprint: dict[str, Any]
    method: str
    """The digest of the fingerprint without `reads_by_shard`."""
    writes: list[str]
    files: dict[str, tuple[str, list[int]]] = field(default_factory=dict)
    """Each output file's checksum and stamp."""
    watched: dict[str, list[int]] = field(default_factory=dict)
    """The stamps of the outside files that the task read."""
    seconds: float = 0
    format: int = FORMAT
    key: str = ""
    """The work's name in the store."""
    shards: dict[str, str] = field(default_factory=dict)
    """The checksum of each shard, by the shard's own name in the store."""
    printed: str = ""

    @property
    def contents(self) -> dict[str, str]:
        """Each output file's checksum."""
        return {file: content for file, (content, _) in self.files.items()}


def overlap(a: str, b: str) -> bool:
    """Whether one relative path is the other, or lies inside it."""
    return f"{a}/".startswith(f"{b}/") or f"{b}/".startswith(f"{a}/")


def is_inside(path: str) -> bool:
    """Whether a path names something within the folder that it starts from."""
    parts = PurePosixPath(path).parts
    return bool(parts) and not PurePosixPath(path).is_absolute() and ".." not in parts


def first_changed(watched: dict[str, list[int]]) -> str:
    """A watched path whose stamp is no longer the same, if there is one."""
    return next((path for path, was in watched.items() if stamp(path) != was), "")


class Ledger:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.records: dict[tuple[str, str], Record] = {}
        self.before_change: Callable[[list[str]], None] = lambda files: None
        """Is told which files are about to be replaced or deleted."""
        self._restamped: set[tuple[str, str]] = set()
        for file in sorted((root / STATE / "done").glob("[!.]*.json")):
            try:
                record = Record(**json.loads(file.read_bytes()))
            except (ValueError, TypeError):
                continue  # A damaged record only means that its task is done again.
            if all(map(is_inside, record.files)):
                self.records[record.stage, record.task] = record

    def contents(self, path: str) -> dict[str, str]:
        """The checksum of each file that finished tasks wrote at or under `path`."""
        return {
            file: content
            for record in self.records.values()
            if any(overlap(path, written) for written in record.writes)
            for file, (content, _) in record.files.items()
            if overlap(path, file)
        }

    def content(self, path: str) -> str:
        """One digest for all that finished tasks wrote at or under `path`."""
        return digest(self.contents(path))

    def why_stale(self, stage: str, task: str, fingerprint: dict[str, Any]) -> str:
        """Why a task must run; empty if it need not."""
        if any(r.format < FORMAT for r in self.records.values() if r.stage == stage):
            return "made by an earlier spkver"
        record = self.records.get((stage, task))
        if record is None:
            return "not run"
        old = record.fingerprint
        if changed := [key for key in fingerprint | old if fingerprint.get(key) != old.get(key)]:
            return f"{', '.join(changed[:3])} changed"
        if path := first_changed(record.watched):
            return f"{path} changed"
        if lost := next((file for file in record.files if not self.intact(record, file)), None):
            return f"{lost} is missing or damaged"
        return ""

    def intact(self, record: Record, file: str) -> bool:
        """A copy changes the times, so a file with a new stamp gets its content compared."""
        content, was = record.files[file]
        now = stamp(self.root / file)
        if now == was:
            return True
        if now[:1] != was[:1] or checksum(self.root / file) != content:
            return False
        record.files[file] = content, now
        self._restamped.add((record.stage, record.task))
        return True

    def save_stamps(self) -> None:
        """Record the new times of copied files, so that they need not be read again."""
        for key in self._restamped & self.records.keys():
            self._write(self.records[key])
        self._restamped.clear()

    def install(self, record: Record, source: Path) -> None:
        """Move a task's files from the folder `source` into the experiment, in place of the old."""
        replaced = [
            old
            for key, old in self.records.items()
            if key == (record.stage, record.task) or old.files.keys() & record.files.keys()
        ]
        self._clear(replaced, record.contents)
        # The record goes first: until its files follow, it reads as damaged.
        self._write(record)
        for file in record.files:
            (self.root / file).parent.mkdir(parents=True, exist_ok=True)
            (source / file).replace(self.root / file)
            (source / file).unlink(missing_ok=True)  # Renaming onto its own link does nothing.
        for written in record.writes:
            if (source / written).is_dir():
                (self.root / written).mkdir(parents=True, exist_ok=True)

    def retire(self, stage: str, keep: Iterable[str]) -> None:
        """Remove the outputs of a stage's tasks that are no longer planned."""
        planned = set(keep)
        of_stage = (record for record in self.records.values() if record.stage == stage)
        self._clear([r for r in of_stage if r.task not in planned or r.format < FORMAT], {})

    def _clear(self, records: list[Record], coming: dict[str, str]) -> None:
        """Forget `records` and delete their files, to make room for the files that are `coming`."""
        ours = {
            file: content
            for record in records
            for file, content in record.contents.items()
            if self.intact(record, file)
        }
        names = {file for record in records for file in record.files} | coming.keys()
        present = [file for file in sorted(names) if (self.root / file).is_file()]
        found = {file: ours.get(file) or checksum(self.root / file) for file in present}
        going = [file for file in present if found[file] != coming.get(file)]
        self.before_change(going)
        recorded = {file for record in records for file in record.files}
        for file in going:
            damaged = file in recorded and PurePosixPath(file).suffix in LINKED
            if file in ours or damaged:
                self._delete(file)
            else:
                self._set_aside(file)
        for record in records:
            self._file(record).unlink(missing_ok=True)
            del self.records[record.stage, record.task]

    def _delete(self, file: str) -> None:
        (self.root / file).unlink()
        with suppress(OSError):  # Folders go only once they are empty.
            for folder in PurePosixPath(file).parents[:-1]:
                (self.root / folder).rmdir()

    def _set_aside(self, file: str) -> None:
        """Keep a file that the user has edited, or has put where an output belongs."""
        places = (self.root / HISTORY / "yours" / str(number) / file for number in count(1))
        place = next(place for place in places if not place.exists())
        place.parent.mkdir(parents=True, exist_ok=True)
        (self.root / file).replace(place)
        log.warning("%s is not as a run left it, so it is kept as %s.", self.root / file, place)

    def _write(self, record: Record) -> None:
        with atomic(self._file(record)) as temporary:
            temporary.write_text(json.dumps(vars(record)), encoding="utf-8")
        self.records[record.stage, record.task] = record

    def _file(self, record: Record) -> Path:
        return self.root / STATE / "done" / f"{digest([record.stage, record.task])}.json"
