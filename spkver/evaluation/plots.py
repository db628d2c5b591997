"""Figures of one system's likelihood ratios, and of pitch models. Each function returns one."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from spkver.evaluation.roc import Roc, normalised_cost

TARGET_COLOUR, NONTARGET_COLOUR = "#009e73", "#d55e00"
LEFT, BELOW, RIGHT, ABOVE = 0.7, 0.55, 0.15, 0.35
"""The inches around each pair of axes. They are fixed, because measuring labels is slow."""
LARGEST_SHOWN = 1e6
Scored = tuple[np.ndarray, np.ndarray]
"""Scores, and their labels."""


def panel_size(count: int, width: float, height: float) -> tuple[float, float]:
    """The inches across and down that `count` axes of this size take."""
    columns = _columns(count)
    return columns * (LEFT + width + RIGHT), -(-count // columns) * (BELOW + height + ABOVE)


def panels(count: int, width: float, height: float, foot: float = 0) -> tuple[Figure, list[Axes]]:
    """Up to three axes in a row, above `foot` inches of free space."""
    across, down = panel_size(count, width, height)
    figure, all_axes = Figure(figsize=(across, down + foot)), []
    for index in range(count):
        row, column = divmod(index, _columns(count))
        x = column * (LEFT + width + RIGHT) + LEFT
        y = foot + down - (row + 1) * (BELOW + height + ABOVE) + BELOW
        place = np.array([x, y, width, height]) / np.tile(figure.get_size_inches(), 2)
        axes = figure.add_axes(tuple(place))
        axes.xaxis.set_label_coords(0.5, -0.28 / height)
        axes.yaxis.set_label_coords(-0.42 / width, 0.5)
        all_axes.append(axes)
    return figure, all_axes


def distribution_figure(scores: np.ndarray, labels: np.ndarray) -> Figure:
    """Histograms of the target and nontarget scores."""
    figure, axes = _single("Score distributions", "Log likelihood ratio", "Density")
    edges = np.linspace(*_usual_range(scores, labels), 61 if labels.sum() > 1000 else 31)
    for name, part, colour in _classes(scores, labels):
        density = np.histogram(part, edges)[0] / len(part) / np.diff(edges)
        axes.stairs(density, edges, fill=True, alpha=0.55, color=colour, label=name)
    axes.set_yticks([])
    _legend_below(axes)
    return figure


def tippett_figure(whole: Scored, parts: Sequence[Scored], threshold: float) -> Figure:
    """The share of each class's scores that reach each value. Each part gets thin lines."""
    figure, axes = _single("Tippett plot", "Log likelihood ratio", "Trials at or above it (%)")
    low, high = _usual_range(*whole)
    values = np.linspace(low, high, 300)
    for index, scored in enumerate([whole, *parts]):
        for name, part, colour in _classes(*scored):
            reaching = 100 * (1 - np.searchsorted(np.sort(part), values) / len(part))
            if index:
                axes.plot(values, reaching, color=colour, lw=0.6, alpha=0.5)
            else:
                axes.plot(values, reaching, color=colour, lw=2, label=name)
    if low < threshold < high:
        axes.axvline(threshold, color="0.3", ls=":", lw=1, label="threshold")
    axes.set(xlim=(low, high), ylim=(-1, 101))
    _legend_below(axes)
    return figure


def calibration_figure(scores: np.ndarray, labels: np.ndarray) -> Figure:
    """Brümmer's normalised Bayes error plot: actual and minimum DCF against the prior."""
    figure, axes = _single("Cost at each prior", "Prior log odds", "Normalised DCF")
    log_odds = np.linspace(-7, 7, 141)
    hull = Roc.of(scores, labels).hull
    miss = np.searchsorted(np.sort(scores[labels]), -log_odds) / labels.sum()
    false_alarm = 1 - np.searchsorted(np.sort(scores[~labels]), -log_odds) / (~labels).sum()
    betas = np.exp(-log_odds)
    actual = list(map(normalised_cost, miss, false_alarm, betas))
    best = [normalised_cost(hull.miss, hull.false_alarm, beta).min() for beta in betas]
    axes.plot(log_odds, actual, color="#111111", lw=1.3, label="actual")
    axes.plot(log_odds, best, ":", color="#111111", lw=1.3, label="minimum")
    axes.set(xlim=(-7, 7), ylim=(0, 1.25))
    _legend_below(axes)
    return figure


def pitch_figure(
    fits: Mapping[str, tuple[np.ndarray, np.ndarray, Mapping[str, np.ndarray]]],
) -> Figure:
    """For each title: voiced F0, a grid in hertz, and named densities of log F0 on that grid."""
    figure, all_axes = panels(len(fits), 3.3, 1.5)
    for axes, (title, (f0, hertz, densities)) in zip(all_axes, fits.items(), strict=True):
        edges = np.log(hertz[::3])
        share = np.histogram(np.log(f0), edges)[0] / len(f0)
        axes.stairs(share / np.diff(edges), edges, fill=True, color="0.8", label="tracked")
        for name, density in densities.items():
            axes.plot(np.log(hertz), density, lw=1.3, label=name)
        axes.set_xticks(np.log([50, 100, 200, 400]), ["50", "100", "200", "400"])
        axes.set(xlabel="F0 (Hz)", yticks=[])
        axes.set_title(title, size=9, y=1)
    all_axes[0].legend(frameon=False, loc="upper left")
    return figure


def _columns(count: int) -> int:
    return 2 if count == 4 else min(count, 3)


def _single(title: str, across: str, up: str) -> tuple[Figure, Axes]:
    figure, (axes,) = panels(1, 3.3, 2.4, foot=0.25)
    axes.set(xlabel=across, ylabel=up)
    axes.set_title(title, size=10, y=1)
    return figure, axes


def _legend_below(axes: Axes) -> None:
    axes.figure.legend(loc="lower center", ncols=3, frameon=False, columnspacing=1)


def _classes(scores: np.ndarray, labels: np.ndarray) -> list[tuple[str, np.ndarray, str]]:
    return [
        ("nontarget", scores[~labels], NONTARGET_COLOUR),
        ("target", scores[labels], TARGET_COLOUR),
    ]


def _usual_range(scores: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
    """A range that holds all but the rarest scores of both classes, and is never empty."""
    shown = np.clip(scores, -LARGEST_SHOWN, LARGEST_SHOWN)
    ends = np.array([np.quantile(shown[chosen], [0.002, 0.998]) for chosen in (labels, ~labels)])
    low, high = float(ends.min()), float(ends.max())
    return (low, high) if high - low > 1e-6 else (low - 1, high + 1)
