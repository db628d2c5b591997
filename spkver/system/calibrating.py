"""Calibrating a system, so that no trial meets a calibration that was trained on it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from spkver.scoring.calibration import Calibration
from spkver.scoring.calibration_training import train_calibration
from spkver.system import sides
from spkver.system.configured import System
from spkver.system.fusion import Evidence, Fusion
from spkver.system.steps import VOICE

FOLDS = 3
MOST_NONTARGETS = 60_000
"""Of one list. More would only take time and memory."""
UNCALIBRATED = (
    "NOT CALIBRATED: there are too few labelled trials to train a fusion, so this is a fixed "
    "weighted sum. Add a labelled dev list to get likelihood ratios."
)


@dataclass(frozen=True)
class Lesson:
    """Labelled trials, with (trials,) arrays. Speakers have the same numbers in every lesson."""

    evidence: Evidence
    target: np.ndarray
    model_speaker: np.ndarray
    test_speaker: np.ndarray
    weights: np.ndarray | None = None
    """How much each trial counts within its lesson. All lessons count the same."""


class Calibrated(NamedTuple):
    fusion: Fusion
    """Trained on all the lessons or, if that was impossible, a fixed weighted sum."""
    trained: bool
    held_out: np.ndarray
    """The first lesson's ratios, each from a calibration that never met its model's speaker."""
    uncalibrated: int
    """How many of those come from the fixed sum, as too few other trials were left."""


def calibrate(
    system: System,
    members: Sequence[str],
    lessons: Sequence[Lesson],
    prior: float = 0.5,
    quality: bool = True,
    map_over: Callable[..., Iterable[Calibration | None]] = map,
) -> Calibrated:
    """Fuse `members`, which may include outside scores. `map_over` may run in parallel.

    The first lesson is a corpus's own list. Any others are made from the same speakers.
    """
    fallback = _fixed_sum(system, members)
    if not lessons:
        return Calibrated(fallback, False, np.zeros(0), 0)
    names = _measure_names(system, members, lessons, quality)
    parts = [_training_rows(lesson, members, names) for lesson in lessons]
    tables = [np.concatenate(part) for part in zip(*parts, strict=True)]
    speakers = len(np.unique(lessons[0].model_speaker))
    train = partial(_train_without, tables, _tolerances(names, tables[1]), prior, speakers)
    whole, *by_fold = map_over(train, [None, *range(FOLDS)])
    if whole is None:
        return Calibrated(fallback, False, fallback.llr(lessons[0].evidence), 0)

    own = lessons[0]
    held_out, uncalibrated = np.empty(len(own.target)), 0
    for fold, calibration in enumerate(by_fold):
        rows = own.model_speaker % FOLDS == fold
        fusion = Fusion([*members], names, calibration) if calibration else fallback
        held_out[rows] = fusion.llr(own.evidence, np.flatnonzero(rows))
        uncalibrated += 0 if calibration else int(rows.sum())
    return Calibrated(Fusion([*members], names, whole), True, held_out, uncalibrated)


def _fixed_sum(system: System, members: Sequence[str]) -> Fusion:
    own = [name for name in members if name in system.subsystems]
    weights = [system.subsystems[name].weight / len(own) for name in own]
    centres = np.array([system.subsystems[name].neutral for name in own])
    none = np.zeros(0)
    return Fusion(own, [], Calibration.linear(np.array([[0, *weights]]), centres, none, none))


def _measure_names(
    system: System, members: Sequence[str], lessons: Sequence[Lesson], quality: bool
) -> list[str]:
    """The members' own measures and those of the sides."""
    names = {name for lesson in lessons for name in lesson.evidence.measures if quality}
    if set(members) <= set(system.members("pitch")):
        names -= set(sides.SPECTRAL)
    owners = {*members, sides.PREFIX}
    return sorted(n for n in names if n.split("/")[0] in owners and not n.endswith(f"/{VOICE}"))


def _tolerances(names: Sequence[str], measures: np.ndarray) -> np.ndarray:
    """A ratio is halved if a side's typicalities fall short by a standard deviation on average."""
    tolerances = np.full((2, len(names)), np.inf)
    for row, other_side in zip(tolerances, ("/test_", "/model_"), strict=True):
        own = [n for n in names if n.endswith("typicality") and other_side not in n]
        of_subsystems = sum(name not in sides.TOLERANCES for name in own)
        for name in own:
            values = measures[:, names.index(name)]
            if name in sides.TOLERANCES:
                row[names.index(name)] = sides.TOLERANCES[name]
            elif not np.isnan(values).all() and (spread := np.nanstd(values)):
                row[names.index(name)] = spread * np.sqrt(of_subsystems)
    return tolerances


def _training_rows(
    lesson: Lesson, members: Sequence[str], names: Sequence[str]
) -> tuple[np.ndarray, ...]:
    """The scores, measures, labels, weights and both sides' folds of the trials to train on."""
    nontargets = np.flatnonzero(~lesson.target)
    if len(nontargets) > MOST_NONTARGETS:
        nontargets = np.random.default_rng(0).choice(nontargets, MOST_NONTARGETS, replace=False)
    rows = np.r_[np.flatnonzero(lesson.target), nontargets]
    target = lesson.target[rows]
    weights = np.ones(len(rows)) if lesson.weights is None else lesson.weights[rows]
    for kind in (target, ~target):
        weights[kind] /= weights[kind].sum()
    folds = np.c_[lesson.model_speaker[rows], lesson.test_speaker[rows]] % FOLDS
    scores, measures = lesson.evidence.tables(members, names, rows)
    return scores, measures.astype(np.float32), target, weights, folds


def _train_without(
    tables: list[np.ndarray], tolerances: np.ndarray, prior: float, speakers: int, fold: int | None
) -> Calibration | None:
    """Train on the trials that have none of a fold's speakers on either side."""
    scores, measures, target, weights, folds = tables
    kept = (folds != fold).all(axis=1)
    return train_calibration(scores, measures, target, weights * kept, tolerances, prior, speakers)
