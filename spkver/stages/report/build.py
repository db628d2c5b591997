"""A report's files, made from tables of scored trials and a few facts about their origin."""

import base64
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import jinja2
import polars as pl

from spkver.evaluation.costs import Cost
from spkver.evaluation.measure import Results, to_json
from spkver.evaluation.tables import Rows
from spkver.stages.report import summary, wording
from spkver.stages.report.splits import (
    SEXES,
    Systems,
    by_condition,
    groups,
    is_labelled,
    measure_groups,
    measure_split,
)

FILES = ("index.html", "metrics.json", "results.txt", "det.png", "det.pdf")
MOST_PANELS = 9
WORST_TRIALS = 10
Mapper = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]


@dataclass(frozen=True)
class Facts:
    """What a report says besides its results. Score files alone give little of it."""

    name: str
    description: str
    recipe: str = ""
    notes: Sequence[str] = ()
    training: Results | None = None
    fusion: Results = field(default_factory=dict)
    abstentions: Results = field(default_factory=dict)
    """By split and subsystem."""
    leaks: Results = field(default_factory=dict)
    """By split."""
    pitch_fits: Results = field(default_factory=dict)
    seconds: Mapping[str, float] = field(default_factory=dict)
    config: str = ""


def build_report(
    tables: Mapping[str, pl.DataFrame],
    systems: Systems,
    cost: Cost,
    facts: Facts,
    run: Mapper = map,
) -> dict[str, bytes]:
    """The content of each of `FILES`. `tables` has `eval` and perhaps `dev`.

    The slow work goes through `run`, which is like `map` and may use other processes.
    """
    lead = next((s for s in wording.SPLITS if s in tables and is_labelled(tables[s])), "eval")
    origin = f"{facts.recipe}, {lead}: " if facts.recipe else ""
    caption = f"{'TAINTED. ' * bool(facts.leaks.get(lead))}{origin}{facts.description[:150]}"
    jobs = [_drawing(tables[lead], systems, cost, facts.pitch_fits, caption)]
    jobs += [partial(measure_split, table, systems, cost) for table in tables.values()]
    jobs += [partial(measure_groups, tables[lead], systems, cost)]
    figures, *measured, grouped = run(operator.call, jobs)
    metrics: Results = {
        "recipe": facts.recipe,
        "description": facts.description,
        "cost": asdict(cost) | {"text": str(cost), "threshold": cost.threshold},
        "fusion": facts.fusion,
        "training": facts.training,
        "notes": list(facts.notes),
    }
    for split, results in zip(tables, measured, strict=True):
        leaks = facts.leaks.get(split, [])
        abstentions = facts.abstentions.get(split, {})
        metrics[split] = results | {"abstentions": abstentions}
        metrics[split] |= {"tainted": bool(leaks), "leaks": leaks}
    metrics[lead] |= grouped
    return {
        "index.html": _page(metrics, systems, facts, tables[lead], figures).encode(),
        "metrics.json": to_json(metrics).encode(),
        "results.txt": wording.as_text(metrics, systems).encode(),
        "det.png": figures["det.png"],
        "det.pdf": figures["det.pdf"],
    }


def _drawing(
    trials: pl.DataFrame, systems: Systems, cost: Cost, fits: Results, caption: str
) -> Callable[[], Any]:
    """The work of drawing, with plain arrays. Only the process that does it imports matplotlib."""

    def arrays(part: pl.DataFrame) -> Any:
        if part["target"].n_unique() < 2:
            return None
        scores = {name: part[f"score:{name}"].to_numpy() for name in systems.leading}
        return scores, part["target"].to_numpy()

    drawable = [(k, data) for k, part in by_condition(trials).items() if (data := arrays(part))]
    arguments = arrays(trials), dict(drawable[:MOST_PANELS]), systems.main, fits, cost, caption

    def draw() -> dict[str, bytes]:
        from spkver.stages.report.figures import draw_figures

        return draw_figures(*arguments)

    return draw


def _worst(trials: pl.DataFrame, systems: Systems, target: bool) -> Rows:
    order = f"score:{systems.main}"
    chosen = trials.filter(target=target).top_k(WORST_TRIALS, by=order, reverse=target)
    rows = [["model", "test", "condition", *systems.leading]]
    for row in chosen.sort(order, descending=not target).iter_rows(named=True):
        scores = [f"{row[f'score:{name}']:.2f}" for name in systems.leading]
        rows.append([row["model"], row["test"], row["condition"], *scores])
    return rows


def _page(
    metrics: Results, systems: Systems, facts: Facts, trials: pl.DataFrame, figures: Results
) -> str:
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    template = Path(__file__).with_name("report.html.jinja").read_text(encoding="utf-8")
    return environment.from_string(template).render(
        metrics=metrics,
        systems=systems,
        facts=facts,
        split=wording.leading_split(metrics),
        summary=summary,
        wording=wording,
        groups=groups,
        sexes=SEXES,
        figures={name: base64.b64encode(content).decode() for name, content in figures.items()},
        worst={target: _worst(trials, systems, target) for target in (True, False)},
    )
