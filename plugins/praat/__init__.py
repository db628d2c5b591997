"""Praat's autocorrelation tracker, for comparison. It needs the optional parselmouth (GPL)."""

from importlib.util import find_spec
from typing import Any

import numpy as np

from spkver import PitchTrack, SpkverError, Tracker, hookimpl
from spkver.parts.pitch_range import PitchRange
from spkver.pitch.frames import FRAME_RATE, at_analysis_rate, count_frames, on_grid
from spkver.pitch.high_voices import unvoice_above

PERIODS_PER_WINDOW = 3


class Praat(Tracker):
    """Praat's "To Pitch (ac)" with its standard settings, through parselmouth."""

    name = "praat"
    Options = PitchRange

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        if find_spec("parselmouth") is None:
            raise SpkverError(
                "The praat tracker needs parselmouth, which is not installed. "
                "Run: pip install praat-parselmouth"
            )

    def track(self, audio: np.ndarray, rate: int) -> PitchTrack:
        import parselmouth

        floor, ceiling = self.options.floor, self.options.ceiling
        if len(audio) <= PERIODS_PER_WINDOW * rate / floor + 1:  # Praat refuses these
            return on_grid(np.zeros(len(audio) * FRAME_RATE // rate + 1))
        sound = parselmouth.Sound(audio, rate)
        pitch = sound.to_pitch_ac(1 / FRAME_RATE, floor, pitch_ceiling=ceiling)
        track = PitchTrack(pitch.xs(), pitch.selected_array["frequency"])
        return _without_high_voices(track, at_analysis_rate(audio, rate), ceiling)


def _without_high_voices(track: PitchTrack, audio: np.ndarray, ceiling: float) -> PitchTrack:
    """Praat halves a pitch above its ceiling. Unvoice those frames, keeping Praat's own times."""
    regular = track.at(np.arange(count_frames(audio)) / FRAME_RATE)
    dropped = on_grid(regular - unvoice_above(ceiling, audio, regular)).at(track.times) > 0
    return PitchTrack(track.times, np.where(dropped, 0, track.f0))


@hookimpl
def spkver_trackers() -> list[type[Tracker]]:
    return [Praat]
