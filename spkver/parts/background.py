"""A UBM, and the statistics of augmented training speech under it.

Supervectors and i-vectors both start here, whatever their features are.
"""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from pydantic import Field

from spkver.plugin.recording import Recording
from spkver.plugin.training import Augmentation, Stored, TrainingSet
from spkver.storage import Arrays

if TYPE_CHECKING:
    from spkver.cepstral.gmm import Gmm

Extract = Callable[[Recording], np.ndarray]
"""Gives (frames, dimensions)."""
UBM_PASSES, FRAMES_EACH = 8, 400
FRAMES_PER_SECOND = 60
"""About so many frames of a second of speech are of use to any front end."""


class Background(Augmentation):
    """A plugin's options inherit from it."""

    components: int = Field(256, ge=1, le=2048, description="Gaussians in the UBM.")
    sharpness: float = Field(0.5, gt=0, le=1, description="Below 1, posteriors are softened.")


class Trained(NamedTuple):
    ubm: "Gmm"
    records: list[Stored]
    """Each piece's `counts` and `sums`: see `centred_statistics`."""
    labels: np.ndarray
    """Each piece's speaker, numbered from 0. A change of speed makes a new one."""
    overlapped: np.ndarray


def train_ubm(
    options: Background, pieces: TrainingSet, extract: Extract, features: int = 0
) -> "tuple[Gmm, np.ndarray] | None":
    """A UBM of the first `features`, or of all, and some whole frames that it was trained on.

    None if the pieces give next to no frames.
    """
    from spkver.parts.ubm import MIN_FRAMES_EACH, StoredFrames

    if not pieces.speakers:
        return None
    wanted = FRAMES_EACH * options.components
    some = pieces.sample(max(wanted / FRAMES_PER_SECOND, 1800))
    frames = StoredFrames(some, extract, features)
    if frames.frames < MIN_FRAMES_EACH:
        return None
    ubm = frames.train(frames.seed(options.components), UBM_PASSES, wanted)
    return ubm, frames.gather(wanted if features else 0)


def train_background(options: Background, data: TrainingSet, extract: Extract) -> Trained | None:
    """None if the training set gives next to no frames."""
    pieces = data.copies(options)
    if (trained := train_ubm(options, pieces, extract)) is None:
        return None
    ubm, _ = trained
    records = pieces.compute(partial(_statistics, extract, ubm, options.sharpness))
    kept = np.flatnonzero([record.load() is not None for record in records])
    labels = np.unique(np.array(pieces.speakers)[kept], return_inverse=True)[1]
    return Trained(ubm, [records[i] for i in kept], labels, np.array(pieces.overlapped)[kept])


def _statistics(extract: Extract, ubm: "Gmm", sharpness: float, piece: Recording) -> Arrays | None:
    from spkver.cepstral.gmm import centred_statistics

    if not len(frames := extract(piece)):
        return None
    counts, sums = centred_statistics(ubm, frames, sharpness)
    return {"counts": counts, "sums": sums}
