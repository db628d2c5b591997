"""Adapting a trained system to a sample of recordings, and checking that this helped."""

import logging
from dataclasses import dataclass, field, replace

import numpy as np

from spkver.errors import SpkverError
from spkver.evaluation.costs import DEFAULT_COST
from spkver.evaluation.metrics import Metrics, evaluate
from spkver.scoring.recalibration import recalibrate
from spkver.system.exported import ExportedSystem
from spkver.system.fusion import Evidence, Fusion
from spkver.system.sample import Sample
from spkver.system.trained import TrainedSystem
from spkver.system.verdict import MIN_SPEECH

FEWEST_RECORDINGS, FEWEST_SPEAKERS, FOLDS = 10, 6, 3
ONE_VOICE = 0.9
"""If more of the pairs of unlabelled recordings have a positive ratio, they are of one person."""
TWO_VOICES = 0.4
"""If more are accepted, and few of the rest are in doubt, they are of two."""
MORE_ACCEPTED = 0.02
"""The share of unlabelled pairs by which those that are accepted may grow by chance."""
PLAUSIBLE = 0.15
"""If more pairs than this are accepted even after adapting, the audio stays unfamiliar."""
LEAST_GAIN = 0.01
"""A change is kept only if it takes this share off the cross-validated Cllr."""
RECALIBRATION_GAIN = 0.1
"""The share that recalibrating must take off an adapted system's. Less is often chance."""
CHANCE_EER = 0.42
BEFORE, ADAPTED, RECALIBRATED, BOTH = "before", "adapted", "recalibrated", "adapted, recalibrated"
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Adaptation:
    """What `adapt` found and did. Printing it gives the command's report."""

    recordings: int
    """How many had enough speech."""
    changed: bool
    notes: list[str]
    figures: dict[str, Metrics] = field(default_factory=dict)
    """With labels: cross-validated figures from `before`, for each change tried, and `after`."""

    def __str__(self) -> str:
        lines = [f"Learnt from {self.recordings} recordings."]
        if self.figures:
            lines.append(
                f"{'cross-validated':<22}  Cllr     EER  impostors accepted  targets missed"
            )
        for name, own in self.figures.items():
            rates = f"{own.eer:7.1%} {own.accepted:19.1%} {own.missed:15.1%}"
            lines.append(f"{name:<22} {own.cllr:5.3f} {rates}")
        return "\n".join([*lines, *self.notes])


def adapt_system(system: TrainedSystem, sample: Sample) -> tuple[ExportedSystem, Adaptation]:
    """The new system, and the report. Refuses a sample that is too small or unsuitable."""
    if (usable := int(np.count_nonzero(sample.seconds >= MIN_SPEECH))) < FEWEST_RECORDINGS:
        raise SpkverError(
            f"only {usable} of the recordings have {MIN_SPEECH:g} s of speech or more, and "
            f"adapting needs {FEWEST_RECORDINGS}. Add recordings: a hundred, of twenty speakers "
            "or more, work well."
        )
    if sample.target is None:
        return _without_labels(system, sample, usable)
    return _with_labels(system, sample, usable)


def _without_labels(
    system: TrainedSystem, sample: Sample, usable: int
) -> tuple[ExportedSystem, Adaptation]:
    """Most pairs of recordings are of two people, so the check is how many are accepted."""
    log.info("Comparing the recordings.")
    seconds = sample.seconds[sample.pairs].min(axis=1)
    longer = seconds >= max(np.median(seconds), MIN_SPEECH)
    if not longer.any():
        raise SpkverError("most of the recordings have too little speech. Leave those out.")
    # Caution about unfamiliar audio would hide how alike the pairs are, so it is set aside here.
    evidence = sample.evidence(system)
    fusion = _familiar(system.fusion, evidence, seconds >= MIN_SPEECH)
    unadapted = fusion.llr(evidence)[longer]
    _check_several_voices(unadapted)
    adapted = system.adapted(sample.learn(system))
    if not any(adapted.exported.adaptations.values()):
        note = "The recordings have no channel in common to remove, so the system is unchanged."
        return system.exported, Adaptation(usable, False, [note])
    evidence = sample.evidence(adapted)
    before, after = _accepted(unadapted), _accepted(fusion.llr(evidence)[longer])
    notes = [f"Pairs that sound like one speaker: {before:.1%} before, and {after:.1%} after."]
    if after > before + MORE_ACCEPTED:
        notes.append("That is no better, so the system is unchanged.")
        return system.exported, Adaptation(usable, False, notes)
    if after > PLAUSIBLE:
        notes.append("That is still many, so any caution about unfamiliar audio is kept.")
        fusion = system.fusion
    if (typical := float(np.median(fusion.llr(evidence)[longer]))) > 0:
        fusion = replace(fusion, calibration=fusion.calibration.corrected(1, -typical))
        notes.append(f"Most pairs still looked alike, so every ratio is lowered by {typical:.1f}.")
    notes.append("Without labels, missed targets cannot be counted. Test it on labelled trials.")
    return replace(adapted.exported, fusion=fusion), Adaptation(usable, True, notes)


def _familiar(fusion: Fusion, evidence: Evidence, rows: np.ndarray) -> Fusion:
    """A fusion that no longer shrinks the ratios of audio like that of these trials."""
    _, measures = evidence.tables(fusion.members, fusion.measures, rows)
    return replace(fusion, calibration=fusion.calibration.familiar_with(measures))


