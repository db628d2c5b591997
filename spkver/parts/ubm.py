"""Training a universal background model on a training set, streamed from disk."""

import logging
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import zip_longest

import numpy as np

from spkver.cepstral.gmm import Gmm, seed_gmm, statistics, train_em
from spkver.cepstral.shortlists import listed_statistics, shortlist
from spkver.errors import SpkverError
from spkver.plugin import Arrays
from spkver.plugin.recording import Recording
from spkver.plugin.training import Stored, TrainingSet

PARTS = 16
"""An E-step is cut into this many jobs whatever the workers, so that they can't change its sums."""
MAX_PART_FRAMES = 250_000
MAX_HELD_FRAMES = 40_000
"""A worker keeps a part with no more frames in memory, for the next pass."""
MIN_FRAMES_EACH = 50
FEWEST_LISTED_PASSES = 2
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Part:
    """One job's frames. Its `key` alone identifies it, in any process."""

    key: uuid.UUID
    records: list[Stored] = field(compare=False)
    share: float = field(compare=False)
    columns: slice = field(compare=False)
    hold: bool = field(compare=False)

    def frames(self) -> np.ndarray:
        return _held(self) if self.hold else self.load()

    def load(self) -> np.ndarray:
        return np.ascontiguousarray(_gather(self.records, self.share)[:, self.columns])


class StoredFrames:
    """The features of a training set, on disk, in random order within each recording."""

    def __init__(
        self, data: TrainingSet, extract: Callable[[Recording], np.ndarray], features: int = 0
    ) -> None:
        """Mixtures see only the first `features` of each frame, unless that is 0."""
        self.data, self.columns = data, slice(features or None)
        self.records = data.compute(partial(_shuffled, extract, data.seed))
        size = int(np.clip(data.seconds * 100 / PARTS, 20_000, MAX_PART_FRAMES))
        count = min(len(self.records), max(1, round(data.seconds * 100 / size)))
        self.parts = [self.records[start::count] for start in range(count)]
        self.frames = sum(data.map(_count, self.parts))

    def train(self, gmm: Gmm, passes: int, frames: int | None = None, earlier: int = 0) -> Gmm:
        """EM on about `frames` frames, or on all, for a mixture that has had `earlier` passes.

        The more passes it has had, the less it moves. So the components near each frame are
        listed once for as many further passes.
        """
        share = 1 if frames is None else min(1, frames / self.frames)
        hold = passes > 1 and share * self.frames / len(self.parts) <= MAX_HELD_FRAMES
        parts = [_Part(uuid.uuid4(), records, share, self.columns, hold) for records in self.parts]
        done = 0
        while done < passes:
            count = min(max(earlier + done, 1), passes - done)
            worth_listing = count >= FEWEST_LISTED_PASSES
            lists = self.data.keep(partial(_shortlist, gmm), parts) if worth_listing else []
            gmm = train_em(gmm, partial(self._expect, list(zip_longest(parts, lists))), count)
            done += count
        _held.cache_clear()
        return gmm

    def _expect(self, jobs: list[tuple[_Part, Stored | None]], gmm: Gmm) -> np.ndarray:
        return sum(self.data.map(partial(_statistics, gmm), jobs), np.zeros(1))

    def seed(self, components: int) -> Gmm:
        """A mixture to start EM from, with fewer components if the frames cannot support them."""
        if self.frames < MIN_FRAMES_EACH:
            raise SpkverError("The training set has no speech. Check its audio.")
        if (supported := self.frames // MIN_FRAMES_EACH) < components:
            log.info("With %d training frames, using only %d Gaussians.", self.frames, supported)
            components = supported
        frames = self.gather(100 * components)[:, self.columns]
        return seed_gmm(frames, components, np.random.default_rng(self.data.seed))

    def gather(self, frames: int) -> np.ndarray:
        """About so many frames, with all their features, from all the recordings."""
        share = min(1, frames / self.frames)
        return np.vstack([*self.data.map(partial(_gather, share=share), self.parts)])


def _shuffled(extract: Callable[[Recording], np.ndarray], seed: int, r: Recording) -> Arrays:
    frames = extract(r)
    return {"frames": frames.take(np.random.default_rng(seed).permutation(len(frames)), axis=0)}


def _gather(records: list[Stored], share: float) -> np.ndarray:
    arrays = [(record.load() or {})["frames"] for record in records]
    return np.vstack([frames[: int(np.ceil(share * len(frames)))] for frames in arrays])


def _count(records: list[Stored]) -> int:
    return sum(len((record.load() or {})["frames"]) for record in records)


@lru_cache(maxsize=PARTS)
def _held(part: _Part) -> np.ndarray:
    return part.load()


def _shortlist(gmm: Gmm, part: _Part) -> Arrays:
    return shortlist(gmm, part.frames())


def _statistics(gmm: Gmm, job: tuple[_Part, Stored | None]) -> np.ndarray:
    part, stored = job
    if listed := stored and stored.load():
        return listed_statistics(gmm, part.frames(), listed)
    return statistics(gmm, part.frames())
