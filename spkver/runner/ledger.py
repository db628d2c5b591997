"""The record of finished tasks: what each was made from, and what it made."""

import json
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from spkver.errors import SpkverError
from spkver.runner.fingerprint import checksum, digest, files_under, stamp
from spkver.runner.task import Task
from spkver.storage import FORMAT_VERSION, atomic

STATE = ".spkver"


@dataclass
class Record:
    stage: str
    task: str
    fingerprint: dict[str, Any]
    method: str
    """The digest of the fingerprint without `reads_by_shard`. Shards outlive other changes."""
    writes: list[str]
    files: dict[str, tuple[str, list[int]]]
    """Each output file's checksum and stamp."""
    watched: dict[str, list[int]]
    seconds: float
    format: int = FORMAT_VERSION


def overlap(a: str, b: str) -> bool:
    """Whether one relative path is the other, or lies inside it."""
    return f"{a}/".startswith(f"{b}/") or f"{b}/".startswith(f"{a}/")


class Ledger:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.records: dict[tuple[str, str], Record] = {}
        for file in sorted((root / STATE / "done").glob("[!.]*.json")):
            try:
                record = Record(**json.loads(file.read_bytes()))
            except (ValueError, TypeError):
                continue  # A damaged record only means that its task is done again.
            self.records[record.stage, record.task] = record

    def content(self, path: str) -> str:
        """The digest of all that the finished tasks wrote at or under `path`."""
        return digest(
            {
                file: sums[0]
                for record in self.records.values()
                if any(overlap(path, written) for written in record.writes)
                for file, sums in record.files.items()
                if overlap(path, file)
            }
        )

    def why_stale(self, record: Record, fingerprint: dict[str, Any]) -> str:
        """What has changed since the record was made; empty if nothing has."""
        old = record.fingerprint
        if changed := [key for key in fingerprint | old if fingerprint.get(key) != old.get(key)]:
            return f"{', '.join(changed[:3])} changed"
        if moved := next((p for p, was in record.watched.items() if stamp(p) != was), None):
            return f"{moved} changed"
        if lost := next((file for file in record.files if not self._intact(record, file)), None):
            return f"{lost} is missing or damaged"
        return ""

    def run(self, stage: str, task: Task, fingerprint: dict[str, Any], method: str) -> Record:
        """Run a task in a folder of its own, then move its outputs into the experiment."""
        started = time.perf_counter()
        for path in map(PurePosixPath, task.writes):
            if not (path.parts and self._inside(str(path))):
                raise SpkverError(
                    f"Task '{task.name}' may not write outside the experiment: {path}"
                )
        out = self._open_workspace(stage, task, method)
        watched = {str(path): stamp(path) for path in task.run(out) or ()}
        if missing := [path for path in task.writes if not (out / path).exists()]:
            raise SpkverError(f"Task '{task.name}' of stage '{stage}' did not write {missing[0]}.")
        files = {
            file.relative_to(out).as_posix(): (checksum(file), stamp(file))
            for path in task.writes
            for file in files_under(out / path)
        }
        seconds = time.perf_counter() - started
        record = Record(
            stage, task.name, fingerprint, method, [*task.writes], files, watched, seconds
        )
        # The record goes first: until the outputs follow, it reads as damaged and keeps its shards.
        self._replace(record)
        for written in task.writes:
            self._delete(self.root / written)
            (self.root / written).parent.mkdir(parents=True, exist_ok=True)
            (out / written).replace(self.root / written)
        shutil.rmtree(out.parent)
        return record

    def retire(self, stage: str, keep: Iterable[str]) -> None:
        """Remove the outputs of a stage's tasks that are no longer planned."""
        planned = {(stage, name) for name in keep}
        for key in [key for key in self.records if key[0] == stage and key not in planned]:
            self._forget(self.records[key], spare=[])

    def _replace(self, record: Record) -> None:
        for old in list(self.records.values()):
            same = (old.stage, old.task) == (record.stage, record.task)
            if same or set(old.writes) & set(record.writes):
                self._forget(old, spare=record.writes)
        with atomic(self._file(record)) as temporary:
            temporary.write_text(json.dumps(asdict(record)), encoding="utf-8")
        self.records[record.stage, record.task] = record

    def _forget(self, record: Record, spare: list[str]) -> None:
        for file in record.files:
            if not any(overlap(file, path) for path in spare) and self._inside(file):
                (self.root / file).unlink(missing_ok=True)
                with suppress(OSError):  # Folders go only once they are empty.
                    for folder in PurePosixPath(file).parents[:-1]:
                        (self.root / folder).rmdir()
        self._file(record).unlink(missing_ok=True)
        del self.records[record.stage, record.task]

    def _open_workspace(self, stage: str, task: Task, method: str) -> Path:
        """The task's folder, holding every shard that the same method has made before."""
        out = self.root / STATE / "work" / digest([stage, task.name]) / method
        out.mkdir(parents=True, exist_ok=True)
        for other in out.parent.iterdir():
            if other != out:
                shutil.rmtree(other)
        for partial in list(out.rglob(".partial-*")):
            partial.unlink()
        old = self.records.get((stage, task.name))
        if old and old.method == method:
            for file in old.files:
                if file.endswith(".shard") and self._inside(file) and self._intact(old, file):
                    (out / file).parent.mkdir(parents=True, exist_ok=True)
                    (self.root / file).replace(out / file)
        for path in task.writes:
            (out / path).parent.mkdir(parents=True, exist_ok=True)
        return out

    def _intact(self, record: Record, file: str) -> bool:
        """A copy changes the times, so a file with a new stamp gets its content compared."""
        (content, was), now = record.files[file], stamp(self.root / file)
        return now == was or (now[:1] == was[:1] and checksum(self.root / file) == content)

    def _inside(self, file: str) -> bool:
        return not PurePosixPath(file).is_absolute() and ".." not in PurePosixPath(file).parts

    def _file(self, record: Record) -> Path:
        return self.root / STATE / "done" / f"{digest([record.stage, record.task])}.json"

    @staticmethod
    def _delete(path: Path) -> None:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
