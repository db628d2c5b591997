"""Train each of the `subsystems` that use the spectrum, enrol the speakers, represent the tests.

Reads `data/` and `hearing/`, and `tracks/` only for a subsystem that also uses pitch; writes
`models/<name>/`.
"""

from collections.abc import Iterator

from spkver import Experiment, Task
from spkver.stages.models import enrol, represent, train


def plan(exp: Experiment) -> Iterator[Task]:
    if subsystems := exp.system.members("cepstral") + exp.system.members("joint"):
        for subsystem in subsystems:
            yield train(exp, subsystem)
        yield enrol(exp, subsystems)
        yield represent(exp, subsystems)
