"""The training speakers, as a plugin sees them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from spkver.blame import working_on
from spkver.plugin import Arrays, Plugin
from spkver.recording import Recording
from spkver.runner.shards import Stored

if TYPE_CHECKING:
    from spkver.runner.experiment import Experiment
    from spkver.stages.cuts import Cut

Item = TypeVar("Item")
Result = TypeVar("Result")
SHORTEST_CROP = 20


@dataclass(frozen=True)
class TrainingSet:
    """Work on it runs in parallel, locally or on a cluster, and is streamed from disk."""

    _exp: Experiment
    _plugin: Plugin
    _cuts: list[Cut]
    _folder: Path
    _calls: count[int]

    @property
    def speakers(self) -> list[str]:
        """The speaker of each recording."""
        return [cut.utterance.speaker for cut in self._cuts]

    @property
    def seconds(self) -> float:
        return sum(cut.utterance.seconds for cut in self._cuts)

    @property
    def seed(self) -> int:
        return self._exp.general.seed

    def sample(self, seconds: float, each: int = 1) -> TrainingSet:
        """At most about `seconds` of recordings, drawn `each` at a time from every speaker.

        Long recordings are cropped first, as more speakers teach more than more of a few.
        """
        if self.seconds <= seconds:
            return self
        cuts = [cut.cropped(max(SHORTEST_CROP, seconds / len(self._cuts))) for cut in self._cuts]
        rng = np.random.default_rng(self.seed)
        speakers, taken = self.speakers, Counter[str]()
        place = dict(zip(sorted(set(speakers)), rng.permutation(len(set(speakers))), strict=True))
        turns = {}
        for index in rng.permutation(len(speakers)):
            turns[index] = taken[speakers[index]] // each, place[speakers[index]]
            taken[speakers[index]] += 1
        order = sorted(turns, key=turns.__getitem__)
        total = np.cumsum([cuts[index].utterance.seconds for index in order])
        chosen = sorted(order[: np.searchsorted(total, seconds) + 1])
        return replace(self, _cuts=[cuts[index] for index in chosen])

    def compute(self, function: Callable[[Recording], Arrays | None]) -> list[Stored]:
        """`function` of each recording, kept on disk until training ends. `.load()` reads one."""
        cuts = {cut.utterance.id: cut for cut in self._cuts}
        seconds = [cut.utterance.seconds for cut in self._cuts]
        folder = self._folder / f"{self._plugin.name}-{next(self._calls)}"
        stored = self._exp.fill(folder, partial(_compute, self._plugin, function), cuts, seconds)
        return list(stored.values())

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        """`function` of each item, in order: for EM statistics, say."""
        return self._exp.executor.map(partial(_apply, self._plugin, function), items)


def _compute(
    plugin: Plugin, function: Callable[[Recording], Arrays | None], cut: Cut
) -> Arrays | None:
    with working_on(plugin, f"utterance '{cut.utterance.id}'"):
        return function(cut.recording())


def _apply(plugin: Plugin, function: Callable[[Item], Result], item: Item) -> Result:
    with working_on(plugin, "the training data"):
        return function(item)
