"""Computing records for many items in parallel, without making any shard twice.

One pass over the items can fill several *columns*, so that what is costly to load is loaded once.
Each column's shards have names of their own, so only the columns that are missing get computed.
"""

import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from spkver.plugin import Arrays
from spkver.runner.executor import Executor
from spkver.runner.fingerprint import checksum, digest
from spkver.runner.shards import (
    Stored,
    as_record,
    in_groups,
    is_whole,
    open_store,
    write_index,
    write_shard,
)
from spkver.runner.store import Store

Compute = Callable[[Any, list[str]], Sequence[Arrays | None]]
"""Takes an item and the names of some columns, and returns a record for each of those."""


@dataclass(frozen=True)
class Table:
    """Items, and the folder of shards that each column's records go to."""

    items: dict[str, Any]
    sizes: Sequence[float]
    """How much work each item is."""
    folders: Mapping[str, Path]
    key: Callable[[str, Any], Any]
    """Takes a column and an item, and returns all that the record depends on."""


class _Shard(NamedTuple):
    key: str
    folder: Path
    ids: list[str]


class _Job(NamedTuple):
    items: list[Any]
    files: dict[str, Path]
    """The shard to write for each column."""


@dataclass
class Filler:
    executor: Executor
    unfinished: Path
    """Where workers write their shards. What is there outlives an interruption."""
    shard_size: float
    store: Store | None = None
    """Where shards are looked for and kept. Without it they are scratch, and get no checksum."""
    made: dict[str, str] = field(default_factory=dict)
    """The checksum of each finished shard, by its key."""
    checksums: dict[Path, str] = field(default_factory=dict)
    """The checksum of each file in the filled folders."""

    def fill(self, compute: Compute, tables: Sequence[Table], label: str = "") -> None:
        """Write every table's folders. Each ends up with its shards and their index."""
        shards, jobs = self._survey(tables)
        write = partial(_write_shards, compute, self.store is not None)
        for written in self.executor.map(write, jobs, label):
            for file, content in written.items():
                self._finish(file.stem, content)
        self._arrange(shards, [folder for table in tables for folder in table.folders.values()])

    def fill_one(
        self,
        folder: Path,
        function: Callable[[Any], Arrays | None],
        items: Mapping[str, Any],
        sizes: Iterable[float],
        key: Callable[[Any], Any],
        label: str = "",
    ) -> dict[str, Stored]:
        """Fill a single folder with `function` of each item, and open it."""
        table = Table(dict(items), list(sizes), {"": folder}, lambda _, item: key(item))
        self.fill(partial(_only_column, function), [table], label)
        return open_store(folder)

    def has_all(self, tables: Sequence[Table]) -> bool:
        """Whether filling these tables would need no computing."""
        return not self._survey(tables)[1]

    def _survey(self, tables: Sequence[Table]) -> tuple[list[_Shard], list[_Job]]:
        """All the shards, and a job for each group of items that lacks some."""
        self.unfinished.mkdir(parents=True, exist_ok=True)
        shards, jobs = [], []
        for table in tables:
            for group in in_groups(table.items, table.sizes, self.shard_size):
                missing = {}
                for column, folder in table.folders.items():
                    key = digest([(name, table.key(column, item)) for name, item in group.items()])
                    shards.append(_Shard(key, folder, list(group)))
                    if not self._find(key, len(group)):
                        missing[column] = self._file(key)
                if missing:
                    jobs.append(_Job(list(group.values()), missing))
        return shards, jobs

    def _file(self, key: str) -> Path:
        return self.unfinished / f"{key}.shard"

    def _find(self, key: str, count: int) -> bool:
        """Whether the shard has been made before. If so, it is now among the unfinished work."""
        file = self._file(key)
        noted = self.store.recall(key) if self.store else None
        if self.store and noted and self.store.get(noted["files"]["shard"], file):
            self.made[key] = noted["files"]["shard"]
        elif is_whole(file, count):
            self._finish(key, checksum(file) if self.store else "")
        else:
            file.unlink(missing_ok=True)
            return False
        return True

    def _finish(self, key: str, content: str) -> None:
        self.made[key] = content
        if self.store:
            self.store.put(self._file(key), content)
            self.store.note(key, {"shard": content})

    def _arrange(self, shards: list[_Shard], folders: list[Path]) -> None:
        """Name the shards by their content, so that equal results look equal to later tasks."""
        indexes: dict[Path, dict[str, list[str]]] = {folder: {} for folder in folders}
        for folder in folders:
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
        for key, folder, ids in shards:
            file = folder / f"{digest([self.made[key], ids])}.shard"
            try:
                file.hardlink_to(self._file(key))
            except OSError:
                shutil.copyfile(self._file(key), file)
            self.checksums[file] = self.made[key]
            indexes[folder][file.name] = ids
        for folder, index in indexes.items():
            write_index(folder, index)


def _only_column(function: Callable[[Any], Any], item: Any, columns: list[str]) -> list[Any]:
    return [function(item)]


def _write_shards(compute: Compute, summed: bool, job: _Job) -> dict[Path, str]:
    """Write one group's shard for each column. Return the files, with checksums if `summed`."""
    items, files = job
    # Some may have been finished just before another worker's death caused a retry.
    if columns := [column for column, file in files.items() if not file.exists()]:
        rows = [[as_record(arrays) for arrays in compute(item, columns)] for item in items]
        for column, records in zip(columns, zip(*rows, strict=True), strict=True):
            write_shard(files[column], records)
    return {file: checksum(file) if summed else "" for file in files.values()}
