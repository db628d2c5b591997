"""Random rooms, noises and telephone lines, to show a model what does not identify a speaker."""

import numpy as np
import soxr
from scipy import fft

from spkver.data.channels import add_at, at_peak, rms


def change_speed(audio: np.ndarray, factor: float) -> np.ndarray:
    """Play `factor` times as fast. Pitch and formants move together, which makes a new speaker."""
    return audio if factor == 1 else soxr.resample(audio, factor, 1, "LQ")


def random_channel(audio: np.ndarray, rate: int, rng: np.random.Generator) -> np.ndarray:
    """Each of reverberation, saturation, noise and band limits by chance; colouring always."""
    size = fft.next_fast_len(len(audio) + rate // 2, real=True)
    hertz = fft.rfftfreq(size, 1 / rate).astype(np.float32)
    audio = audio / rms(audio)
    if rng.random() < 0.5:
        audio = np.tanh(rng.uniform(0.2, 1.0) * (audio + rng.uniform(-0.4, 0.4)))
        audio = (audio - audio.mean()) / rms(audio)
    spectrum = fft.rfft(audio, size)
    if rng.random() < 0.35:
        spectrum *= fft.rfft(_room(rate, rng), size)
    if rng.random() < 0.7:
        noise = rng.standard_normal(2 * len(hertz), np.float32).view(np.complex64)
        noise *= _colouring(hertz, 6, rng) * (hertz + 100) ** rng.uniform(-0.7, 0)
        gain = np.linalg.norm(spectrum) / np.linalg.norm(noise) * 10 ** (-rng.uniform(10, 30) / 20)
        spectrum += gain * noise
    spectrum *= _colouring(hertz, rng.uniform(2, 6), rng)
    if rng.random() < 0.4:
        low, high = rng.uniform(150, 450), rng.uniform(0.68, 0.95) * rate / 2
        spectrum /= np.sqrt((1 + (low / (hertz + 10)) ** 8) * (1 + (hertz / high) ** 24))
    return at_peak(fft.irfft(spectrum, size)[: len(audio)])


def add_talker(audio: np.ndarray, other: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Mix in a second talker, 0 to 10 dB down."""
    return at_peak(add_at(audio, np.roll(other, rng.integers(len(other))), rng.uniform(0, 10)))


def _room(rate: int, rng: np.random.Generator) -> np.ndarray:
    """The direct sound, and an exponentially decaying tail of noise 2 to 15 dB below it."""
    seconds = np.arange(rate // 2, dtype=np.float32) / rate
    decay = np.exp(-6.9 * seconds / rng.uniform(0.1, 0.6))
    response = rng.standard_normal(len(seconds), np.float32) * decay
    response *= 10 ** (-rng.uniform(2, 15) / 20) / np.linalg.norm(response)
    response[0] = 1
    return response


def _colouring(hertz: np.ndarray, decibels: float, rng: np.random.Generator) -> np.ndarray:
    """Gains that wander by about `decibels` between knots at random frequencies."""
    knots = np.sort(rng.uniform(0, hertz[-1], rng.integers(5, 16)))
    gains = 10 ** (rng.normal(0, decibels, len(knots)) / 20)
    return np.interp(hertz, knots, gains).astype(np.float32)
