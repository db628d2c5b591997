"""List a little clean, wideband speech from LibriSpeech as train, dev and eval.

The later stages pass it through simulated rooms, noises, codecs and telephones themselves.
Reads `--corpus`, or downloads; uses the `librispeech` options and `seed`; writes `data/`.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from pydantic import Field

from spkver import Experiment, Names, Options, Task

DOWNLOADED = ["dev-clean", "train-clean-5"]


class LibriSpeech(Options):
    train_readers: int = Field(100, ge=2, description="The most readers that train the system.")
    train_seconds: float = Field(90, ge=5, description="About the most from each of them.")
    dev_readers: int = Field(40, ge=4, description="The most readers that calibrate it.")
    eval_readers: int = Field(12, ge=4, description="The most readers that it is tested on.")
    subsets: Names = Field([], description="By default all of a copy's, or two small ones.")
    mirror: str = "https://www.openslr.org/resources"
    cache: Path | None = Field(None, description="Where downloads are kept.")


OPTIONS = {"librispeech": LibriSpeech}


def plan(exp: Experiment) -> Iterator[Task]:
    options = dict(exp.options["librispeech"], corpus=exp.corpus, seed=exp.general.seed)
    del options["mirror"]  # Every mirror has the same files.
    yield Task("list", partial(prepare, exp), options=options, writes=["data"])


def prepare(exp: Experiment, out: Path) -> list[Path]:
    import numpy as np
    from spkver_recipes.librispeech.chapters import find_subsets
    from spkver_recipes.librispeech.download import fetch

    from spkver.data.corpus import write_corpus
    from spkver.data.problems import Problems

    from .readers import deal, find_readers
    from .splits import list_training, list_trials

    options, problems = exp.options["librispeech"], Problems()
    if exp.corpus:
        subsets = find_subsets(exp.corpus, options.subsets)
    else:
        subsets = fetch(sorted(options.subsets) or DOWNLOADED, options.mirror, options.cache)
    rng = np.random.default_rng(exp.general.seed)
    readers = find_readers(subsets)
    dealt = deal(readers, options.train_readers, options.dev_readers, options.eval_readers, rng)
    train = list_training(dealt["train"], options.train_seconds, problems)
    splits = {name: list_trials(dealt[name], rng, problems) for name in ("dev", "eval")}
    audio = write_corpus(out / "data", train, splits, problems)
    return [*subsets, *(subset.parent / "SPEAKERS.TXT" for subset in subsets), *audio]
