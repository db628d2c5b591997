"""Fusing the subsystems' scores into likelihood ratios, and putting the system in one file."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from spkver.runner.task import Task
from spkver.stages.experiment import CALIBRATION, SYSTEM_FILE, Experiment
from spkver.stages.models import state_path
from spkver.stages.scores import adaptation_paths, load_trials, read_raw
from spkver.stages.sides import description_path
from spkver.storage import Arrays, as_array, as_value, load_arrays, nest, save_arrays, unnest
from spkver.system.steps import Scored

if TYPE_CHECKING:
    from spkver.system.calibrating import Calibrated
    from spkver.system.fusion import Evidence, Fusion

METHODS = {
    "dev": "weights trained on dev; dev itself is scored by {cv}.",
    "eval": "there is no labelled dev list, so eval is scored by {cv}.",
}
TRIALS_AT_ONCE = 1 << 17
ExternalScores = Mapping[str, Mapping[str, Path]]
"""Other systems' score files, by the system's name and then by the split."""


def fuse(
    exp: Experiment, name: str, prior: float, quality: bool, external: ExternalScores | None = None
) -> Task:
    """Calibrate one of `exp.system.fusions`: `scores/<split>/<name>.txt`, `fusion/<name>.json`."""
    members, external = exp.system.fusions[name], external or {}
    subsystems = [exp.system.subsystems[member] for member in members]
    splits = exp.all_splits()
    return Task(
        f"fuse {name}",
        partial(_fuse, exp, name, prior, quality, external),
        reads=[
            *(f"data/{split}/trials" for split in splits),
            *map(description_path, splits),
            *(f"raw/{split}/{member}" for split in splits for member in members),
        ],
        options={
            "fusion.prior": prior,
            "fusion.quality": quality,
            "fusion.external": external,
            "subsystems": [members, [(s.evidence, s.weight, s.neutral) for s in subsystems]],
        },
        writes=[
            f"fusion/{name}.json",
            _calibration_path(name),
            *(f"scores/{split}/{name}.txt" for split in exp.splits()),
        ],
        shared=True,
    )


def export(exp: Experiment) -> Task:
    """Write `system.spkver`: all that enrolling, verifying and scoring a new list need."""
    system = exp.system
    return Task(
        "export",
        partial(_export, exp),
        reads=[
            _calibration_path("fused"),
            *map(state_path, system.subsystems),
            *adaptation_paths(exp, system.subsystems).values(),
        ],
        options=system.config,
        plugins=[*filter(None, [system.tracker]), *system.subsystems.values()],
        writes=[SYSTEM_FILE],
        shared=True,
    )


def _calibration_path(name: str) -> str:
    """Holds the calibration of the experiment's own subsystems; nothing if none was trained."""
    return f"fusion/{name}.safetensors"


def _fuse(
    exp: Experiment, name: str, prior: float, quality: bool, external: ExternalScores, out: Path
) -> list[Path]:
    from spkver.data.trials import write_scores

    members, teacher = exp.system.fusions[name], exp.teaching_split()
    own, result = _calibrate(exp, members, prior, quality, external)
    for split in exp.splits():  # One at a time, as the evidence on a long list is large.
        if split == teacher:
            ratios = result.held_out
        else:
            ratios = result.fusion.llr(_read_evidence(exp, split, members, external))
        trials = load_trials(exp, split)
        assert trials is not None, "only the calibration's list can be empty"
        write_scores(out / "scores" / split / f"{name}.txt", trials.with_columns(score=ratios))
    summary = {
        "method": _method(result, teacher),
        "weights": _typical_weights(result.fusion),
        "measures": result.fusion.measures,
    }
    (out / "fusion" / f"{name}.json").write_text(json.dumps(summary, indent=1))
    save_arrays(out / _calibration_path(name), _as_arrays(own.fusion) if own.trained else {})
    return [file for files in external.values() for file in files.values()]


