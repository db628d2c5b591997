"""Training compensated GMM supervectors of any frame features."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from spkver.parts.background import Background, Extract, train_ubm
from spkver.plugin.options import AfterTraining, OnlyScoring
from spkver.plugin.recording import Recording
from spkver.plugin.training import Stored, TrainingSet
from spkver.scoring.normalise import unit
from spkver.scoring.plda import covariances, diagonalise
from spkver.storage import Arrays, nest

if TYPE_CHECKING:
    from spkver.cepstral.aligned import Aligner

MAX_COHORT = 256
VOICE_DIRECTIONS, VOICE_SHRINKAGE = 100, 0.3


class SupervectorOptions(Background):
    relevance: float = Field(3, gt=0, description="MAP's relevance factor.")
    emphasis: float = Field(
        0, ge=0, le=2, description="How much more the features that tell speakers apart count."
    )
    rank: int = Field(200, ge=1, le=2000, description="The number of directions that are shrunk.")
    between: float = Field(0.2, ge=0, le=1, description="The weight of speaker variation in them.")
    power: float = Field(1.3, ge=0, description="How hard to shrink: 1 whitens, 0 leaves alone.")
    discount: OnlyScoring[float] = Field(
        4, ge=0, description="The most that a shared channel takes off a score."
    )
    voice: OnlyScoring[float] = Field(
        0, ge=0, description="The most that agreement in the speakers' main directions adds."
    )
    cohort: AfterTraining[int] = Field(
        40, ge=0, description="The nearest speakers in s-norm; 0 turns it off."
    )


def train_supervectors(
    options: SupervectorOptions, data: TrainingSet, extract: Extract, aligning: int = 0
) -> Arrays:
    """The state for `Supervectors`. It is empty if the training set gives no frames.

    `data` are the pieces to train on, usually `copies`. If `aligning` is not 0, so many leading
    features only assign frames to Gaussians.
    """
    from spkver.cepstral import compensation
    from spkver.cepstral.aligned import Aligner
    from spkver.cepstral.overlap import train_detector

    if (trained := train_ubm(options, data, extract, aligning)) is None:
        return {}
    aligner = Aligner.fit(*trained, aligning)
    records = data.compute(partial(_describe, options, extract, aligner))
    vectors, counts, kept = _gather(records, aligner)
    labels = np.unique(np.array(data.speakers)[kept], return_inverse=True)[1]
    vectors -= (mean := vectors.mean(axis=0))
    if options.emphasis:
        features = aligner.means.shape[1]
        emphasis = compensation.separations(vectors, labels, features) ** options.emphasis
        gains = np.tile(emphasis, len(aligner.means))
        vectors *= gains
        mean *= gains
        aligner = aligner.emphasising(emphasis)
    directions, gains, speakers = compensation.nuisance_directions(
        vectors, labels, options.rank, options.between, options.power, data.seed
    )
    along = vectors @ directions.T
    along += np.float32(1 - np.sqrt(options.between)) * (speakers @ directions.T)[labels]
    best_known = np.argsort(-np.bincount(labels), kind="stable")[:MAX_COHORT]
    cohort = compensation.as_model(speakers[best_known], directions, gains)
    return nest("ubm", aligner.ubm.arrays()) | {
        "feature_means": aligner.means,
        "feature_deviations": aligner.deviations,
        "mean": mean,
        "directions": compensation.quantise(directions),
        "gains": gains,
        "voice": _voice_transform(along, labels),
        "cohort": compensation.quantise(cohort),
        "overlap": train_detector(counts, np.array(data.overlapped)[kept]),
    }


def _describe(
    options: SupervectorOptions, extract: Extract, aligner: "Aligner", piece: Recording
) -> Arrays | None:
    from spkver.cepstral.compensation import FULL_SCALE, quantise, supervectors

    if not len(frames := extract(piece)):
        return None
    counts, sums, *_ = aligner.statistics(frames, options.sharpness)
    vector = supervectors(counts, sums, aligner.ubm.weights, options.relevance)
    peak = np.abs(vector).max() + np.float32(1e-20)
    return {
        "counts": counts,
        "vector": quantise(vector / peak),
        "step": np.array(peak / FULL_SCALE),
    }


def _gather(records: list[Stored], aligner: "Aligner") -> tuple[np.ndarray, np.ndarray, list[int]]:
    """The vectors and counts of the pieces that have any, and those pieces' places."""
    vectors = np.empty((len(records), aligner.means.size), np.float32)
    counts, kept = [], list[int]()
    for place, record in enumerate(records):
        if arrays := record.load():
            np.multiply(arrays["vector"], arrays["step"], out=vectors[len(kept)])
            counts.append(arrays["counts"])
            kept.append(place)
    return vectors[: len(kept)], np.array(counts), kept


def _voice_transform(along: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """From coordinates along the shrunk directions to those that best tell speakers apart.

    Shrinking suits long recordings. A short one shows little but these broad traits of a voice.
    """
    within, between = covariances(unit(along).astype(np.float64), labels)
    transform, between = diagonalise(within, between, VOICE_SHRINKAGE)
    reliabilities = np.sqrt(between / (1 + between))
    return (transform * reliabilities)[:, :VOICE_DIRECTIONS].astype(np.float32)
