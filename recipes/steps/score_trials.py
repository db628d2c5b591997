"""Score every trial with every subsystem."""

from collections.abc import Iterator
from functools import partial

from spkver import Experiment, Task
from spkver.stages.models import state_path
from spkver.stages.scores import score_trials


def plan(exp: Experiment) -> Iterator[Task]:
    for name, subsystem in exp.system.subsystems.items():
        for split in exp.splits():
            yield Task(
                f"score {name} {split}",
                partial(score_trials, exp, name, split),
                reads=[f"data/{split}/trials", state_path(name), f"models/{name}/{split}"],
                plugins=[subsystem],
                writes=[f"scores/{split}/{name}.txt", f"raw/{split}/{name}"],
            )
