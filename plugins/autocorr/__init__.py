"""The classical tracker: normalised autocorrelation and dynamic programming."""

import numpy as np

from spkver import PitchTrack, Tracker, hookimpl
from spkver.parts.pitch_range import PitchRange
from spkver.pitch.frames import at_analysis_rate, on_grid


class Autocorr(Tracker):
    """Normalised autocorrelation, with dynamic programming for pitch and voicing."""

    name = "autocorr"
    Options = PitchRange

    def track(self, audio: np.ndarray, rate: int) -> PitchTrack:
        from .tracker import estimate_f0

        audio = at_analysis_rate(audio, rate)
        return on_grid(estimate_f0(audio, self.options.floor, self.options.ceiling))


@hookimpl
def spkver_trackers() -> list[type[Tracker]]:
    return [Autocorr]