def _calibrate(
    exp: Experiment, members: Sequence[str], prior: float, quality: bool, external: ExternalScores
) -> tuple[Calibrated, Calibrated]:
    """The calibration of the experiment's own subsystems, and that of all the scores."""
    from spkver.system.calibrating import Lesson, calibrate

    lessons = []
    for split in filter(None, (exp.teaching_split(), CALIBRATION)):
        if described := load_arrays(exp.path / description_path(split)):
            labels = (described[name] for name in ("target", "model_speaker", "test_speaker"))
            lessons.append(Lesson(_read_evidence(exp, split, members, external), *labels))
    own = calibrate(exp.system, members, lessons, prior, quality, exp.executor.map)
    if not external:
        return own, own
    # Other systems have not scored the calibration trials, and cannot be exported.
    names = [*members, *external]
    return own, calibrate(exp.system, names, lessons[:1], prior, quality, exp.executor.map)


def _read_evidence(
    exp: Experiment, split: str, members: Sequence[str], external: ExternalScores
) -> Evidence:
    scored = {member: read_raw(exp.path, member, split) for member in members}
    if split != CALIBRATION:
        for other, files in external.items():
            scored[other] = _outside_scores(exp, split, files[split])
    return _evidence(scored, load_arrays(exp.path / description_path(split)))


def _outside_scores(exp: Experiment, split: str, file: Path) -> Scored:
    from spkver.data.trials import join_scores, read_scores, read_trials

    key = exp.path / "data" / split / "trials"
    scores = join_scores(read_scores(file), read_trials(key), file, key, allow_extra=True)["score"]
    return Scored(np.where(scores.is_finite(), scores, np.nan), {})


def _evidence(scored: Mapping[str, Scored], described: Arrays) -> Evidence:
    """The sides' measures are worked out in blocks, as a side for every trial would be large."""
    from spkver.system.fusion import Evidence
    from spkver.system.sides import side_measures

    blocks = []
    for start in range(0, len(described["model"]), TRIALS_AT_ONCE):
        rows = slice(start, start + TRIALS_AT_ONCE)
        models = described["model_sides"][described["model"][rows]]
        tests = described["test_sides"][described["test"][rows]]
        blocks.append(side_measures(models, tests))
    sides = {key: np.concatenate([block[key] for block in blocks]) for key in blocks[0]}
    return Evidence.of(scored, sides)


def _method(result: Calibrated, teacher: str) -> str:
    """A sentence on how the weights were found."""
    from spkver.system.calibrating import FOLDS, UNCALIBRATED

    if not result.trained:
        return UNCALIBRATED
    method = METHODS[teacher].format(cv=f"speaker-disjoint {FOLDS}-fold cross-validation")
    if missed := result.uncalibrated:
        method += f" With so few speakers, {missed} {teacher} trials are NOT CALIBRATED."
    return method


def _typical_weights(fusion: Fusion) -> dict[str, float]:
    """The offset and each score's weight, where every measure is in the middle of its range."""
    step = 1e-3
    scores = fusion.calibration.centres[None] + step
    (parts,) = fusion.calibration(scores, np.full((1, len(fusion.measures)), np.nan)).parts
    weights = dict(zip(fusion.members, (parts[1:] / step).tolist(), strict=True))
    return {"offset": float(parts[0])} | weights


def _as_arrays(fusion: Fusion) -> Arrays:
    names = as_array([fusion.members, fusion.measures])
    return {"names": names} | nest("calibration", fusion.calibration.arrays())


def _export(exp: Experiment, out: Path) -> None:
    from spkver.scoring.calibration import Calibration
    from spkver.system.exported import ExportedSystem
    from spkver.system.fusion import Fusion

    fusion = None
    if arrays := load_arrays(exp.path / _calibration_path("fused")):
        members, measures = as_value(arrays["names"])
        fusion = Fusion(members, measures, Calibration(**unnest("calibration", arrays)))
    states = {name: load_arrays(exp.path / state_path(name)) for name in exp.system.subsystems}
    paths = adaptation_paths(exp, states)
    adaptations = {name: load_arrays(exp.path / path) for name, path in paths.items()}
    exported = replace(ExportedSystem.of(exp.system, states, fusion), adaptations=adaptations)
    exported.save(out / SYSTEM_FILE, force=True)
