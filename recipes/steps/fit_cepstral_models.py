"""Train each of the `subsystems` that use the spectrum, enrol the speakers, represent the tests.

Reads `data/`, and `tracks/` only for a subsystem that also uses pitch; writes `models/<name>/`.
"""

from collections.abc import Iterator

from spkver import Experiment, Task
from spkver.stages.models import modelling_tasks


def plan(exp: Experiment) -> Iterator[Task]:
    for name in exp.system.members("cepstral") + exp.system.members("joint"):
        yield from modelling_tasks(exp, name)
