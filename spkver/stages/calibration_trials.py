"""The split that only the calibration learns from, as a task."""

from functools import partial
from pathlib import Path

from spkver.data.datadir import write_data_dir
from spkver.runner.fingerprint import checksum
from spkver.runner.task import Task
from spkver.stages.checking import make_movable
from spkver.stages.experiment import CALIBRATION, SIDES, Experiment

FOLDER = f"data/{CALIBRATION}"


def make_calibration_trials(exp: Experiment, hours: float) -> Task:
    """Write `data/calibration`, with about `hours` of audio. Without labels it has no trials."""
    teacher = exp.teaching_split() if hours else ""
    return Task(
        "make calibration trials",
        partial(_make, exp, teacher, hours),
        reads=[f"data/{teacher}"] if teacher else [],
        options={"fusion.hours": hours, "seed": exp.general.seed},
        writes=[FOLDER],
        shared=True,
    )


def _make(exp: Experiment, teacher: str, hours: float, out: Path) -> None:
    from spkver.data.datadir import read_data_dir
    from spkver.data.trials import read_trials
    from spkver.stages.scenes import write_scenes

    folder, made = out / FOLDER, False
    if teacher:
        enroll, test = (exp.utterances(f"{teacher}/{side}") for side in SIDES)
        trials = read_trials(exp.path / "data" / teacher / "trials")
        render = partial(exp.executor.map, label="Making calibration trials")
        made = write_scenes(folder, enroll, test, trials, 3600 * hours, exp.general.seed, render)
    for side in SIDES:
        write_data_dir(folder / side, read_data_dir(folder / side) if made else [])
    audio = {file.relative_to(out).as_posix(): checksum(file) for file in folder.glob("audio/*")}
    for side in SIDES:
        make_movable(folder / side, out, out, audio)
    (folder / "trials").touch()