def _check_several_voices(ratios: np.ndarray) -> None:
    """A shared channel also gets many pairs accepted, but it leaves many others in doubt."""
    accepted, positive = _accepted(ratios), float(np.mean(ratios > 0))
    in_doubt = positive - accepted
    if positive > ONE_VOICE or (accepted > TWO_VOICES and in_doubt < accepted / 5):
        raise SpkverError(
            f"the recordings seem to be of only one or two speakers: {positive:.0%} of their pairs "
            "sound like one person. Adapting would remove those voices. Add other speakers or, if "
            "there are many already, say who is who and leave out --unlabelled."
        )


def _accepted(ratios: np.ndarray) -> float:
    return float(np.mean(ratios > DEFAULT_COST.threshold))


def _with_labels(
    system: TrainedSystem, sample: Sample, usable: int
) -> tuple[ExportedSystem, Adaptation]:
    """Try each change on speakers that it has not learnt from, and keep the best."""
    folds = _folds(sample)
    evidence = sample.evidence(system)
    figures = _cross_validate(system, sample, evidence, folds)
    if min(own.eer or 0 for own in figures.values()) > CHANCE_EER:
        raise SpkverError(
            "the system cannot tell the labelled speakers apart at all. Check that the labels or "
            "subfolders name speakers, or use --unlabelled."
        )
    cllr = {name: own.cllr or 0 for name, own in figures.items()}
    # Recalibration alone can win by the luck of few speakers, but it never separates them better.
    separates_better = (figures[ADAPTED].min_cllr or 0) < (figures[BEFORE].min_cllr or 0)
    best = min(cllr, key=cllr.__getitem__)
    if separates_better:
        best = BOTH if cllr[BOTH] < (1 - RECALIBRATION_GAIN) * cllr[ADAPTED] else ADAPTED
    if cllr[best] >= (1 - LEAST_GAIN) * cllr[BEFORE]:
        note = "No change was better on held-out speakers, so the system is unchanged."
        figures["after"] = figures[BEFORE]
        return system.exported, Adaptation(usable, False, [note], figures)
    if best in (ADAPTED, BOTH):
        system = system.adapted(sample.learn(system))
        evidence = sample.evidence(system)
    everything = np.ones(len(evidence), bool)
    fusion = _familiar(system.fusion, evidence, everything)
    if best != ADAPTED:
        fusion = _recalibrated(fusion, evidence, sample, everything)
    figures["after"] = figures[best]
    report = Adaptation(usable, True, [f"The new system is: {best}."], figures)
    return replace(system.exported, fusion=fusion), report


def _folds(sample: Sample) -> np.ndarray:
    """(recordings,) the fold of each one's speaker. Those with target trials are dealt first."""
    assert sample.speakers is not None
    assert sample.target is not None
    enough = sample.seconds[sample.pairs].min(axis=1) >= MIN_SPEECH
    tried = np.unique(sample.speakers[sample.pairs[sample.target & enough, 0]])
    if len(tried) < FEWEST_SPEAKERS:
        raise SpkverError(
            f"recalibrating needs {FEWEST_SPEAKERS} speakers with two recordings or more, and "
            f"there are only {len(tried)}. Add speakers; twenty or more work well."
        )
    order = np.r_[tried, np.setdiff1d(sample.speakers, tried)]
    fold = np.empty(order.max() + 1, int)
    fold[order] = np.arange(len(order)) % FOLDS
    return fold[sample.speakers]


def _cross_validate(
    system: TrainedSystem, sample: Sample, evidence: Evidence, folds: np.ndarray
) -> dict[str, Metrics]:
    """Each fold's own trials are scored with what was learnt from the other folds' speakers."""
    assert sample.target is not None
    fusion, sides = system.fusion, folds[sample.pairs]
    ratios = {name: np.zeros(len(sides)) for name in (BEFORE, ADAPTED, RECALIBRATED, BOTH)}
    held_out = sides[:, 0] == sides[:, 1]
    for fold in range(FOLDS):
        log.info("Cross-validating, part %d of %d.", fold + 1, FOLDS)
        own, others = np.flatnonzero((sides == fold).all(axis=1)), (sides != fold).all(axis=1)
        if sample.target[others].all() or sample.target[held_out].all():
            raise SpkverError("there are too few impostor trials. Add some, or use --unlabelled.")
        adapted = sample.evidence(system.adapted(sample.learn(system, folds != fold)))
        familiar = _familiar(fusion, evidence, others)
        tried = {
            BEFORE: (fusion, evidence),
            ADAPTED: (familiar, adapted),
            RECALIBRATED: (_recalibrated(familiar, evidence, sample, others), evidence),
            BOTH: (_recalibrated(familiar, adapted, sample, others), adapted),
        }
        for name, (candidate, scored) in tried.items():
            ratios[name][own] = candidate.llr(scored, own)
    return {name: evaluate(llr[held_out], sample.target[held_out]) for name, llr in ratios.items()}


def _recalibrated(fusion: Fusion, evidence: Evidence, sample: Sample, rows: np.ndarray) -> Fusion:
    assert sample.speakers is not None
    assert sample.target is not None
    speakers = len(np.unique(sample.speakers[sample.pairs[rows & sample.target, 0]]))
    scores, measures = evidence.tables(fusion.members, fusion.measures, rows)
    calibration = recalibrate(fusion.calibration, scores, measures, sample.target[rows], speakers)
    return replace(fusion, calibration=calibration)
