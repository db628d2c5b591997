"""The default tracker: a small learned network, for one talker or two."""

import numpy as np
from pydantic import Field

from spkver import PitchTrack, Tracker, hookimpl
from spkver.parts.pitch_range import PitchRange
from spkver.pitch.frames import at_analysis_rate, on_grid


class PitchNet(Tracker):
    """A small convolutional network on flattened spectra, for one talker or two."""

    name = "pitchnet"

    class Options(PitchRange):
        floor: float = Field(50, ge=50, le=350, description="The lowest F0, in Hz.")
        ceiling: float = Field(1100, ge=100, le=1100, description="The highest F0, in Hz.")
        talkers: int = Field(1, ge=1, le=2, description="How many voices to follow.")

    def track(self, audio: np.ndarray, rate: int) -> PitchTrack:
        from .tracker import estimate_f0

        audio, options = at_analysis_rate(audio, rate), self.options
        return on_grid(estimate_f0(audio, options.talkers, options.floor, options.ceiling))


@hookimpl
def spkver_trackers() -> list[type[Tracker]]:
    return [PitchNet]
