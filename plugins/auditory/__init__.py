"""The auditory-model tracker of Sönmez, Heck, Weintraub and Shriberg (1997), section 2."""

import numpy as np

from spkver import PitchTrack, Tracker, hookimpl
from spkver.parts.pitch_range import PitchRange
from spkver.pitch.frames import at_analysis_rate, on_grid


class Auditory(Tracker):
    """Summed correlations of 14 cochlear bands, as in the lognormal tied mixture paper."""

    name = "auditory"
    Options = PitchRange

    def track(self, audio: np.ndarray, rate: int) -> PitchTrack:
        from .tracker import estimate_f0

        audio = at_analysis_rate(audio, rate)
        return on_grid(estimate_f0(audio, self.options.floor, self.options.ceiling))


@hookimpl
def spkver_trackers() -> list[type[Tracker]]:
    return [Auditory]
