"""A real `TrainingSet` of synthetic speakers, worked on in this process."""

from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import contextmanager
from itertools import count, product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import soundfile

from spkver.data.datadir import Utterance
from spkver.data.source import Source
from spkver.plugin import Arrays, Plugin
from spkver.runner.config import General
from spkver.runner.executor import Executor
from spkver.runner.experiment import Experiment
from spkver.runner.training import TrainingSet
from spkver.stages.cuts import Cut
from spkver.testing.signals import babble

RATE = 16000
SPEAKERS, TAKES, SECONDS = range(100, 112), range(4), 4


class _ThisProcess(Executor):
    lost, window = BrokenExecutor, 1

    def submit(self, *call: Any) -> Any:
        future: Future[Any] = Future()
        future.set_result(call[0](*call[1:]))
        return future

    def result(self, future: Any) -> Any:
        return future.result()

    def recover(self) -> None:
        """There is no worker to lose."""

    def close(self) -> None:
        """There is no worker to stop."""


class _Bench(Experiment):
    """As much of an experiment as training uses."""

    def __init__(self, path: Path) -> None:
        self.path, self.method, self.executor = path, "", _ThisProcess(path)
        self.general = General.model_validate({"subsystems": "checked"})


def true_track(f0: np.ndarray) -> Arrays:
    """The arguments of a `PitchTrack`, from the F0 of each sample."""
    centres = np.arange(RATE // 200, len(f0), RATE // 100)
    return {"times": centres / RATE, "f0": f0[centres]}


@contextmanager
def training_set(plugin: Plugin) -> Iterator[TrainingSet]:
    with TemporaryDirectory() as folder:
        bench, utterances, tracks = _Bench(Path(folder)), [], {}
        for speaker, take in product(SPEAKERS, TAKES):
            name, (audio, f0) = f"{speaker}-{take}", babble(speaker, take, SECONDS, RATE)
            soundfile.write(file := bench.path / f"{name}.wav", audio, RATE)
            utterances.append(Utterance(name, str(speaker), Source(file), SECONDS))
            tracks[name] = true_track(f0)
        stored = bench.fill(bench.path / "tracks", dict, tracks, [SECONDS] * len(tracks))
        cuts = [Cut(utterance, stored[utterance.id]) for utterance in utterances]
        yield TrainingSet(bench, plugin, cuts, bench.path / "scratch", count())
