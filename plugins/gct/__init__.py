"""Several talkers' pitch from the Grating Compression Transform (GCT).

After Abhijith, Ghosh and Rajgopal (2014), "Multi-pitch tracking using Gaussian mixture model with
time varying parameters and Grating Compression Transform".
"""

from abc import abstractmethod
from collections.abc import Iterable
from typing import Literal

import numpy as np
from pydantic import Field

from spkver import PitchTrack, Tracker, hookimpl
from spkver.parts.pitch_range import PitchRange
from spkver.pitch.frames import FRAME_RATE, at_analysis_rate, count_frames, on_grid
from spkver.pitch.high_voices import unvoice_above


class Talkers(PitchRange):
    talkers: int = Field(1, ge=1, le=4, description="How many tracks to follow.")


class GctTracker(Tracker):
    def track(self, audio: np.ndarray, rate: int) -> PitchTrack:
        return self.track_overlaps(audio, rate, np.empty((0, 2)))

    def track_overlaps(self, audio: np.ndarray, rate: int, overlaps: np.ndarray) -> PitchTrack:
        audio = at_analysis_rate(audio, rate)
        given = np.zeros(count_frames(audio), bool)
        for start, end in np.maximum(np.reshape(overlaps, (-1, 2)), 0) * FRAME_RATE:
            given[round(start) : round(end)] = True
        f0 = self.estimate_f0(audio, given)
        return on_grid(np.where(given[:, None], f0, unvoice_above(self.limits[1], audio, f0)))

    @abstractmethod
    def estimate_f0(self, audio: np.ndarray, given: np.ndarray) -> np.ndarray:
        """F0 (frames, talkers) of 8 kHz audio. In the `given` frames all talkers are voiced."""

    @property
    def limits(self) -> tuple[float, float]:
        return float(self.options.floor), float(self.options.ceiling)


class GctTvgmm(GctTracker):
    """GCT candidates and a Gaussian mixture with time-varying means, for one talker or several."""

    name = "gct-tvgmm"

    class Options(Talkers):
        preset: Literal["tuned", "published"] = Field(
            "tuned", description="`published` has the paper's patches, start and variance."
        )

    def estimate_f0(self, audio: np.ndarray, given: np.ndarray) -> np.ndarray:
        from . import published, tuned

        if self.options.preset == "tuned":
            return tuned.estimate_f0(audio, given, self.options.talkers, self.limits)
        follow = published.fit_mixture
        return published.estimate_f0(audio, given, self.options.talkers, self.limits, follow)


class GctKalman(GctTracker):
    """The GCT paper's baseline: its candidates' cluster centroids, into trained Kalman filters."""

    name = "gct-kalman"

    class Options(Talkers):
        """`train` finds these three. A step is 25 ms."""

        persistence: float = Field(0.57, ge=-1, le=1, description="The slope's share after a step.")
        process_sd: float = Field(6.3, gt=0, description="The slope's random change, in Hz a step.")
        centroid_sd: float = Field(50, gt=0, description="A centroid's error, in Hz.")

    def estimate_f0(self, audio: np.ndarray, given: np.ndarray) -> np.ndarray:
        from . import kalman, published

        options = self.options
        model = kalman.Model(options.persistence, options.process_sd, options.centroid_sd)
        return published.estimate_f0(audio, given, options.talkers, self.limits, model.follow)

    def train(self, mixtures: Iterable[tuple[np.ndarray, np.ndarray]]) -> dict[str, float]:
        """The options that fit pairs of audio at `rate` and true F0 (10 ms frames, talkers)."""
        from . import kalman

        return kalman.train(mixtures, self.limits)._asdict()


@hookimpl
def spkver_trackers() -> list[type[Tracker]]:
    return [GctTvgmm, GctKalman]
