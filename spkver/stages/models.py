"""Training subsystems, enrolling the speakers and representing the tests."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from spkver.plugin import Arrays, Subsystem
from spkver.runner.code import code_digest
from spkver.runner.filling import Table
from spkver.runner.fingerprint import digest
from spkver.runner.shards import Stored
from spkver.runner.staleness import plugin_fingerprint
from spkver.runner.task import Task
from spkver.stages.experiment import Experiment
from spkver.stages.listening import HEARING, TRACKS, audio_key, read_cuts
from spkver.stages.workers import TrainingWorkers
from spkver.storage import load_arrays, save_arrays
from spkver.system import steps, training
from spkver.system.cuts import Cut


def train(exp: Experiment, name: str) -> Task:
    """Train a subsystem on `train`, and write `models/<name>/state.safetensors`."""
    return Task(
        f"train {name}",
        partial(_train, exp, name),
        reads=_inputs(exp, [name], "train"),
        options={"seed": exp.general.seed},
        plugins=[exp.system.subsystems[name]],
        step="train",
        writes=[state_path(name)],
        shared=True,
    )


def enrol(exp: Experiment, names: Sequence[str]) -> Task:
    """Make each of these subsystems' models, in `models/<name>/<split>/enroll`."""
    return _describing_task(exp, "enrol the speakers", names, "enroll", _enrol)


def represent(exp: Experiment, names: Sequence[str]) -> Task:
    """Do each of these subsystems' work on the tests, in `models/<name>/<split>/test`.

    Unlabelled audio is treated like tests, in `models/<name>/unlabelled`.
    """
    return _describing_task(exp, "represent the tests", names, "test", _represent)


def state_path(name: str) -> str:
    return f"models/{name}/state.safetensors"


class Trained:
    """An experiment's trained subsystems. A worker loads each one's state when it is needed."""

    def __init__(
        self, exp: Experiment, names: Iterable[str], adaptation: Arrays | None = None
    ) -> None:
        """An `adaptation` suits only one subsystem."""
        self._root, self._adaptation = exp.path, adaptation
        self._untrained = {name: exp.system.fresh(name) for name in names}
        self._loaded: dict[str, Subsystem] = {}

    def __getitem__(self, name: str) -> Subsystem:
        if name not in self._loaded:
            state = load_arrays(self._root / state_path(name))
            self._loaded[name] = steps.load(self._untrained[name], state, self._adaptation)
        return self._loaded[name]


def by_model(cuts: Iterable[Cut]) -> dict[str, list[Cut]]:
    """An enrolment directory's cuts, by the id of the model that they belong to."""
    models = defaultdict(list)
    for cut in cuts:
        models[cut.speaker].append(cut)
    return dict(models)


def _uses_pitch(exp: Experiment, names: Iterable[str]) -> bool:
    return any(exp.system.subsystems[name].evidence != "cepstral" for name in names)


def _inputs(exp: Experiment, names: Sequence[str], data: str) -> list[str]:
    folders = ["data", HEARING, TRACKS] if _uses_pitch(exp, names) else ["data", HEARING]
    return [f"{folder}/{data}" for folder in folders]


def _train(exp: Experiment, name: str, out: Path) -> None:
    cuts = list(read_cuts(exp, "train", tracks=_uses_pitch(exp, [name])).values())
    workers = TrainingWorkers(exp, out / "scratch")
    corpus = training.Corpus(cuts, workers, exp.general.seed, rendered=exp.shared_by_tasks)
    save_arrays(out / state_path(name), training.train(exp.system.fresh(name), corpus))


def _describing_task(
    exp: Experiment, title: str, names: Sequence[str], side: str, describe: Callable[..., Any]
) -> Task:
    """Each recording is decoded once, for those subsystems whose result is not in the store."""
    sets = [f"{split}/{side}" for split in exp.all_splits()]
    if side == "test":
        sets += exp.unlabelled()

    def describe_all(out: Path) -> None:
        tables = [_table(exp, names, data, out) for data in sets]
        exp.filler.fill(partial(describe, Trained(exp, names)), tables, title.capitalize())

    inputs = [path for data in sets for path in _inputs(exp, names, data)]
    return Task(
        title,
        describe_all,
        reads=[*map(state_path, names), *inputs],
        plugins=[exp.system.subsystems[name] for name in names],
        step="represent",
        writes=[f"models/{name}/{data}" for name in names for data in sets],
        shared=True,
    )


def _table(exp: Experiment, names: Sequence[str], data: str, out: Path) -> Table:
    """An item is a model's cuts, or a test's one cut."""
    cuts = read_cuts(exp, data, tracks=_uses_pitch(exp, names))
    is_test = not data.endswith("/enroll")
    items = {key: [cut] for key, cut in cuts.items()} if is_test else by_model(cuts.values())
    methods = {name: _method(exp, name) for name in names}
    with_track = {name for name in names if _uses_pitch(exp, [name])}

    def key(name: str, own: list[Cut]) -> Any:
        found = [[cut.hearing, cut.track] if name in with_track else [cut.hearing] for cut in own]
        records = [record.key for pair in found for record in pair if isinstance(record, Stored)]
        return methods[name], is_test, [(cut.name, audio_key(exp, cut)) for cut in own], records

    return Table(
        items=items,
        sizes=[sum(cut.seconds for cut in own) for own in items.values()],
        folders={name: out / "models" / name / data for name in names},
        key=key,
    )


def _method(exp: Experiment, name: str) -> str:
    """All but the recordings that a subsystem's models and tests depend on."""
    plugin = plugin_fingerprint([exp.system.subsystems[name]], "represent", exp.registry)
    state = list(exp.ledger.contents(state_path(name)).values())
    return digest([code_digest([Path(__file__)]), plugin, state])


def _enrol(trained: Trained, cuts: list[Cut], names: list[str]) -> list[Arrays | None]:
    recordings = [cut.heard() for cut in cuts]
    return [steps.enrol(trained[name], recordings) for name in names]


def _represent(trained: Trained, cuts: list[Cut], names: list[str]) -> list[Arrays | None]:
    (recording,) = (cut.heard() for cut in cuts)
    return [steps.represent(trained[name], recording) for name in names]
