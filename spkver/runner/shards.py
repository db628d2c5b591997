"""Arrays for many utterances, in a few files that can be made in parallel and read at random.

A shard is little-endian uint64s (the count n, then n + 1 byte offsets) followed by n records.
A record is `spkver.storage.encode`d arrays, or nothing for an abstention.
"""

import json
import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any, TypeVar

from spkver.errors import SpkverError
from spkver.plugin import Arrays
from spkver.runner.executor import Executor
from spkver.runner.fingerprint import digest
from spkver.storage import FORMAT_VERSION, atomic, decode, encode

Item = TypeVar("Item")


@dataclass(frozen=True, slots=True)
class Stored:
    """Where one record lies. It is cheap to send to a worker."""

    shard: Path
    position: int

    def load(self) -> Arrays | None:
        with self.shard.open("rb") as stream:
            stream.seek(8 + 8 * self.position)
            start, end = struct.unpack("<2Q", stream.read(16))
            stream.seek(start)
            return decode(stream.read(end - start), self.shard) if end > start else None


def load_all(records: Iterable[Stored]) -> Iterator[Arrays]:
    """The records one by one, without the abstentions."""
    return (arrays for record in records if (arrays := record.load()) is not None)


def open_store(folder: Path) -> dict[str, Stored]:
    """The records of a finished store, by id."""
    index = json.loads((folder / "index.json").read_bytes())
    if index["format"] > FORMAT_VERSION:
        raise SpkverError(f"{folder}: made by a newer spkver. Upgrade spkver.")
    shards = {folder / name: ids for name, ids in index["shards"].items()}
    return {key: Stored(shard, i) for shard, ids in shards.items() for i, key in enumerate(ids)}


def fill_store(
    executor: Executor,
    folder: Path,
    function: Callable[[Item], Arrays | None],
    groups: Sequence[dict[str, Item]],
    key: Callable[[dict[str, Item]], Any],
    label: str,
) -> dict[str, Stored]:
    """Store `function(item)` under each item's id, with a shard for each group.

    A shard is named by the digest of `key(group)`, and one that is already there is kept.
    """
    folder.mkdir(parents=True, exist_ok=True)
    shards = {folder / f"{digest(key(group))}.shard": group for group in groups}
    for file in list(folder.iterdir()):
        if file not in shards or not _is_whole(file, len(shards[file])):
            file.unlink()
    missing = [(file, [*group.values()]) for file, group in shards.items() if not file.exists()]
    for _ in executor.map(partial(_write_shard, function), missing, label):
        pass
    index = {"format": FORMAT_VERSION, "shards": {f.name: [*group] for f, group in shards.items()}}
    (folder / "index.json").write_text(json.dumps(index), encoding="utf-8")
    return open_store(folder)


def in_groups(
    items: dict[str, Item], sizes: Iterable[float], limit: float
) -> list[dict[str, Item]]:
    """Consecutive items, in groups whose sizes add up to about `limit`."""
    groups: list[dict[str, Item]] = []
    total = limit
    for (name, item), size in zip(items.items(), sizes, strict=True):
        if total >= limit:
            groups.append({})
            total = 0
        groups[-1][name] = item
        total += size
    return groups


def _write_shard(function: Callable[[Item], Arrays | None], work: tuple[Path, list[Item]]) -> None:
    file, items = work
    if file.exists():  # Finished just before another worker's death caused a retry.
        return
    records = [b"" if arrays is None else encode(arrays) for arrays in map(function, items)]
    offsets = accumulate(map(len, records), initial=8 * (len(records) + 2))
    with atomic(file) as temporary, temporary.open("wb") as stream:
        stream.write(struct.pack(f"<{len(records) + 2}Q", len(records), *offsets))
        stream.writelines(records)


def _is_whole(file: Path, count: int) -> bool:
    with file.open("rb") as stream:
        stream.seek(8 + 8 * count)
        return stream.read(8) == struct.pack("<Q", file.stat().st_size)
