"""Arrays for many items, in a few files that can be made in parallel and read at random.

A shard is little-endian uint64s (the count n, then n + 1 byte offsets) followed by n records.
A record is `spkver.storage.encode`d arrays, or nothing for an abstention.
"""

import json
import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import TypeVar

from spkver.errors import SpkverError
from spkver.plugin import Arrays
from spkver.storage import FORMAT_VERSION, atomic, decode, encode

Item = TypeVar("Item")
INDEX = "index.json"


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

    @property
    def key(self) -> str:
        """Stands for the record's content, as a shard is named by its own."""
        return f"{self.shard.name}:{self.position}"


def open_store(folder: str | Path) -> dict[str, Stored]:
    """The records in a folder of shards, such as `EXP/tracks/train`, by id."""
    folder = Path(folder)
    try:
        index = json.loads((folder / INDEX).read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        raise SpkverError(
            f"{folder / INDEX} is missing or damaged. Run the stage that writes {folder}."
        ) from None
    if index["format"] > FORMAT_VERSION:
        raise SpkverError(f"{folder}: made by a newer spkver. Upgrade spkver.")
    shards = {folder / name: ids for name, ids in index["shards"].items()}
    return {key: Stored(shard, i) for shard, ids in shards.items() for i, key in enumerate(ids)}


def write_index(folder: Path, shards: dict[str, list[str]]) -> None:
    """`shards` gives the ids in each file."""
    index = {"format": FORMAT_VERSION, "shards": shards}
    (folder / INDEX).write_text(json.dumps(index), encoding="utf-8")


def as_record(arrays: Arrays | None) -> bytes:
    return b"" if arrays is None else encode(arrays)


def write_shard(file: Path, records: Sequence[bytes]) -> None:
    offsets = accumulate(map(len, records), initial=8 * (len(records) + 2))
    with atomic(file) as temporary, temporary.open("wb") as stream:
        stream.write(struct.pack(f"<{len(records) + 2}Q", len(records), *offsets))
        stream.writelines(records)


def is_whole(file: Path, count: int) -> bool:
    """Whether a shard of `count` records exists and has its full length."""
    if not file.exists():
        return False
    with file.open("rb") as stream:
        stream.seek(8 + 8 * count)
        return stream.read(8) == struct.pack("<Q", file.stat().st_size)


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
