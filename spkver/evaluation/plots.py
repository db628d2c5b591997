"""The report's figures. Each function draws on axes that it is given, or returns a Figure."""

from collections.abc import Mapping, Sequence
from statistics import NormalDist

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from spkver.evaluation.costs import Cost
from spkver.evaluation.roc import Roc, normalised_cost

COLOURS = {"pitch": "#d98400", "cepstral": "#0072b2", "fused": "#111111"}
DASHES = {"pitch": "-.", "cepstral": "--"}
DET_TICKS = (0.1, 0.3, 1, 2, 5, 10, 20, 40, 60, 80)
DET_RANGE = (0.0003, 0.9)
MARKS = {"o": "EER", "s": "minimum DCF", "x": "actual DCF"}
Trials = tuple[Mapping[str, np.ndarray], np.ndarray]
"""Each system's scores, and the labels."""


def probit(rates: np.ndarray | Sequence[float]) -> np.ndarray:
    return np.array(list(map(NormalDist().inv_cdf, np.clip(rates, 1e-9, 1 - 1e-9).tolist())))


def panels(count: int, width: float, height: float, foot: float = 0) -> tuple[Figure, list[Axes]]:
    """Up to three axes in a row, with fixed margins: measuring them is slow."""
    columns = 2 if count == 4 else min(count, 3)
    rows = -(-count // columns)
    left, below, right, above = 0.7, 0.55, 0.15, 0.4
    cell = np.array([left + width + right, below + height + above])
    size = np.maximum(cell * (columns, rows) + (0, foot), (5.2, 0))
    figure, axes = Figure(figsize=tuple(size)), []
    for index in range(count):
        x = (size[0] - cell[0] * columns) / 2 + cell[0] * (index % columns) + left
        y = foot + cell[1] * (rows - 1 - index // columns) + below
        axes.append(figure.add_axes(tuple(np.array([x, y, width, height]) / np.tile(size, 2))))
    return figure, axes


def draw_det(axes: Axes, name: str, scores: np.ndarray, labels: np.ndarray, cost: Cost) -> None:
    """One DET curve with its operating points, on axes in standard deviations."""
    roc = Roc.of(scores, labels)
    # Ties make slanted ROC segments, which bend on these axes: so resample along the curve.
    along = roc.miss - roc.false_alarm
    grid = np.array([NormalDist().cdf(z) for z in np.linspace(-4, 4, 300)])
    steps = [np.interp(grid, rates, along) for rates in (roc.miss, 1 - roc.false_alarm)]
    at = np.unique(np.concatenate([*steps, along[:: len(along) // 2000 + 1]]))
    x, y = (probit(np.interp(at, along, rates)) for rates in (roc.false_alarm, roc.miss))
    (line,) = axes.plot(x, y, DASHES.get(name, "-"), color=COLOURS.get(name), lw=1.3, label=name)
    points = [("o", float(roc.eer()), float(roc.eer()))]
    for beta in cost.betas:
        best = normalised_cost(roc.miss, roc.false_alarm, beta).argmin()
        accepted = scores >= np.log(beta)
        points.append(("s", roc.false_alarm[best], roc.miss[best]))
        points.append(("x", accepted[~labels].mean(), 1 - accepted[labels].mean()))
    for mark, *rates in points:
        place = probit(np.clip(rates, *DET_RANGE))
        axes.plot(*place, marker=mark, color=line.get_color(), mfc="none", ms=6, clip_on=False)


def det_figure(parts: Mapping[str, Trials], cost: Cost, caption: str = "") -> Figure:
    """A DET plot for each part, such as a condition."""
    figure, all_axes = panels(len(parts), 3.3, 3.3, foot=0.8)
    ticks, limits = probit(np.array(DET_TICKS) / 100), tuple(probit(DET_RANGE))
    for axes, (title, (systems, labels)) in zip(all_axes, parts.items(), strict=True):
        axes.set(xlim=limits, ylim=limits, title=title[:45])
        axes.set(xlabel="False alarms (%)", ylabel="Misses (%)")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_ticks(ticks, [f"{tick:g}" for tick in DET_TICKS])
        axes.grid(color="0.9")
        for name, scores in systems.items():
            draw_det(axes, name, scores, labels, cost)
    marks = [
        Line2D([], [], marker=m, ls="", color="0.3", mfc="none", label=MARKS[m]) for m in MARKS
    ]
    handles = all_axes[0].get_legend_handles_labels()[0] + marks
    inch = 1 / figure.get_figheight()
    style = {"ncols": len(handles), "frameon": False, "columnspacing": 0.9, "handletextpad": 0.3}
    figure.legend(handles=handles, loc="center", bbox_to_anchor=(0.5, 0.62 * inch), **style)
    text = f"DCF: {cost}. {caption}"
    figure.text(0.5, 0.45 * inch, text, ha="center", va="top", size=7, color="0.3", wrap=True)
    return figure


def distribution_figure(trials: Trials) -> Figure:
    """Histograms of each system's target and nontarget scores."""
    systems, labels = trials
    figure, all_axes = panels(len(systems), 3.3, 2.1)
    for axes, (name, scores) in zip(all_axes, systems.items(), strict=True):
        classes = {"nontarget": scores[~labels], "target": scores[labels]}
        ends = np.concatenate([np.quantile(part, [0.002, 0.998]) for part in classes.values()])
        edges = np.histogram_bin_edges(ends, 60 if labels.sum() > 1000 else 30)
        for (label, part), colour in zip(classes.items(), ("#d55e00", "#009e73"), strict=True):
            density = np.histogram(part, edges)[0] / len(part) / np.diff(edges)
            axes.stairs(density, edges, fill=True, alpha=0.55, color=colour, label=label)
        axes.set(title=name, xlabel="Log likelihood ratio", yticks=[])
    all_axes[0].set_ylabel("Density")
    all_axes[0].legend(frameon=False, loc="upper left")
    return figure


def calibration_figure(trials: Trials) -> Figure:
    """Brümmer's normalised Bayes error plot: actual and minimum DCF against the prior."""
    systems, labels = trials
    figure, (axes,) = panels(1, 5.5, 2.6)
    log_odds = np.linspace(-7, 7, 141)
    for name, scores in systems.items():
        hull = Roc.of(scores, labels).hull
        miss = np.searchsorted(np.sort(scores[labels]), -log_odds) / labels.sum()
        false_alarm = 1 - np.searchsorted(np.sort(scores[~labels]), -log_odds) / (~labels).sum()
        betas = np.exp(-log_odds)
        actual = list(map(normalised_cost, miss, false_alarm, betas))
        best = [normalised_cost(hull.miss, hull.false_alarm, beta).min() for beta in betas]
        axes.plot(log_odds, actual, color=COLOURS.get(name), lw=1.3, label=name)
        axes.plot(log_odds, best, ":", color=COLOURS.get(name), lw=1.3)
    axes.set(xlim=(-7, 7), ylim=(0, 1.25), xlabel="Prior log odds", ylabel="Normalised DCF")
    axes.set_title("Actual (solid) and minimum (dotted)")
    axes.legend(frameon=False, loc="lower left")
    return figure


def pitch_figure(
    fits: Mapping[str, tuple[np.ndarray, Mapping[str, np.ndarray]]], hertz: np.ndarray
) -> Figure:
    """For each title, a histogram of voiced F0 and named densities of log F0 at `hertz`."""
    figure, all_axes = panels(len(fits), 3.3, 1.7)
    for axes, (title, (f0, densities)) in zip(all_axes, fits.items(), strict=True):
        edges = np.log(hertz[::3])
        share = np.histogram(np.log(f0), edges)[0] / len(f0)
        axes.stairs(share / np.diff(edges), edges, fill=True, color="0.8", label="tracked")
        for name, density in densities.items():
            axes.plot(np.log(hertz), density, lw=1.3, label=name)
        axes.set_xticks(np.log([50, 100, 200, 400]), ["50", "100", "200", "400"])
        axes.set(xlabel="F0 (Hz)", yticks=[])
        axes.set_title(title, size=9)
    all_axes[0].legend(frameon=False, loc="upper left")
    return figure
