"""The handsets of the simulated telephone evaluations.

Systems are tested on these, so no training copy or calibration trial ever goes through one.
"""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from spkver.channels.mixing import add_at, at_peak, rms
from spkver.channels.sounds import pink_noise
from spkver.data.audio import resample

PHONE_RATE = 8000
RESPONSE_TAPS = 129
RESPONSE_HERTZ = (0, 150, 300, 600, 1000, 1500, 2000, 2600, 3400, 3700, 4000)


def linear_phase_filter(hertz: np.ndarray, gains: np.ndarray, rate: int, taps: int) -> np.ndarray:
    """An odd number of taps with about these gains, by the window method."""
    grid = np.linspace(0, rate / 2, 4 * taps)
    impulse = np.roll(fft.irfft(np.interp(grid, hertz, gains)), taps // 2)[:taps]
    return (impulse * np.hamming(taps)).astype(np.float32)


@dataclass(frozen=True)
class Handset:
    """A 300-3400 Hz line with its own colouring, distortion and noise floor."""

    response: np.ndarray
    drive: float
    snr_db: float

    @classmethod
    def draw(cls, rng: np.random.Generator) -> "Handset":
        """Half are like electret microphones (mild, linear), half like carbon (peaky, harsh)."""
        carbon = rng.random() < 0.5
        decibels = np.r_[-60, -30, rng.normal(0, 6 if carbon else 3, 7), -30, -60]
        hertz, gains = np.array(RESPONSE_HERTZ), 10 ** (decibels / 20)
        return cls(
            response=linear_phase_filter(hertz, gains, PHONE_RATE, RESPONSE_TAPS),
            drive=rng.uniform(0.3, 0.8) if carbon else 0.01,
            snr_db=rng.uniform(15, 25) if carbon else rng.uniform(25, 35),
        )

    def __call__(self, audio: np.ndarray, rate: int, rng: np.random.Generator) -> np.ndarray:
        """Pass speech through the handset, without delay. The result is at PHONE_RATE."""
        speech = resample(audio.astype(np.float32, copy=False), rate, PHONE_RATE)
        speech = np.tanh(self.drive * (speech / rms(speech) + 0.3))
        speech = add_at(speech - speech.mean(), pink_noise(len(speech), rng), self.snr_db)
        size = fft.next_fast_len(len(speech) + len(self.response), real=True)
        filtered = fft.irfft(fft.rfft(speech, size) * fft.rfft(self.response, size), size)
        return at_peak(filtered[len(self.response) // 2 :][: len(speech)])
