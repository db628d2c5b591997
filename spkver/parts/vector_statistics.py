"""What a back end needs to know of the training vectors, and of those from the place of use.

A network's vector moves in much the same direction whenever the speech loses its high frequencies.
So recordings are sorted into three bands, and each band's offset is learnt and taken away.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from spkver.errors import SpkverError
from spkver.plugin.recording import WIDEBAND_HERTZ
from spkver.scoring.plda import class_means, covariances

BAND_EDGES = (WIDEBAND_HERTZ, 7000)
"""In Hz. They part telephone speech, speech that a codec has narrowed, and full wideband speech."""
BANDS = len(BAND_EDGES) + 1
MAX_COHORT = 2000
OFFSET_PRIOR = 10
"""With so many vectors, half of a band's offset is believed."""
MOST_UNLABELLED = 4000
FEWEST_VOICES = 4

Labels = Sequence[object] | np.ndarray


def band_of(bandwidth: float) -> np.ndarray:
    """(BANDS,) shares: 1 for the band of this many hertz, and 0 for the others."""
    return np.eye(BANDS, dtype=np.float32)[np.searchsorted(BAND_EDGES, bandwidth)]


class Statistics(NamedTuple):
    """All but `offsets` describe the vectors once those are removed. No utterance is kept."""

    offsets: np.ndarray
    """(BANDS, dimensions) from the band that most of the training set is in."""
    mean: np.ndarray
    within: np.ndarray
    between: np.ndarray
    cohort: np.ndarray
    """The means of up to MAX_COHORT speakers."""
    speakers: np.ndarray
    """How many there were."""

    @classmethod
    def of(cls, vectors: np.ndarray, bands: np.ndarray, speakers: Labels) -> Self:
        """From (vectors, dimensions), each one's `band_of`, and each one's speaker."""
        names, labels = np.unique(np.asarray(speakers), return_inverse=True)
        if len(names) < 2:
            raise SpkverError("The training set needs speech from at least two speakers.")
        vectors = vectors.astype(np.float64)
        offsets = _band_offsets(vectors, bands.astype(np.float64), labels)
        vectors -= bands @ offsets
        cohort = class_means(vectors, labels)[:: len(names) // MAX_COHORT + 1]
        within, between = covariances(vectors, labels)
        return cls(offsets, vectors.mean(axis=0), within, between, cohort, np.array(len(names)))

    def local_offsets(
        self, vectors: np.ndarray, bands: np.ndarray, speakers: Labels | None
    ) -> np.ndarray:
        """What the place of use adds to `offsets`. It is 0 in a band with too few voices."""
        gaps = vectors - bands @ self.offsets - self.mean
        offsets = np.zeros_like(self.offsets)
        for band in range(BANDS):
            rows = np.flatnonzero(bands.argmax(axis=1) == band)
            rows = rows[:: len(rows) // MOST_UNLABELLED + 1]
            if speakers is None:
                alike = self._seem_alike(gaps[rows])
            else:
                alike = np.asarray(speakers)[rows, None] == np.asarray(speakers)[rows]
            # Each voice counts once, however often it was recorded.
            weights = 1 / alike.sum(axis=1)
            if (voices := weights.sum()) >= FEWEST_VOICES:
                offsets[band] = self._due_to_channel(weights @ gaps[rows] / voices, voices)
        return offsets

    def _seem_alike(self, vectors: np.ndarray) -> np.ndarray:
        """Which pairs may be one speaker. Distances do not change with a shared offset."""
        squares = np.sum(vectors**2, axis=1)
        distances = squares[:, None] + squares - 2 * vectors @ vectors.T
        return distances <= 2 * np.trace(self.within) + 0.5 * np.trace(self.between)

    def _due_to_channel(self, gap: np.ndarray, voices: float) -> np.ndarray:
        """The channel's share of a gap in the mean, by Wiener's filter. The rest is the voices'."""
        channel = self.within + np.eye(len(gap)) * np.trace(self.within) / len(gap)
        chance = (self.between + self.within) / voices
        # A gap no larger than so few voices leave by chance is not believed at all.
        belief = max(0, 1 - (np.trace(chance) / (gap @ gap + 1e-20)) ** 2)
        return belief * channel @ np.linalg.lstsq(channel + chance, gap)[0]


def _band_offsets(vectors: np.ndarray, bands: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """A ridge regression within speakers, so that who happens to be in a band does not count."""
    bands = bands * (np.arange(BANDS) != bands.sum(axis=0).argmax())
    changes = bands - class_means(bands, labels)[labels]
    precision = changes.T @ changes + OFFSET_PRIOR * np.eye(BANDS)
    return np.linalg.solve(precision, changes.T @ vectors)
