"""A UBM, and the statistics of augmented training speech under it.

Supervectors and i-vectors both start here, whatever their features are.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from pydantic import Field

from spkver.plugin import Arrays, Options
from spkver.plugin.recording import Recording

if TYPE_CHECKING:
    from spkver.cepstral.copies import Copier
    from spkver.cepstral.gmm import Gmm
    from spkver.runner.shards import Stored
    from spkver.runner.training import TrainingSet

Extract = Callable[[Recording, "np.random.Generator | None"], np.ndarray]
"""Gives (frames, dimensions). It gets a generator only for a training copy, which it may vary."""
UBM_PASSES, FRAMES_EACH = 10, 600


class Trained(NamedTuple):
    ubm: Gmm
    records: list[Stored]
    """For each recording, its pieces' `counts` and `sums`: see `centred_statistics`."""
    labels: np.ndarray
    """Each piece's speaker, numbered from 0. A change of speed makes a new one."""
    overlapped: np.ndarray


class Background(Options):
    """A plugin's options inherit from it."""

    components: int = Field(256, ge=1, le=2048, description="Gaussians in the UBM.")
    sharpness: float = Field(0.5, gt=0, le=1, description="Below 1, posteriors are softened.")
    pieces: int = Field(5000, ge=10, description="10 s pieces to train on, copies included.")
    copies: float = Field(4, ge=1, description="The most copies of one piece, itself included.")
    speeds: bool = Field(True, description="Make more speakers by changing the speed.")
    channels: float = Field(0.5, ge=0, le=1, description="The share of copies with a new channel.")
    overlaps: float = Field(0.2, ge=0, le=1, description="The share with a second talker.")

    def train_background(self, data: TrainingSet, rate: int, extract: Extract) -> Trained | None:
        """None if the training set gives next to no frames."""
        from spkver.cepstral.copies import PIECE_SECONDS, SPEEDS, Copier
        from spkver.parts.ubm import MIN_FRAMES_EACH, StoredFrames

        copier = Copier.of(data, rate, self.speeds, self.channels, self.overlaps)
        wanted = FRAMES_EACH * self.components
        # About half of all frames are speech. Copies make up for a small training set.
        some = data.sample(max(wanted / 50, 1800))
        count = float(np.clip(wanted / 50 / some.seconds, 1, self.copies))
        frames = StoredFrames(some, partial(_frames, copier, count, extract))
        if frames.frames < MIN_FRAMES_EACH:
            return None
        ubm = frames.train(frames.seed(self.components), UBM_PASSES, wanted)

        budget = self.pieces * PIECE_SECONDS
        data = data.sample(budget / min(self.copies, 2), each=4)
        count = float(np.clip(budget / data.seconds, 1, self.copies))
        records = data.compute(partial(_statistics, copier, count, extract, ubm, self.sharpness))
        speakers = np.unique(data.speakers, return_inverse=True)[1]
        kept, labels, overlapped = [], [], []
        for record, speaker in zip(records, speakers, strict=True):
            if arrays := record.load():
                kept.append(record)
                labels += list(speaker * len(SPEEDS) + arrays["speed"])
                overlapped += list(arrays["overlapped"])
        if not kept:
            return None
        return Trained(ubm, kept, np.unique(labels, return_inverse=True)[1], np.array(overlapped))


def _frames(copier: Copier, count: float, extract: Extract, recording: Recording) -> np.ndarray:
    copies = copier.copies(recording, count, original=False)
    return np.vstack([extract(copy.recording, copy.rng) for copy in copies])


def _statistics(
    copier: Copier, count: float, extract: Extract, ubm: Gmm, sharpness: float, recording: Recording
) -> Arrays | None:
    from spkver.cepstral.gmm import centred_statistics

    rows = []
    for copy in copier.copies(recording, count, original=True):
        if len(frames := extract(copy.recording, copy.rng)):
            counts, sums = centred_statistics(ubm, frames, sharpness)
            rows.append((counts, sums, copy.speed, copy.overlapped))
    columns = map(np.array, zip(*rows, strict=True))
    return (
        dict(zip(("counts", "sums", "speed", "overlapped"), columns, strict=True)) if rows else None
    )
