"""The `TrainingSet` that plugins are given, on any workers."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Protocol, Self, TypeVar

import numpy as np

from spkver.plugin.blame import Named, working_on
from spkver.plugin.interfaces import Subsystem
from spkver.plugin.recording import WIDEBAND_HERTZ, Recording
from spkver.plugin.training import Augmentation, Stored, TrainingSet
from spkver.storage import Arrays
from spkver.system.copies import Copier, Copy, plan_copies
from spkver.system.cuts import Cut

Item = TypeVar("Item")
Result = TypeVar("Result")
SHORTEST_CROP = 20
BYSTANDERS = 24


class Workers(Protocol):
    """Whatever runs work in parallel: this process, local ones or a cluster."""

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        """`function` of each item, in order."""

    def keep(
        self,
        function: Callable[[Item], Arrays | None],
        items: Mapping[str, Item],
        seconds: Sequence[float],
        shared: bool = False,
    ) -> list[Stored]:
        """Like `map`, with the results on disk. `seconds` is each item's amount of audio.

        They must last until this subsystem is trained or, if `shared`, until all of them are.
        Neighbouring items should go to one worker.
        """


@dataclass(frozen=True)
class Corpus(TrainingSet):
    items: Sequence[Cut | Copy]
    workers: Workers
    seed: int = 0
    plugin: Named | None = None
    """The one that error messages name."""
    rendered: dict[Any, list[Stored]] = field(default_factory=dict)
    """The audio of the copies made so far. Give every subsystem's corpus the same dictionary."""

    @property
    def speakers(self) -> list[str]:
        return [item.speaker for item in self.items]

    @property
    def overlapped(self) -> list[bool]:
        return [isinstance(item, Copy) and item.overlapped for item in self.items]

    @property
    def seconds(self) -> float:
        return sum(item.seconds for item in self.items)

    def sample(self, seconds: float, each: int = 1) -> Self:
        if self.seconds <= seconds:
            return self
        longest = max(SHORTEST_CROP, seconds / len(self.items))
        items = [item.cropped(longest) if isinstance(item, Cut) else item for item in self.items]
        order = _in_turns(self.speakers, each, np.random.default_rng(self.seed))
        total = np.cumsum([items[index].seconds for index in order])
        chosen = sorted(order[: np.searchsorted(total, seconds) + 1])
        return replace(self, items=[items[index] for index in chosen])

    def wideband(self) -> Self:
        return replace(self, items=[i for i in self.items if _bandwidth(i) > WIDEBAND_HERTZ])

    def copies(self, augmentation: Augmentation | None = None) -> Self:
        values = augmentation or Augmentation()
        how = Augmentation(**values.model_dump(include=set(Augmentation.model_fields)))
        originals = self.sample(Copier.seconds_wanted(how), each=4).items
        cuts = [item for item in originals if isinstance(item, Cut)]
        plans = plan_copies(cuts, how, self.seed)
        key = how, self.seed, tuple((cut.name, cut.excerpt) for cut in cuts)
        if key not in self.rendered:
            few = self.sample(BYSTANDERS * self.seconds / len(self.items)).items[:BYSTANDERS]
            copier = Copier.of([item.recording() for item in few], self.seed)
            named = {plan.name: plan for plan in plans}
            seconds = [plan.seconds for plan in plans]
            self.rendered[key] = self.workers.keep(copier, named, seconds, shared=True)
        audio = self.rendered[key]
        return replace(self, items=[replace(p, audio=a) for p, a in zip(plans, audio, strict=True)])

    def compute(self, function: Callable[[Recording], Arrays | None]) -> list[Stored]:
        named = {item.name: item for item in self.items}
        seconds = [item.seconds for item in self.items]
        return self.workers.keep(partial(_compute, self.plugin, function), named, seconds)

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        return self.workers.map(partial(_apply, self.plugin, function), items)

    def keep(self, function: Callable[[Item], Arrays], items: Sequence[Item]) -> list[Stored]:
        named = {str(number): item for number, item in enumerate(items)}
        apart = [math.inf] * len(items)  # So that each is a job of its own.
        return self.workers.keep(partial(_apply, self.plugin, function), named, apart)


def train(subsystem: Subsystem, corpus: Corpus) -> Arrays:
    """Train an untrained subsystem, and return its state."""
    with working_on(subsystem.author, "the training data"):
        subsystem.train(replace(corpus, plugin=subsystem.author))
        return subsystem.save()


def _in_turns(speakers: list[str], each: int, rng: np.random.Generator) -> list[int]:
    """The recordings in an order that takes `each` of every speaker before more of any."""
    names = sorted(set(speakers))
    place = dict(zip(names, rng.permutation(len(names)), strict=True))
    taken, turns = Counter[str](), {}
    for index in rng.permutation(len(speakers)).tolist():
        speaker = speakers[index]
        turns[index] = taken[speaker] // each, place[speaker]
        taken[speaker] += 1
    return sorted(turns, key=turns.__getitem__)


def _bandwidth(item: Cut | Copy) -> float:
    return item.bandwidth if isinstance(item, Copy) else item.heard().cleaned.bandwidth


def _compute(
    plugin: Named | None, function: Callable[[Recording], Arrays | None], item: Cut | Copy
) -> Arrays | None:
    with working_on(plugin, f"utterance '{item.name}'"):
        return function(item.recording())


def _apply(plugin: Named | None, function: Callable[[Item], Result], item: Item) -> Result:
    with working_on(plugin, "the training data"):
        return function(item)
