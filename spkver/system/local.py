"""Workers that are no more than this process and its memory: for small jobs, checks and tests."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from spkver.plugin.training import Stored
from spkver.storage import Arrays

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Held:
    arrays: Arrays | None

    def load(self) -> Arrays | None:
        return None if self.arrays is None else dict(self.arrays)


class ThisProcess:
    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        return map(function, items)

    def keep(
        self,
        function: Callable[[Item], Arrays | None],
        items: Mapping[str, Item],
        seconds: Sequence[float],
        shared: bool = False,
    ) -> list[Stored]:
        return [Held(function(item)) for item in items.values()]
