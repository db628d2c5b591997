"""Drawing all of a report's figures, in a worker."""

import io
import warnings
from collections.abc import Mapping
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from spkver.evaluation import plots
from spkver.evaluation.costs import Cost
from spkver.stages.report.pitch_fits import HERTZ, Fits

# Ids are text, never TeX; and publishers refuse Type 3 fonts.
STYLE: Any = {"font.size": 9, "text.parse_math": False, "text.usetex": False, "pdf.fonttype": 42}


def draw_figures(
    everything: plots.Trials | None,
    conditions: Mapping[str, plots.Trials],
    fits: Fits,
    cost: Cost,
    caption: str,
) -> dict[str, bytes]:
    """The content of each figure's file, by name."""
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figures = {}
        if everything:
            figures["det"] = plots.det_figure(
                conditions or {"all trials": everything}, cost, caption
            )
            figures["scores"] = plots.distribution_figure(everything)
            figures["calibration"] = plots.calibration_figure(everything)
        else:
            figures["det"] = Figure(figsize=(6, 1))
            text = "No DET curves: they need labelled target and nontarget trials."
            figures["det"].text(0.5, 0.5, text, ha="center", va="center")
        if fits:
            figures["pitch"] = plots.pitch_figure(fits, HERTZ)
        files = {f"{name}.png": _saved(figure, "png") for name, figure in figures.items()}
        return files | {"det.pdf": _saved(figures["det"], "pdf")}


def _saved(figure: Figure, form: str) -> bytes:
    stream = io.BytesIO()
    figure.savefig(stream, format=form, dpi=130)
    return stream.getvalue()
