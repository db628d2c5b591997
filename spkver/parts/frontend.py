"""A cepstral front end: its options, and the features that they give."""

from typing import Self

import numpy as np
from pydantic import Field, model_validator

from spkver.plugin.options import Options
from spkver.plugin.recording import Recording


class FrontEnd(Options):
    rate: int = Field(8000, ge=4000, le=48000, multiple_of=100, description="Sample rate in Hz.")
    low: float = Field(60, ge=0, description="The lower edge of the filter bank in Hz.")
    high: float = Field(3800, gt=0, description="Its upper edge in Hz.")
    bands: int = Field(32, ge=2, le=128, description="The number of filters.")
    knee: float = Field(2000, gt=0, description="Filters widen above it. 700 Hz is the mel scale.")
    flat: float = Field(0, ge=0, lt=1, description="0 for triangular filters, 0.5 for trapezoids.")
    window: float = Field(0.025, ge=0.005, le=0.1, description="The frame length in seconds.")
    root: float = Field(0.15, ge=0, le=1, description="The power that compresses; 0 is the log.")
    cepstra: int = Field(20, ge=1, description="The number of coefficients.")
    c0: bool = Field(True, description="Whether they start with c0, the level.")
    deltas: int = Field(2, ge=0, le=2, description="Orders of time derivatives to append.")
    delta_reach: int = Field(2, ge=1, le=20, description="Frames each side of a derivative.")
    mean_frames: int = Field(3000, ge=0, description="The mean subtraction window; 0 is all.")
    vad: float = Field(0.1, ge=0, lt=1, description="Drops the faintest frames; 0 keeps all.")
    min_frames: int = Field(30, ge=2, description="With fewer frames of speech, abstain.")
    colour: bool = Field(False, description="Keep the mean spectrum, microphone and all.")
    wideband_only: bool = Field(False, description="Abstain on audio in the telephone band.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.low < self.high <= self.rate / 2:
            raise ValueError("the filter bank needs low < high <= rate / 2")
        if self.cepstra + (not self.c0) > self.bands:
            raise ValueError("there are more cepstra than bands")
        if self.colour and not self.root:
            raise ValueError("colour needs a root above 0")
        return self


def analyse(options: FrontEnd, recording: Recording) -> tuple[np.ndarray, np.ndarray]:
    """The (kept frames, dimensions) features, and which of all the frames were kept."""
    from spkver.cepstral import features, levels

    bank = options.bands, options.low, options.high, options.knee, options.flat, options.window
    powers = features.band_powers(recording.audio(options.rate), options.rate, *bank)
    kept = levels.loud_frames(powers, options.vad)
    if kept.sum() < options.min_frames:
        kept[:] = False
    if options.root:
        compressed = features.root_powers(powers, kept, options.root, options.colour)
    else:
        compressed = features.log_powers(powers)
    cepstra = features.cepstra(compressed, int(not options.c0), options.cepstra)
    window = None if options.colour else options.mean_frames or len(kept)
    return features.assemble(cepstra, kept, options.deltas, options.delta_reach, window), kept


def cepstral_frames(options: FrontEnd, recording: Recording) -> np.ndarray:
    """The features alone: none if there are too few frames, or if the band is too narrow."""
    if options.wideband_only and not recording.wideband:
        return np.zeros((0, options.cepstra * (1 + options.deltas)), np.float32)
    return analyse(options, recording)[0]
