"""Estimated tracks over the true ones."""

import numpy as np
from matplotlib.figure import Figure

from spkver import PitchTrack
from spkver.pitch.frames import FRAME_RATE
from spkver.pitch.metrics import Pair, find_overlaps
from spkver.pitch.plots import draw_tracks


def plot_tracks(panels: dict[str, dict[str, Pair]]) -> Figure:
    """A row for each tracker, and a column for each mixture."""
    rows, columns = len(panels), len(next(iter(panels.values())))
    figure = Figure(figsize=(1 + 5 * columns, 1 + 2.2 * rows), layout="constrained")
    grid = figure.subplots(rows, columns, sharex="col", sharey="col", squeeze=False)
    for row, (tracker, pairs) in zip(grid, panels.items(), strict=True):
        for axes, (mixture, (ref_f0, est_f0)) in zip(row, pairs.items(), strict=True):
            times = np.arange(len(ref_f0)) / FRAME_RATE
            for start, end in find_overlaps(ref_f0) / FRAME_RATE:
                axes.axvspan(start, end, color="#f0e442", alpha=0.25, lw=0)
            axes.plot(times, np.where(ref_f0 > 0, ref_f0, np.nan), "o", ms=4.5, color="0.78")
            draw_tracks(axes, PitchTrack(times, est_f0))
            if legend := axes.get_legend():
                legend.remove()
            axes.set_title(f"{tracker} on {mixture}", fontsize=10, parse_math=False)
    figure.suptitle(
        "Overlaps found. Grey: the truth. Colours: the two tracks. Shaded: long overlaps."
    )
    figure.supxlabel("Time (s)")
    figure.supylabel("F0 (Hz)")
    return figure
