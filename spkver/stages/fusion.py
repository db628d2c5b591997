"""Fusing the subsystems' scores, so that no trial meets weights that were trained on it."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from spkver.runner.experiment import Experiment
from spkver.scoring.fusion import FOLDS, Fusion, cross_validate, fixed_fusion, train_fusion
from spkver.stages.models import state_path
from spkver.stages.scores import read_raw
from spkver.storage import load_arrays

UNCALIBRATED = (
    "NOT CALIBRATED: there are too few labelled trials to train a fusion, so this is a fixed "
    "weighted sum. Add a labelled dev list to get likelihood ratios."
)
METHODS = {
    "dev": "weights trained on dev; dev itself is scored by {cv}.",
    "eval": "there is no labelled dev list, so eval is scored by {cv}.",
}
ExternalScores = Mapping[str, Mapping[str, Path]]


class _Inputs:
    """One split's trials, with a column for each subsystem and for each quality measure."""

    def __init__(self, exp: Experiment, split: str, names: list[str], external: ExternalScores):
        from spkver.data.trials import join_scores, read_scores, read_trials

        key = exp.path / "data" / split / "trials"
        self.trials = read_trials(key)
        raw = {name: read_raw(exp.path, name, split) for name in names}
        columns = [scores for scores, _ in raw.values()]
        for files in external.values():
            theirs = read_scores(files[split])
            joined = join_scores(theirs, self.trials, files[split], key, allow_extra=True)
            columns.append(np.where(joined["score"].is_finite(), joined["score"], np.nan))
        self.scores = np.column_stack(columns)
        self._measures = {f"{n}/{k}": v for n, (_, given) in raw.items() for k, v in given.items()}
        self.measures = sorted(self._measures)
        self.labelled = not self.trials["target"].null_count()

    def quality(self, measures: list[str]) -> np.ndarray:
        absent = np.full(len(self.scores), np.nan)
        return np.column_stack([absent, *(self._measures.get(k, absent) for k in measures)])[:, 1:]

    def speakers(self) -> tuple[np.ndarray, np.ndarray]:
        from spkver.evaluation.measure import with_speakers

        known = with_speakers(self.trials)
        return known["model_speaker"].to_numpy(), known["test_speaker"].to_numpy()


def fuse(
    exp: Experiment, name: str, prior: float, quality: bool, external: ExternalScores, out: Path
) -> Iterator[Path]:
    """Write `scores/<split>/<name>.txt` and `fusion/<name>.json`. Yields the outside files read."""
    from spkver.data.trials import write_scores

    members = exp.system.members(name)
    inputs = {split: _Inputs(exp, split, members, external) for split in exp.splits()}
    teacher = next((split for split in inputs if inputs[split].labelled), "")
    measures = inputs[teacher].measures if teacher and quality else []
    subsystems = [exp.system.subsystems[member] for member in members]
    hints = [(s.weight / len(members), s.neutral) for s in subsystems] + [(0, 0)] * len(external)
    weights, centres = np.array(hints).T
    fallback = fixed_fusion(weights, centres, len(measures))

    fusion = alone = None
    method, fused = UNCALIBRATED, {}
    if teacher:
        taught = inputs[teacher]
        data = taught.quality(measures), taught.trials["target"].to_numpy()
        fusion = alone = train_fusion(taught.scores, *data, prior)
        if external:  # `verify` has no outside scores, so it needs weights of its own.
            alone = train_fusion(taught.scores[:, : len(members)], *data, prior)
    if fusion:
        fused[teacher], missed = cross_validate(
            taught.scores, *data, taught.speakers(), prior, fallback
        )
        method = METHODS[teacher].format(cv=f"speaker-disjoint {FOLDS}-fold cross-validation")
        if missed:
            method += f" With so few speakers, {missed} {teacher} trials are NOT CALIBRATED."
    for split, given in inputs.items():
        if split not in fused:
            fused[split] = (fusion or fallback)(given.scores, given.quality(measures))
        file = out / "scores" / split / f"{name}.txt"
        write_scores(file, given.trials.with_columns(score=fused[split]))
    summary = {
        "method": method,
        "weights": dict(
            zip(["offset", *members, *external], (fusion or fallback).weights[0], strict=True)
        ),
        "measures": measures,
        "model": alone and {key: value.tolist() for key, value in asdict(alone).items()},
    }
    (out / "fusion" / f"{name}.json").write_text(json.dumps(summary, indent=1))
    for files in external.values():
        yield from files.values()


def export(exp: Experiment, out: Path) -> None:
    """Write `system.spkver`: all that enrolling and verifying need."""
    from spkver.system.exported import ExportedSystem, outside_sources

    summary: dict[str, Any] = json.loads((exp.path / "fusion" / "fused.json").read_bytes())
    model = summary["model"]
    ExportedSystem(
        config=exp.system.sections | {"subsystems": exp.general.subsystems},
        states={name: load_arrays(exp.path / state_path(name)) for name in exp.system.subsystems},
        fusion=model and Fusion(**{key: np.array(value) for key, value in model.items()}),
        measures=summary["measures"],
        sources=outside_sources(exp.system, exp.registry),
    ).save(out / "system.spkver")
