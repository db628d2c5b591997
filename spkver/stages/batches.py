"""Cutting a trial list into batches of tests, so that scoring costs grow only with the trials."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

import numpy as np

from spkver.runner.shards import Stored, in_groups
from spkver.storage import Arrays

if TYPE_CHECKING:
    import polars as pl

Block = TypeVar("Block")
CACHE_BYTES = 256 << 20
MODELS_AT_ONCE, BLOCKS_KEPT = 256, 4
TRIAL_SECONDS = 0.1
"""The amount of audio that one trial counts as, when batches are sized."""


class Test(NamedTuple):
    name: str
    item: Any
    """The audio, or what was made of it."""
    models: np.ndarray
    """The numbers of the models that it is tried against."""


def plan_batches(
    trials: "pl.DataFrame",
    models: Sequence[str],
    tests: Mapping[str, Any],
    seconds: Callable[[Any], float],
    limit: float,
) -> tuple[list[list[Test]], np.ndarray]:
    """Batches of about `limit` seconds of work, and the row in `trials` of each of their trials.

    Tests that meet the same models are put together, so that those are prepared only once.
    """
    model, test = numbered(trials["model"], models), numbered(trials["test"], tests)
    ends = np.cumsum(np.bincount(test, minlength=len(tests)))
    rows_of = dict(zip(tests, np.split(np.argsort(test, kind="stable"), ends[:-1]), strict=False))
    tried = [Test(name, tests[name], model[rows]) for name, rows in rows_of.items() if len(rows)]
    tried.sort(key=lambda each: each.models.tobytes())
    sizes = [seconds(each.item) + TRIAL_SECONDS * len(each.models) for each in tried]
    groups = in_groups({each.name: each for each in tried}, sizes, limit)
    rows = np.concatenate([np.zeros(0, int), *(rows_of[each.name] for each in tried)])
    return [list(group.values()) for group in groups], rows


def numbered(column: "pl.Series", ids: Iterable[str]) -> np.ndarray:
    """The place among `ids` of each entry in a column."""
    import polars as pl

    return column.cast(pl.String).cast(pl.Enum(list(ids))).to_physical().to_numpy()


class Shelf(Generic[Block]):
    """Stored models, which a worker keeps in memory while they fit."""

    def __init__(
        self, models: Sequence[Stored], prepare: Callable[[list[Arrays | None]], Block]
    ) -> None:
        """`prepare` makes some models ready to meet tests."""
        self._models, self._prepare = models, prepare
        self._loaded: dict[int, Arrays | None] = {}
        self._blocks: dict[bytes, Block] = {}
        self._room = CACHE_BYTES

    def blocks(self, numbers: np.ndarray) -> Iterator[Block]:
        """These models, a few at a time. Neighbouring tests mostly ask for the same ones."""
        for start in range(0, len(numbers), MODELS_AT_ONCE):
            some = numbers[start : start + MODELS_AT_ONCE]
            block = self._blocks.get(some.tobytes())
            if block is None:
                block = self._prepare([self._load(number) for number in some.tolist()])
                if len(self._blocks) >= BLOCKS_KEPT:
                    self._blocks.clear()
                self._blocks[some.tobytes()] = block
            yield block

    def _load(self, number: int) -> Arrays | None:
        if number in self._loaded:
            return self._loaded[number]
        model = self._models[number].load()
        if self._room > 0:
            self._loaded[number] = model
            self._room -= 1000 + sum(array.nbytes for array in (model or {}).values())
        return model
