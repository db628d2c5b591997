"""Track the pitch of every utterance with `pitch.tracker`."""

from collections.abc import Iterator
from functools import partial

from spkver import Experiment, Task
from spkver.stages.cuts import write_tracks


def plan(exp: Experiment) -> Iterator[Task]:
    if tracker := exp.system.tracker:
        for name in exp.sets():
            yield Task(
                f"track {name}",
                partial(write_tracks, exp, tracker, name),
                reads_by_shard=[f"data/{name}"],
                plugins=[tracker],
                writes=[f"tracks/{name}"],
            )
