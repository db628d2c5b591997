"""Detection error trade-off (DET) plots: misses against false alarms, on normal-deviate axes."""

import textwrap
from collections.abc import Mapping, Sequence
from statistics import NormalDist
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path

from spkver.evaluation.costs import Cost
from spkver.evaluation.plots import Scored, panel_size, panels
from spkver.evaluation.roc import Roc, normalised_cost

STYLES = {
    "pitch": ("#d98400", "-."),
    "cepstral": ("#0072b2", "--"),
    "network": ("#009e73", ":"),
    "fused": ("#111111", "-"),
}
COLOURS = ("#111111", "#d55e00", "#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
DASHES = ("-", "--", "-.", ":")
TICKS = (0.1, 0.3, 1, 2, 5, 10, 20, 40, 60, 80)
RANGE = (0.0003, 0.9)
MARKS = {"o": "EER", "s": "minimum DCF", "x": "actual DCF"}
SIDE, MARGIN, LINE, LEGEND_KEY = 3.3, 0.2, 0.19, 0.55
"""In inches: an axis, the space beside the legend, a line of it, and an entry without its text."""

Curves = Mapping[str, Scored]


def probit(rates: np.ndarray | Sequence[float]) -> np.ndarray:
    return np.array(list(map(NormalDist().inv_cdf, np.clip(rates, 1e-9, 1 - 1e-9).tolist())))


def det_figure(
    parts: Mapping[str, Curves], cost: Cost, caption: str = "", marks: str = "osx"
) -> Figure:
    """A DET plot for each part, such as a condition. `marks` chooses among the `MARKS`."""
    styles = _styles(list(next(iter(parts.values()))))
    room = panel_size(len(parts), SIDE, SIDE)[0] - 2 * MARGIN
    names = [_wrapped(name, room - LEGEND_KEY) for name in styles]
    widest = max(_inches(line) for name in names for line in name.splitlines() or [""])
    columns = int(np.clip(room // (widest + LEGEND_KEY), 1, len(names)))
    # Everything below the axes is stacked from the foot upwards, so nothing can be cut off.
    caption = _wrapped(f"DCF: {cost}. {caption}" if marks != "o" else caption, room * 9 / 7)
    caption_top = 0.08 + 0.75 * LINE * len(caption.splitlines())
    marks_top = caption_top + 1.3 * LINE
    lines = -(-len(names) // columns) + sum(name.count("\n") for name in names)
    figure, all_axes = panels(len(parts), SIDE, SIDE, foot=marks_top + LINE * lines + 0.1)
    for axes, (title, curves) in zip(all_axes, parts.items(), strict=True):
        _draw_axes(axes, _shortened(title, SIDE + 0.4))
        for name, (scores, labels) in curves.items():
            draw_det(axes, scores, labels, cost, styles[name], marks)

    def legend(handles: list[Line2D], texts: list[str], count: int, bottom: float) -> None:
        place = (0.5, bottom / figure.get_figheight())
        layout: Any = {"loc": "lower center", "borderpad": 0, "borderaxespad": 0, "frameon": False}
        made = figure.legend(handles, ["-"] * len(texts), ncols=count, **layout, columnspacing=1)
        made.set_bbox_to_anchor(place)
        # Given as a label, a name that starts with an underscore would be left out.
        for label, text in zip(made.get_texts(), texts, strict=True):
            label.set_text(text)

    legend([Line2D([], [], **style) for style in styles.values()], names, columns, marks_top)
    points = [Line2D([], [], marker=mark, ls="", color="0.3", mfc="none") for mark in marks]
    legend(points, [MARKS[mark] for mark in marks], len(marks), caption_top + 0.05)
    figure.text(0.5, 0.08 / figure.get_figheight(), caption, ha="center", size=7, color="0.3")
    return figure


def draw_det(
    axes: Axes, scores: np.ndarray, labels: np.ndarray, cost: Cost, style: Any, marks: str
) -> None:
    """One DET curve with its operating points, on axes in standard deviations."""
    roc = Roc.of(scores, labels)
    # Ties make slanted ROC segments, which bend on these axes: so resample along the curve.
    along = roc.miss - roc.false_alarm
    grid = np.array([NormalDist().cdf(z) for z in np.linspace(-4, 4, 300)])
    steps = [np.interp(grid, rates, along) for rates in (roc.miss, 1 - roc.false_alarm)]
    at = np.unique(np.concatenate([*steps, along[:: len(along) // 2000 + 1]]))
    x, y = (probit(np.interp(at, along, rates)) for rates in (roc.false_alarm, roc.miss))
    axes.plot(x, y, **style)
    points = [("o", float(roc.eer()), float(roc.eer()))]
    for beta in cost.betas:
        best = normalised_cost(roc.miss, roc.false_alarm, beta).argmin()
        accepted = scores >= np.log(beta)
        points.append(("s", roc.false_alarm[best], roc.miss[best]))
        points.append(("x", accepted[~labels].mean(), 1 - accepted[labels].mean()))
    for mark, *rates in points:
        if mark in marks:
            place = probit(np.clip(rates, *RANGE))
            axes.plot(*place, marker=mark, color=style["color"], mfc="none", ms=6, clip_on=False)


def _draw_axes(axes: Axes, title: str) -> None:
    ticks, limits = probit(np.array(TICKS) / 100), tuple(probit(RANGE))
    axes.set(xlim=limits, ylim=limits, xlabel="False alarms (%)", ylabel="Misses (%)")
    axes.set_title(title, size=10, y=1)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(ticks, [f"{tick:g}" for tick in TICKS])
    axes.grid(color="0.9")


def _styles(names: list[str]) -> dict[str, Any]:
    """The usual look of each fusion's curve or, among other names, 28 looks in turn."""
    if STYLES.keys() >= set(names):
        looks = [STYLES[name] for name in names]
    else:
        looks = [(COLOURS[n % len(COLOURS)], DASHES[n % len(DASHES)]) for n in range(len(names))]
    return {
        name: {"color": colour, "ls": dashes, "lw": 1.3}
        for name, (colour, dashes) in zip(names, looks, strict=True)
    }


def _inches(line: str) -> float:
    """The width of a line in the default font."""
    return text_to_path.get_text_width_height_descent(line, FontProperties(), False)[0] / 72


def _wrapped(text: str, inches: float) -> str:
    characters = max(len(text), 1)
    while characters > 1 and any(_inches(k) > inches for k in textwrap.wrap(text, characters)):
        characters = int(0.9 * characters)
    return textwrap.fill(text, characters)


def _shortened(text: str, inches: float) -> str:
    while _inches(text) * 10 / 9 > inches:
        text = text[: int(0.9 * len(text))] + "…"
    return text
