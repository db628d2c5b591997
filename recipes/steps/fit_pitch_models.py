"""Train each model in `pitch.model`, and fit it to every enrolled speaker and every test.

Reads `data/`, `hearing/` and `tracks/`; writes `models/<name>/`.
"""

from collections.abc import Iterator

from spkver import Experiment, Task
from spkver.stages.models import enrol, represent, train


def plan(exp: Experiment) -> Iterator[Task]:
    if models := exp.system.members("pitch"):
        for model in models:
            yield train(exp, model)
        yield enrol(exp, models)
        yield represent(exp, models)
