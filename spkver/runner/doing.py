"""Getting one task's outputs: from the store if they are there, and otherwise by running it."""

import io
import shutil
import sys
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any, TextIO

from spkver.errors import SpkverError
from spkver.runner.config import write_if_changed
from spkver.runner.experiment import BaseExperiment
from spkver.runner.filling import Filler
from spkver.runner.fingerprint import checksum, digest, files_under, stamp
from spkver.runner.ledger import STATE, Ledger, Record, first_changed, is_inside
from spkver.runner.store import Store
from spkver.runner.task import Task

READING_THREADS = 4


class Attempt:
    """A task's turn. It works in a folder of its own, whose files then move into the experiment."""

    def __init__(
        self,
        exp: BaseExperiment,
        store: Store,
        stage: str,
        task: Task,
        fingerprint: dict[str, Any],
        method: str,
    ) -> None:
        if outside := [path for path in task.writes if not is_inside(path)]:
            raise SpkverError(
                f"Task '{task.name}' may not write outside the experiment: {outside[0]}"
            )
        self.exp, self.store, self.task = exp, store, task
        self.folder = exp.path / STATE / "work" / digest([stage, task.name])
        # A task that is not shared gets names in the store that no other experiment will ask for.
        owner = None if task.shared else [_identity(exp.path), exp.path]
        self.record = Record(stage, task.name, fingerprint, digest([method, owner]), [*task.writes])
        self.record.key = digest([task.name, fingerprint, owner])

    def reuse(self) -> bool:
        """Take the outputs from the store, if it has them all."""
        record, noted = self.record, self.store.recall(self.record.key)
        if noted is None or first_changed(noted["watched"]):
            return False
        last = self.exp.ledger.records.get((record.stage, record.task))
        if last and last.key == record.key and not self.task.shared:
            return False  # Deleting an output is how a user asks for such a task to run again.
        out = self.folder / "reused"
        shutil.rmtree(out, ignore_errors=True)
        files = noted.pop("files")
        with ThreadPoolExecutor(READING_THREADS) as threads:
            if not all(threads.map(self.store.get, files.values(), map(out.joinpath, files))):
                return False
        for written in record.writes:
            if written not in files:
                (out / written).mkdir(parents=True, exist_ok=True)
        vars(record).update(noted)
        record.files = {file: (content, stamp(out / file)) for file, content in files.items()}
        self._install(out)
        print(record.printed, end="", flush=True)
        return True

    def run(self) -> None:
        exp, record, started = self.exp, self.record, time.perf_counter()
        out = self._open_workspace()
        exp.method = record.method
        exp.filler = Filler(
            exp.executor, self.folder / "shards", exp.general.shard_seconds, self.store
        )
        with redirect_stdout(_Tee(sys.stdout)) as printed:
            record.watched = {str(path): stamp(path) for path in self.task.run(out) or ()}
        if missing := [path for path in record.writes if not (out / path).exists()]:
            raise SpkverError(
                f"Task '{record.task}' of stage '{record.stage}' did not write {missing[0]}."
            )
        for path in record.writes:
            for file in files_under(out / path):
                content = exp.filler.checksums.get(file) or checksum(file)
                record.files[file.relative_to(out).as_posix()] = content, stamp(file)
        record.shards, record.printed = exp.filler.made, printed.getvalue()
        record.seconds = time.perf_counter() - started
        self._install(out)
        keep_in_store(record, exp.ledger, self.store)

    def _install(self, out: Path) -> None:
        self.exp.ledger.install(self.record, out)
        shutil.rmtree(self.folder)

    def _open_workspace(self) -> Path:
        """What an interrupted attempt left is kept, if it was made by the same method."""
        out = self.folder / self.record.method
        out.mkdir(parents=True, exist_ok=True)
        for other in self.folder.iterdir():
            if other.name not in (out.name, "shards"):
                shutil.rmtree(other)
        for partial in list(self.folder.rglob(".partial-*")):
            partial.unlink()
        for path in self.task.writes:
            (out / path).parent.mkdir(parents=True, exist_ok=True)
        return out


def keep_in_store(record: Record, ledger: Ledger, store: Store) -> None:
    """Put a finished task in the store or, if some of its files are damaged, the others."""
    sound = {file: c for file, c in record.contents.items() if ledger.intact(record, file)}
    for file, content in sound.items():
        store.put(ledger.root / file, content)
    held = set(sound.values())
    for key, content in record.shards.items():
        if content in held and not store.knows(key):
            store.note(key, {"shard": content})
    if len(sound) == len(record.files):
        facts = ("watched", "seconds", "shards", "printed")
        store.note(record.key, sound, **{name: getattr(record, name) for name in facts})


def _identity(root: Path) -> str:
    """A name that a new experiment in the same place does not inherit."""
    file = root / STATE / "identity"
    if not file.exists():
        write_if_changed(file, uuid.uuid4().hex)
    return file.read_text()


class _Tee(io.StringIO):
    """Remembers what a task prints, so that it can be shown again when the task is reused."""

    def __init__(self, stream: TextIO) -> None:
        super().__init__()
        self._stream = stream

    def write(self, text: str) -> int:
        self._stream.write(text)
        return super().write(text)

    def flush(self) -> None:
        self._stream.flush()

    def fileno(self) -> int:
        return self._stream.fileno()
