"""Find the speech in every utterance, and track its pitch with `pitch.tracker`.

First it adds trials for the calibration: labelled ones again, shortened and through other channels.
Reads `data/`; uses `fusion.hours` and `seed`; writes `data/calibration/`, `hearing/`, `tracks/`.
"""

from collections.abc import Iterator

from spkver import Experiment, Task
from spkver.stages.calibration_trials import make_calibration_trials
from spkver.stages.listening import listen


def plan(exp: Experiment) -> Iterator[Task]:
    hours = exp.options["fusion"].hours if "fusion" in exp.options else 0
    yield make_calibration_trials(exp, hours)
    yield listen(exp, exp.system.tracker)
