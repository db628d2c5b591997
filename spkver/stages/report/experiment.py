"""An experiment's report: `results.txt`, `metrics.json`, `det.png`, `det.pdf` and `index.html`."""

import base64
import json
import operator
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import jinja2
import polars as pl

from spkver.evaluation.costs import Cost
from spkver.evaluation.measure import Results, to_json
from spkver.evaluation.tables import Rows
from spkver.runner.experiment import Experiment
from spkver.stages.report import summary
from spkver.stages.report.pitch_fits import pitch_fits
from spkver.stages.report.splits import (
    SEXES,
    by_condition,
    is_labelled,
    load_split,
    measure_split,
    score_names,
)
from spkver.stages.scores import read_abstentions
from spkver.system.configured import FUSIONS

MOST_PANELS = 9
WORST_TRIALS = 10


def write_report(exp: Experiment, cost: Cost, folder: Path) -> str:
    """Fill `folder`, and return the table of results."""
    fusions = [name for name in FUSIONS if exp.system.members(name)]
    trials = {s: load_split(exp.path, s, [*fusions, *exp.system.subsystems]) for s in exp.splits()}
    # As in `summary.headline`: eval if it has labels, and otherwise dev.
    lead = next((s for s in reversed(trials) if is_labelled(trials[s])), "eval")
    jobs = [_drawing(exp, trials[lead], lead, cost)]
    jobs += [partial(measure_split, trials[split], cost, split == lead) for split in trials]
    figures, *measured = exp.executor.map(operator.call, jobs)
    metrics: Results = {
        "recipe": exp.recipe.name,
        "description": " ".join(exp.recipe.description.split()),
        "cost": asdict(cost) | {"text": str(cost)},
        "fusion": {k: json.loads((exp.path / f"fusion/{k}.json").read_bytes()) for k in fusions},
    }
    for split, results in zip(trials, measured, strict=True):
        abstentions = {k: read_abstentions(exp.path, k, split) for k in exp.system.subsystems}
        metrics[split] = results | {"abstentions": abstentions}
    text = summary.as_text(metrics)
    files = {name: figures[name] for name in ("det.png", "det.pdf")} | {
        "results.txt": text.encode(),
        "metrics.json": to_json(metrics).encode(),
        "index.html": _page(exp, metrics, trials[lead], figures).encode(),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return text


def _drawing(exp: Experiment, trials: pl.DataFrame, split: str, cost: Cost) -> Callable[[], Any]:
    """The work of drawing, with plain arrays. Only the worker that does it imports matplotlib."""
    names = [name for name in score_names(trials) if name in FUSIONS]

    def arrays(part: pl.DataFrame) -> Any:
        if part["target"].n_unique() < 2:
            return None
        return {k: part[f"score:{k}"].to_numpy() for k in names}, part["target"].to_numpy()

    drawable = [(k, data) for k, part in by_condition(trials).items() if (data := arrays(part))]
    caption = f"{exp.recipe.name}, {split}: {' '.join(exp.recipe.description.split())[:150]}"
    arguments = arrays(trials), dict(drawable[:MOST_PANELS]), pitch_fits(exp), cost, caption

    def draw() -> dict[str, bytes]:
        from spkver.stages.report.figures import draw_figures

        return draw_figures(*arguments)

    return draw


def _worst(trials: pl.DataFrame, target: bool) -> Rows:
    names = [name for name in score_names(trials) if name in FUSIONS]
    chosen = trials.filter(target=target).top_k(WORST_TRIALS, by="score:fused", reverse=target)
    rows = [["model", "test", "condition", *names]]
    for row in chosen.sort("score:fused", descending=not target).iter_rows(named=True):
        scores = [f"{row[f'score:{name}']:.2f}" for name in names]
        rows.append([row["model"], row["test"], row["condition"], *scores])
    return rows


def _page(
    exp: Experiment, metrics: Results, trials: pl.DataFrame, figures: dict[str, bytes]
) -> str:
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    template = Path(__file__).with_name("report.html.jinja").read_text(encoding="utf-8")
    split, sentence = summary.headline(metrics)
    return environment.from_string(template).render(
        name=exp.path.name,
        metrics=metrics,
        split=split,
        sentence=sentence,
        summary=summary,
        sexes=SEXES,
        figures={name: base64.b64encode(content).decode() for name, content in figures.items()},
        worst={target: _worst(trials, target) for target in (True, False)},
        seconds={k: v for k, v in exp.stage_seconds().items() if v},
        config=(exp.path / "config.yaml").read_text(encoding="utf-8"),
    )
