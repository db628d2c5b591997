"""Run each tracker on each mixture twice: with the overlaps given, and left to find them.

Reads `mixtures/` and `models/`; writes `tracks/<tracker>/{given,found}/{close,separated}/*.tsv`.
"""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from spkver import Experiment, Task, Tracker

from .common import KINDS, load_reference, make_tracker, mixtures, trackers


def plan(exp: Experiment) -> Iterator[Task]:
    for name, tracker in trackers(exp).items():
        reads = [*(f"mixtures/{kind}" for kind in KINDS), f"models/{name}.json"]
        work = partial(track_all, exp, name)
        yield Task(name, work, reads=reads, plugins=[tracker], writes=[f"tracks/{name}"])


def track_all(exp: Experiment, name: str, out: Path) -> None:
    model = exp.path / "models" / f"{name}.json"
    tracker = make_tracker(exp, name, **(json.loads(model.read_bytes()) if model.exists() else {}))
    files = [file for kind in KINDS for file in mixtures(exp, kind)]
    for _ in exp.executor.map(partial(track, tracker, out / "tracks" / name), files, name):
        pass


def track(tracker: Tracker, folder: Path, file: Path) -> None:
    from spkver.pitch.frames import FRAME_RATE
    from spkver.pitch.metrics import find_overlaps
    from spkver.stages.pitch_formats import format_table
    from spkver.storage import atomic
    from spkver.system.audio import open_recording

    table = Path(file.parent.name, f"{file.stem}.tsv")
    if (folder / "given" / table).exists():  # from an interrupted run; it is written last
        return
    recording = open_recording(file)
    audio = recording.audio(tracker.rate)
    overlaps = find_overlaps(load_reference(file)[:, 1:]) / FRAME_RATE
    found = recording.tracked_by(tracker)
    given = tracker.track_overlaps(audio, tracker.rate, overlaps) if len(overlaps) else found
    for mode, result in (("found", found), ("given", given)):
        with atomic(folder / mode / table) as temporary:
            temporary.write_text(format_table(result), encoding="ascii")
