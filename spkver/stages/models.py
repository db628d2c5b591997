"""Training a subsystem, enrolling the speakers and representing the tests."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import count
from pathlib import Path

from spkver import system
from spkver.plugin import Arrays, Subsystem
from spkver.plugin.blame import working_on
from spkver.runner.experiment import Experiment
from spkver.runner.task import Task
from spkver.runner.training import TrainingSet
from spkver.stages.cuts import Cut, read_cuts
from spkver.storage import load_arrays, save_arrays


def state_path(name: str) -> str:
    return f"models/{name}/state.safetensors"


def modelling_tasks(exp: Experiment, name: str) -> Iterator[Task]:
    """The tasks that fill `models/<name>`. Its stores open with `open_store`."""
    subsystem = exp.system.subsystems[name]
    inputs = ["data"] if subsystem.evidence == "cepstral" else ["data", "tracks"]
    yield Task(
        f"train {name}",
        partial(_train, exp, name),
        reads=[f"{folder}/train" for folder in inputs],
        options={"seed": exp.general.seed},
        plugins=[subsystem],
        writes=[state_path(name)],
    )
    for split in exp.splits():
        for verb, side, work in (("enrol", "enroll", _enrol), ("represent", "test", _represent)):
            yield Task(
                f"{verb} {name} {split}",
                partial(work, exp, name, f"{split}/{side}"),
                reads=[state_path(name)],
                reads_by_shard=[f"{folder}/{split}/{side}" for folder in inputs],
                plugins=[subsystem],
                writes=[f"models/{name}/{split}/{side}"],
            )


def trained(exp: Experiment, name: str) -> Subsystem:
    """The subsystem with its saved state, as `verify` would have it."""
    subsystem = exp.system.fresh(name)
    with working_on(subsystem.author, "its saved state"):
        subsystem.load(load_arrays(exp.path / state_path(name)))
    return subsystem


def _cuts(exp: Experiment, subsystem: Subsystem, data: str) -> dict[str, Cut]:
    return read_cuts(exp, data, tracks=subsystem.evidence != "cepstral")


def _train(exp: Experiment, name: str, out: Path) -> None:
    subsystem = exp.system.fresh(name)
    cuts = list(_cuts(exp, subsystem, "train").values())
    with working_on(subsystem.author, "the training data"):
        subsystem.train(TrainingSet(exp, subsystem.author, cuts, out / "scratch", count()))
        save_arrays(out / state_path(name), subsystem.save())


def _enrol(exp: Experiment, name: str, data: str, out: Path) -> None:
    subsystem = trained(exp, name)
    models = defaultdict(list)
    for cut in _cuts(exp, subsystem, data).values():
        models[cut.utterance.speaker].append(cut)
    seconds = [sum(cut.utterance.seconds for cut in cuts) for cuts in models.values()]

    def enrol(cuts: list[Cut]) -> Arrays | None:
        return system.enrol(subsystem, [cut.recording() for cut in cuts])

    folder = out / "models" / name / data
    exp.fill(folder, enrol, models, seconds, lambda cuts: [cut.key() for cut in cuts])


def _represent(exp: Experiment, name: str, data: str, out: Path) -> None:
    subsystem = trained(exp, name)
    cuts = _cuts(exp, subsystem, data)
    seconds = [cut.utterance.seconds for cut in cuts.values()]

    def represent(cut: Cut) -> Arrays | None:
        return system.represent(subsystem, cut.recording())

    exp.fill(out / "models" / name / data, represent, cuts, seconds, Cut.key)
