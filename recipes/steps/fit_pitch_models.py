"""Train each model in `pitch.model`, and fit it to every enrolled speaker and every test.

Reads `data/` and `tracks/`; writes `models/<name>/`.
"""

from collections.abc import Iterator

from spkver import Experiment, Task
from spkver.stages.models import modelling_tasks


def plan(exp: Experiment) -> Iterator[Task]:
    for name in exp.system.members("pitch"):
        yield from modelling_tasks(exp, name)
