"""Table 1 and Figure 5 of Sönmez et al. (1997), which are for men and 30 s tests."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from spkver import Arrays, Experiment, Subsystem
from spkver.evaluation.costs import DEFAULT_COST
from spkver.evaluation.metrics import evaluate
from spkver.evaluation.tables import TITLES, aligned, number
from spkver.stages.listening import read_cuts
from spkver.system.configured import System
from spkver.system.cuts import Cut
from spkver.system.steps import Enrolled, enrol, represent, score

CONDITIONS = ("matched", "mismatched")
METRICS = ("fa_at_1_miss", "fa_at_10_miss", "eer")
PUBLISHED = {
    "pitch": ("84.8 / 87.1", "47.5 / 68.1", "29.3 / 32.9"),
    "cepstral": ("18.9 / 73.9", "2.7 / 42.0", "5.9 / 20.2"),
    "fused": ("14.7 / 59.9", "2.4 / 34.8", "5.3 / 19.6"),
}
FIGURE_5_MODELS = ["gaussian", "ltm"]


def table_1(men: pl.DataFrame, names: list[str], subsystems: list[str]) -> str:
    parts = [men.filter(condition=condition) for condition in CONDITIONS]
    rows = [["", "", *(TITLES[metric] for metric in METRICS)]]
    for name in names:
        results = [evaluate(part[f"score:{name}"], part["target"]) for part in parts]
        ours = [" / ".join(number(m, getattr(r, m)) for r in results) for m in METRICS]
        rows += [[name, "paper", *PUBLISHED[name]], ["", "ours", *ours]]
    targets = " and ".join(f"{part['target'].sum():,}" for part in parts)
    return (
        f"The paper's Table 1: men, 30 s tests, matched / mismatched\n{aligned(rows, left=2)}\n"
        "The paper's data are real telephone calls. Ours are read speech through simulated "
        f"handsets,\nwith {targets} target trials. Our subsystems: {', '.join(subsystems)}."
    )


def draw_figure_5(exp: Experiment, men: pl.DataFrame, folder: Path) -> bool:
    """DET curves of both pitch models on the run's tracks, unless there are too few trials."""
    men = men.filter(pl.col("condition").is_in(CONDITIONS)).sort("test")
    if any(men.filter(condition=condition)["target"].n_unique() < 2 for condition in CONDITIONS):
        return False
    pitch = exp.system.sections["pitch"] | {"model": FIGURE_5_MODELS}
    system = System(exp.system.sections | {"subsystems": ["pitch"], "pitch": pitch}, exp.registry)
    men = men.with_columns(**{k: _scores(exp, s, men) for k, s in system.subsystems.items()})
    parts = {}
    for condition in CONDITIONS:
        part = men.filter(condition=condition)
        labels = part["target"].to_numpy()
        parts[condition] = {name: (part[name].to_numpy(), labels) for name in FIGURE_5_MODELS}
    _save_curves(parts, folder)
    return True


def _save_curves(parts: dict[str, Any], folder: Path) -> None:
    import matplotlib

    from spkver.evaluation.det import det_figure
    from spkver.stages.report.lettering import Lettering

    with matplotlib.rc_context(Lettering([]).style()):
        # These scores are not calibrated, so of the operating points only the EER is marked.
        caption = "Pitch alone: men, 30 s tests, simulated handsets."
        figure = det_figure(parts, DEFAULT_COST, caption, marks="o")
        for name in ("figure5.png", "figure5.pdf"):
            figure.savefig(folder / name, dpi=130)


def _scores(exp: Experiment, subsystem: Subsystem, trials: pl.DataFrame) -> np.ndarray:
    """Fit and score a pitch model that needs no training. The trials are sorted by test."""
    fitted = {}
    for column, data in (("model", "eval/enroll"), ("test", "eval/test")):
        cuts, ids = read_cuts(exp, data, tracks=True), trials[column].unique().to_list()
        fits = exp.executor.map(partial(_fit, subsystem, column), [cuts[name] for name in ids])
        fitted[column] = dict(zip(ids, fits, strict=True))
    scores = [
        score(
            subsystem, Enrolled([fitted["model"][m] for m in models]), fitted["test"][test], test
        )[0]
        for test, models in trials.group_by("test", maintain_order=True).agg("model").rows()
    ]
    return np.nan_to_num(np.concatenate(scores), nan=subsystem.neutral)


def _fit(subsystem: Subsystem, column: str, cut: Cut) -> Arrays | None:
    recording = cut.heard()
    return enrol(subsystem, [recording]) if column == "model" else represent(subsystem, recording)
