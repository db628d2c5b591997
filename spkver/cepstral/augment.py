"""Random rooms, noises and telephone lines, to show a model what does not identify a speaker."""

import io

import numpy as np
import soundfile
import soxr
from scipy import fft

from spkver.data.channels import add_at, at_peak, rms

GRID = 1024


def change_speed(audio: np.ndarray, factor: float) -> np.ndarray:
    """Play `factor` times as fast. Pitch and formants move together, which makes a new speaker."""
    return audio if factor == 1 else soxr.resample(audio, factor, 1, "LQ")


def random_channel(
    audio: np.ndarray, babble: np.ndarray, rate: int, rng: np.random.Generator
) -> np.ndarray:
    """A call as it might have been: always coloured, and with each other ill by chance."""
    size = fft.next_fast_len(len(audio) + rate // 4, real=True)
    audio = audio / rms(audio)
    if rng.random() < 0.2:
        audio = add_at(audio, np.roll(babble, rng.integers(len(babble))), rng.uniform(10, 25))
    if rng.random() < 0.35:
        audio = np.tanh(rng.uniform(0.2, 1.0) * (audio + rng.uniform(-0.4, 0.4)))
        audio = audio - audio.mean()
    spectrum = fft.rfft(audio, size)
    hertz = np.linspace(0, rate / 2, GRID)
    if rng.random() < 0.3:
        spectrum *= fft.rfft(_room(rate, rng), size)
    if rng.random() < 0.5:
        noise = _white(2 * len(spectrum), rng).view(np.complex64)
        noise = _shaped(noise, _colouring(hertz, 6, rng) * (hertz + 100) ** rng.uniform(-0.7, 0))
        gain = np.sqrt(np.vdot(spectrum, spectrum).real / np.vdot(noise, noise).real)
        spectrum += noise * (gain * 10 ** (-rng.uniform(10, 30) / 20))
    gains = _colouring(hertz, rng.uniform(2, 6), rng)
    if rng.random() < 0.4:
        low, high = rng.uniform(150, 450), rng.uniform(0.68, 0.95) * rate / 2
        gains /= np.sqrt((1 + (low / (hertz + 10)) ** 8) * (1 + (hertz / high) ** 16))
    return _transmit(fft.irfft(_shaped(spectrum, gains), size)[: len(audio)], rate, rng)


def _transmit(audio: np.ndarray, rate: int, rng: np.random.Generator) -> np.ndarray:
    """What a network does after the handset: gain control, clipping, coding and line hiss."""
    audio = audio / rms(audio)
    if rng.random() < 0.15:
        step = rate // 10
        blocks = np.resize(audio, (len(audio) // step + 1, step))
        gains = (np.sqrt(np.mean(blocks**2, axis=1)) + 0.2) ** -rng.uniform(0.2, 0.8)
        audio *= np.interp(np.arange(len(audio)), step * (np.arange(len(gains)) + 0.5), gains)
    if rng.random() < 0.15:
        limit = rng.uniform(1.5, 4) * rms(audio)
        audio = np.clip(audio, -limit, limit)
    if rng.random() < 0.05:
        coded = io.BytesIO()
        soundfile.write(coded, at_peak(audio), rate, format="WAV", subtype="GSM610")
        coded.seek(0)
        audio = soundfile.read(coded, len(audio), dtype="float32")[0]
    if rng.random() < 0.4:
        audio = add_at(audio, _white(len(audio), rng), rng.uniform(20, 45))
    return at_peak(audio)


def add_talker(audio: np.ndarray, other: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Mix in a second talker, 0 to 10 dB down."""
    return at_peak(add_at(audio, np.roll(other, rng.integers(len(other))), rng.uniform(0, 10)))


def _room(rate: int, rng: np.random.Generator) -> np.ndarray:
    """The direct sound, and an exponentially decaying tail of noise 2 to 15 dB below it."""
    seconds = np.arange(rate // 4, dtype=np.float32) / rate
    decay = np.exp(-6.9 * seconds / rng.uniform(0.1, 0.6))
    response = rng.standard_normal(len(seconds), np.float32) * decay
    response *= 10 ** (-rng.uniform(2, 15) / 20) / np.linalg.norm(response)
    response[0] = 1
    return response


def _colouring(hertz: np.ndarray, decibels: float, rng: np.random.Generator) -> np.ndarray:
    """Gains that wander by about `decibels` between knots at random frequencies."""
    knots = np.sort(rng.uniform(0, hertz[-1], rng.integers(5, 16)))
    gains = 10 ** (rng.normal(0, decibels, len(knots)) / 20)
    return np.interp(hertz, knots, gains)


def _shaped(spectrum: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """Apply gains that are given on a coarser grid."""
    edges = np.linspace(0, len(spectrum), len(gains) + 1).astype(int)
    return spectrum * np.repeat(gains.astype(np.float32), np.diff(edges))


def _white(samples: int, rng: np.random.Generator) -> np.ndarray:
    """Uniform noise, which is quick to draw and as good as normal after a Fourier transform."""
    return rng.random(samples, np.float32) - np.float32(0.5)
