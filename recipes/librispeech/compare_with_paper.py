"""Break out the target trials from different books and, for 30 s tests, redo the paper's results.

The paper is Sönmez, Heck, Weintraub and Shriberg, "A lognormal tied mixture model of pitch for
prosody based speaker recognition", Eurospeech 1997. Reads `scores/` and `tracks/`; writes `paper/`.
"""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from spkver import Experiment, Task
from spkver.system.configured import FUSIONS

if TYPE_CHECKING:
    import polars as pl

PAPER_TEST_SECONDS = 30


def plan(exp: Experiment) -> Iterator[Task]:
    reads = ["data/eval", "rendered/books.json", "scores/eval", "tracks/eval"]
    plugins = list(exp.system.subsystems.values())
    options = exp.system.sections
    task = partial(compare, exp)
    yield Task("compare", task, reads=reads, plugins=plugins, options=options, writes=["paper"])


def compare(exp: Experiment, out: Path) -> None:
    from spkver.stages.report.splits import load_split

    from .paper import draw_figure_5, table_1

    (out / "paper").mkdir(exist_ok=True)
    names = [name for name in FUSIONS if exp.system.members(name)]
    trials = load_split(exp.path, "eval", names)
    books = json.loads((exp.path / "rendered/books.json").read_bytes())
    parts = [by_book(trials, names, books)]
    men = trials.filter(sex="m")
    if exp.options["librispeech"].test_seconds != PAPER_TEST_SECONDS:
        parts.append(
            "For the paper's Table 1 and Figure 5: --system paper --set librispeech.test_seconds=30"
        )
    else:
        parts.append(table_1(men, names, list(exp.system.subsystems)))
        if exp.system.tracker and draw_figure_5(exp, men, out / "paper"):
            parts.append("Figure 5, LTM against the Gaussian model, is paper/figure5.png.")
    text = "\n\n".join(parts) + "\n"
    (out / "paper" / "results.txt").write_text(text, encoding="utf-8")
    print(f"\n{text}", end="", flush=True)


def by_book(trials: "pl.DataFrame", names: list[str], books: dict[str, str]) -> str:
    """Chapters of one book were often recorded alike, which makes their target trials easier."""
    import polars as pl

    from spkver.evaluation.metrics import evaluate
    from spkver.evaluation.tables import aligned, number
    from spkver.stages.report.splits import by_condition

    if not books:
        return "This copy of LibriSpeech has no CHAPTERS.TXT, so there are no results by book."
    # Ids start with <speaker>-<chapter>. A chapter that the table lacks counts in neither row.
    model, test = (
        pl.col(side).str.split("-").list.get(1).replace_strict(books, default=None)
        for side in ("model", "test")
    )
    rows = [["condition", "targets from", "targets", *names]]
    for condition, part in by_condition(trials).items():
        for title, chosen in (("the same book", model == test), ("another book", model != test)):
            kept = part.filter(chosen | ~pl.col("target"))
            eers = (evaluate(kept[f"score:{name}"], kept["target"]).eer for name in names)
            cells = [f"{kept['target'].sum():,}", *(number("eer", eer) for eer in eers)]
            rows.append([condition, title, *cells])
    return f"EER % on eval by book, against all nontargets\n{aligned(rows, left=2)}"
