"""The options of a cepstral front end, for the plugins that have one."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

from pydantic import Field, model_validator

from spkver.plugin import Options

if TYPE_CHECKING:
    import numpy as np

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
    vad: float = Field(0.1, ge=0, lt=1, description="The speech threshold; 0 keeps the pauses.")
    min_frames: int = Field(30, ge=2, description="With fewer frames of speech, abstain.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.low < self.high <= self.rate / 2:
            raise ValueError("the filter bank needs low < high <= rate / 2")
        if self.cepstra + (not self.c0) > self.bands:
            raise ValueError("there are more cepstra than bands")
        return self

    def analyse(self, audio: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The (speech frames, dimensions) features, and which of all the frames are speech."""
        from spkver.cepstral import features, vad

        shape = self.bands, self.low, self.high, self.knee, self.flat, self.window
        powers = features.band_powers(audio, self.rate, *shape)
        speech = vad.detect_speech(powers, self.vad)
        if speech.sum() < self.min_frames:
            speech[:] = False
        if self.root:
            compressed = features.root_powers(powers, speech, self.root)
        else:
            compressed = features.log_powers(powers)
        cepstra = features.cepstra(compressed, int(not self.c0), self.cepstra)
        window = self.mean_frames or len(speech)
        return features.assemble(cepstra, speech, self.deltas, self.delta_reach, window), speech

    def features(self, recording: Recording, _rng: object = None) -> np.ndarray:
        """The features of the speech frames: none, if there are too few."""
        return self.analyse(recording.audio(self.rate))[0]
