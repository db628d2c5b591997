"""Score every trial with every subsystem, adapted to `data/unlabelled` if there is any.

Reads the trial lists and `models/`; writes each subsystem's file in `scores/`, and `raw/`.
"""

from collections.abc import Iterator

from spkver import Experiment, Task
from spkver.stages.scores import score


def plan(exp: Experiment) -> Iterator[Task]:
    for subsystem in exp.system.subsystems:
        yield score(exp, subsystem)
