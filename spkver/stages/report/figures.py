"""Drawing the figures of a report or a comparison, as the content of their files."""

import io
from collections.abc import Mapping
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from spkver.evaluation import det, plots
from spkver.evaluation.costs import Cost
from spkver.stages.report.lettering import Lettering

Systems = tuple[Mapping[str, Any], Any]
"""Each system's scores, and the labels."""


def draw_figures(
    everything: Systems | None,
    conditions: Mapping[str, Systems],
    main: str,
    fits: Mapping[str, Any],
    cost: Cost,
    caption: str,
) -> dict[str, bytes]:
    """A report's figures, by file name. `main` is the system that is shown in detail."""
    lettering = Lettering([*(everything[0] if everything else []), *conditions, *fits, caption])
    with matplotlib.rc_context(lettering.style()):
        figures = {"det": _no_curves()}
        if everything:
            parts = conditions or {"all trials": everything}
            panels = {title: _curves(lettering, *part) for title, part in parts.items()}
            panels = _renamed(lettering, panels, "condition")
            figures["det"] = det.det_figure(panels, cost, lettering.escaped(caption))
            whole = everything[0][main], everything[1]
            each = [(scores[main], labels) for scores, labels in conditions.values()]
            figures["scores"] = plots.distribution_figure(*whole)
            figures["tippett"] = plots.tippett_figure(whole, each, cost.threshold)
            figures["calibration"] = plots.calibration_figure(*whole)
        if fits:
            figures["pitch"] = plots.pitch_figure(_renamed(lettering, fits, "speaker"))
        return _saved(figures)


def draw_overlay(curves: det.Curves, title: str, cost: Cost) -> dict[str, bytes]:
    """`det.png` and `det.pdf`: one DET plot, with a curve for each experiment."""
    lettering = Lettering([*curves, title])
    with matplotlib.rc_context(lettering.style()):
        panel = {lettering.escaped(title): _renamed(lettering, curves, "experiment")}
        return _saved({"det": det.det_figure(panel, cost) if curves else _no_curves()})


def _curves(lettering: Lettering, scores: Mapping[str, Any], labels: Any) -> det.Curves:
    return _renamed(lettering, {name: (scores[name], labels) for name in scores}, "system")


def _renamed(lettering: Lettering, items: Mapping[str, Any], noun: str) -> dict[str, Any]:
    return {lettering.name(name, f"{noun} {n}"): items[name] for n, name in enumerate(items, 1)}


def _no_curves() -> Figure:
    figure = Figure(figsize=(6, 1))
    text = "No DET curves: they need labelled target and nontarget trials."
    figure.text(0.5, 0.5, text, ha="center", va="center")
    return figure


def _saved(figures: Mapping[str, Figure]) -> dict[str, bytes]:
    files = {f"{name}.png": figure for name, figure in figures.items()}
    contents = {}
    for name, figure in (files | {"det.pdf": figures["det"]}).items():
        stream = io.BytesIO()
        figure.savefig(stream, format=name.rpartition(".")[2], dpi=130)
        contents[name] = stream.getvalue()
    return contents
