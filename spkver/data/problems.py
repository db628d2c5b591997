"""Mistakes in the input, gathered so that the user hears of all of them at once."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from spkver.errors import SpkverError

LISTED_PER_FILE = 200


class Place(NamedTuple):
    """A line of a file, or with line 0 the file or folder as a whole."""

    path: Path
    line: int = 0

    def __str__(self) -> str:
        return f"{self.path}:{self.line}" if self.line else str(self.path)


class Problems:
    def __init__(self) -> None:
        self._by_file: dict[Path, set[tuple[int, str]]] = defaultdict(set)

    def __len__(self) -> int:
        return sum(map(len, self._by_file.values()))

    def add(self, place: Place, message: str) -> None:
        """Note a problem. The place is put first, unless the message starts with that file."""
        named = not place.line and message.startswith(str(place.path))
        self._by_file[place.path].add((place.line, message if named else f"{place}: {message}"))

    @contextmanager
    def at(self, place: Place) -> Iterator[None]:
        """Note a SpkverError from the block, and carry on after it."""
        try:
            yield
        except SpkverError as error:
            self.add(place, str(error))

    def raise_any(self) -> None:
        lines = []
        for path, found in self._by_file.items():
            lines += [message for _, message in sorted(found)[:LISTED_PER_FILE]]
            if len(found) > LISTED_PER_FILE:
                lines.append(f"{path}: and {len(found) - LISTED_PER_FILE} more problems.")
        if len(lines) > 1:
            lines.insert(0, f"{len(self)} problems in the data:")
        if lines:
            raise SpkverError("\n".join(lines))
