"""The `ivector` subsystem."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from functools import partial, reduce
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from spkver import Arrays, Recording, SpkverError, Subsystem, hookimpl
from spkver.parts.backend import BackendOptions, Scoring
from spkver.parts.background import Background, train_background
from spkver.parts.frontend import FrontEnd, cepstral_frames
from spkver.parts.vector_subsystem import VectorSubsystem
from spkver.storage import nest, unnest

from .extractor import Extractor

if TYPE_CHECKING:
    from spkver import Stored, TrainingSet

PARTS, BATCH = 16, 256


class Ivector(VectorSubsystem):
    """I-vectors with LDA and PLDA, for training sets with many speakers."""

    name = "ivector"
    weight = 0.5

    class Options(FrontEnd, Background, BackendOptions):
        pieces: int = Field(100_000, ge=10, description="The most 10 s pieces to train on.")
        rank: int = Field(200, ge=1, le=1000, description="The i-vector's dimensions.")
        passes: int = Field(4, ge=1, description="EM passes for the extractor.")
        scoring: Scoring = Field("plda", description="How vectors are compared.")

    def train(self, data: TrainingSet) -> None:
        options = self.options
        extract = partial(cepstral_frames, options)
        if (trained := train_background(options, data, extract)) is None:
            raise SpkverError("The training set has no speech. Check its audio.")
        ubm, records, labels, *_ = trained
        size = -(-len(records) // PARTS)
        parts = [records[start : start + size] for start in range(0, len(records), size)]
        shape = *ubm.means.shape, max(1, min(options.rank, len(labels) // 4))
        extractor = Extractor(0.02 * np.random.default_rng(data.seed).standard_normal(shape))
        for _ in range(options.passes):
            extractor = extractor.maximise(_add(data.map(partial(_expect, extractor), parts)))
        self.state = nest("ubm", ubm.arrays()) | {"loadings": extractor.loadings}
        vectors = np.vstack([*data.map(partial(_extract, extractor), parts)])
        # The front end has one band for all recordings, so no band needs an offset.
        self.learn([self.summarise(vector[None], math.inf) for vector in vectors], labels)

    def load(self, state: Arrays) -> None:
        from spkver.cepstral.gmm import Gmm

        self.state = state
        self.ubm, self.extractor = Gmm(**unnest("ubm", state)), Extractor(state["loadings"])

    def extract(self, recording: Recording) -> np.ndarray | None:
        from spkver.cepstral.gmm import centred_statistics

        frames = cepstral_frames(self.options, recording)
        if not len(frames):
            return None
        counts, sums = centred_statistics(self.ubm, frames, self.options.sharpness)
        return self.extractor.extract(counts[None], sums[None])


def _batches(records: list[Stored]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The pieces' counts and sums, enough at a time for efficient matrix products."""
    for start in range(0, len(records), BATCH):
        held = [record.load() or {} for record in records[start : start + BATCH]]
        yield np.array([a["counts"] for a in held]), np.array([a["sums"] for a in held])


def _add(results: Iterable[list[np.ndarray]]) -> list[np.ndarray]:
    return reduce(lambda a, b: [x + y for x, y in zip(a, b, strict=True)], results)


def _expect(extractor: Extractor, records: list[Stored]) -> list[np.ndarray]:
    return _add(extractor.expect(*batch) for batch in _batches(records))


def _extract(extractor: Extractor, records: list[Stored]) -> np.ndarray:
    return np.vstack([extractor.extract(*batch) for batch in _batches(records)])


@hookimpl
def spkver_subsystems() -> list[type[Subsystem]]:
    return [Ivector]
