"""Turn LibriSpeech into a telephone evaluation with the protocol of NIST's of 1996.

Reads `--corpus`, or downloads; uses the `librispeech` options and `seed`; writes `rendered/` and
`data/`.
"""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from pydantic import Field

from spkver import Experiment, Names, Options, Task
from spkver.stages.checking import checking_task


class LibriSpeech(Options):
    test_seconds: float = Field(10, ge=0.5, le=600, description="NIST used 3, 10 and 30.")
    enroll_seconds: float = Field(120, ge=1, le=3600)
    train_seconds: float = Field(20, ge=1, le=600, description="The length of a training cut.")
    train_hours: float = Field(20, gt=0, description="About the most to train on.")
    subsets: Names = Field([], description="By default all of a copy's, or four small ones.")
    mirror: str = "https://www.openslr.org/resources"
    cache: Path | None = Field(None, description="Where downloads are kept.")


OPTIONS = {"librispeech": LibriSpeech}


def plan(exp: Experiment) -> Iterator[Task]:
    options = dict(exp.options["librispeech"], corpus=exp.corpus, seed=exp.general.seed)
    del options["mirror"]  # Every mirror has the same files.
    yield Task("render", partial(render, exp), options=options, writes=["rendered"], shared=True)
    yield checking_task(exp, "rendered")


def render(exp: Experiment, out: Path) -> list[Path]:
    from spkver.data.problems import Problems
    from spkver.stages.telephone import Lengths, render_corpus

    from .chapters import find_subsets, read_books, read_sessions
    from .download import SMALL_SUBSETS, fetch

    options, seed, problems = exp.options["librispeech"], exp.general.seed, Problems()
    if exp.corpus:
        subsets = find_subsets(exp.corpus, options.subsets)
    else:
        subsets = fetch(sorted(options.subsets) or SMALL_SUBSETS, options.mirror, options.cache)
    splits, watched = read_sessions(subsets, 3600 * options.train_hours, seed, problems)
    books = read_books(subsets, problems)
    problems.raise_any()
    lengths = Lengths(options.enroll_seconds, options.test_seconds, options.train_seconds)
    render_corpus(out / "rendered", splits, lengths, seed, exp.executor)
    (out / "rendered" / "books.json").write_text(json.dumps(books, sort_keys=True))
    return watched + ([subsets[0].parent] if exp.corpus else [])
