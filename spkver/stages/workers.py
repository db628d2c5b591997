"""An experiment's workers, as training sees them."""

import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

from spkver.plugin import Arrays
from spkver.plugin.training import Stored
from spkver.runner.filling import Filler
from spkver.stages.experiment import Experiment
from spkver.system.local import ThisProcess

Item = TypeVar("Item")
Result = TypeVar("Result")


class TrainingWorkers:
    """Results are kept in `folder`, where a run that was interrupted finds them again."""

    def __init__(self, exp: Experiment, folder: Path) -> None:
        self._exp, self._folder, self._calls = exp, folder, count()

    def __reduce__(self) -> Any:
        """A plugin's function may refer to its training set, which then travels to a worker."""
        return ThisProcess, ()

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        return self._exp.executor.map(function, items)

    def keep(
        self,
        function: Callable[[Item], Arrays | None],
        items: Mapping[str, Item],
        seconds: Sequence[float],
        shared: bool = False,
    ) -> list[Stored]:
        """What is `shared` between subsystems lasts until the run ends."""
        exp = self._exp
        if shared:
            folder, label = exp.scratch / uuid.uuid4().hex, "Making training copies"
        else:
            folder, label = self._folder / str(next(self._calls)), "Training"
        filler = Filler(exp.executor, folder / "unfinished", exp.general.shard_seconds)
        stored = filler.fill_one(folder / "done", function, items, seconds, lambda _: None, label)
        return list(stored.values())
