"""Take eval from a VoxCeleb trial list, and train and dev from the speakers who are not in it.

Reads `--corpus`; uses the `voxceleb` options and `seed`; writes `data/`.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from pydantic import Field

from spkver import Experiment, Options, Task


class VoxCeleb(Options):
    trials: Path | None = Field(None, description="The eval list. By default, VoxCeleb1-O.")
    dev_speakers: int = Field(40, ge=0, description="Held out of training; at most a third.")
    utterances: int = Field(20, ge=2, description="The most for each train or dev speaker.")


OPTIONS = {"voxceleb": VoxCeleb}


def plan(exp: Experiment) -> Iterator[Task]:
    options = dict(exp.options["voxceleb"], corpus=exp.require_corpus(), seed=exp.general.seed)
    yield Task("check", partial(prepare, exp), options=options, writes=["data"])


def prepare(exp: Experiment, out: Path) -> list[Path]:
    import numpy as np

    from spkver.data.corpus import write_corpus
    from spkver.data.problems import Problems

    from .tree import VoxCelebTree, hold_out

    options, problems = exp.options["voxceleb"], Problems()
    tree = VoxCelebTree(exp.require_corpus(), problems)
    trial_list = tree.find_list(options.trials)
    evaluation = tree.read_split(trial_list)
    others = tree.other_speakers(evaluation, options.utterances)
    train, dev = hold_out(others, options.dev_speakers, np.random.default_rng(exp.general.seed))
    splits = ({"dev": dev} if dev else {}) | {"eval": evaluation}
    audio = write_corpus(out / "data", train, splits, problems, "by keeping only it in the file")
    return [trial_list, *tree.watched, *audio]
