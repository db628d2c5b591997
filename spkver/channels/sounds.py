"""Sounds that are not speech: noises, mains buzz and tones. None has a particular level."""

import numpy as np
from scipy import fft

from spkver.channels.mixing import log_uniform, wander
from spkver.channels.responses import colouring, grid, shaped


def white_noise(samples: int, rng: np.random.Generator) -> np.ndarray:
    """Uniform noise, which is quick to draw and as good as normal after a Fourier transform."""
    return rng.random(samples, np.float32) - np.float32(0.5)


def pink_noise(samples: int, rng: np.random.Generator) -> np.ndarray:
    """Noise whose power falls as 1/f above a 200th of the sample rate."""
    size = fft.next_fast_len(samples, real=True)
    white = rng.standard_normal(2 * (size // 2 + 1), np.float32).view(np.complex64)
    bins = np.arange(len(white), dtype=np.float32)
    return fft.irfft(white / np.sqrt(np.maximum(bins, size / 200)), size)[:samples]


def random_noise(samples: int, rate: int, rng: np.random.Generator) -> np.ndarray:
    """White to brown noise with its own colour. Sometimes it swells, throbs or has knocks."""
    size = fft.next_fast_len(samples, real=True)
    white = white_noise(2 * (size // 2 + 1), rng).view(np.complex64)
    slope = (grid(rate) + log_uniform(rng, 30, 300)) ** rng.uniform(-1.1, 0.1)
    noise = fft.irfft(shaped(white, slope * colouring(rate, 6, rng)), size)[:samples]
    if rng.random() < 0.3:
        noise *= np.exp(0.5 * wander(rng, samples, rate * log_uniform(rng, 0.03, 1)))
    if rng.random() < 0.1:
        for start in rng.integers(samples, size=1 + 2 * samples // rate):
            knock = noise[start : start + rate // 10]
            knock *= 1 + 10 * np.exp(-np.arange(len(knock)) / (rate * log_uniform(rng, 1e-3, 0.02)))
    return noise


def tones(samples: int, rate: int, hertz: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """The sum of steady sines."""
    cycles = np.outer(np.arange(samples) / rate, hertz) % 1
    return np.sin(2 * np.pi * cycles.astype(np.float32)) @ np.asarray(gains, np.float32)


def buzz(rate: int, rng: np.random.Generator) -> np.ndarray:
    """One second, which loops, of mains hum with up to 40 harmonics and an offset."""
    harmonics = np.arange(1, rng.integers(2, 41))
    fundamental = rng.choice([50, 60, 100, 120])
    harmonics = harmonics[harmonics * fundamental < rate / 2]
    gains = harmonics ** -rng.uniform(0.3, 1.5) * rng.uniform(0.3, 1, len(harmonics))
    return tones(rate, rate, fundamental * harmonics, gains) + np.float32(rng.uniform(-1, 1))


def melody(seconds: float, rate: int, rng: np.random.Generator) -> np.ndarray:
    """Beeps, chords or fading notes, with gaps: a stand-in for prompts and music."""
    notes, note_seconds = [], log_uniform(rng, 0.12, 1.5)
    overtones, fading = np.arange(1, rng.choice([2, 2, 4, 7])), rng.choice([0, 3, 8])
    for _ in range(int(np.ceil(seconds / note_seconds))):
        chord = [log_uniform(rng, 150, 1500) for _ in range(rng.integers(1, 4))]
        hertz = np.outer(chord, overtones).ravel()
        gains = np.tile(1 / overtones, len(chord)) * (hertz < rate / 2)
        note = tones(int(note_seconds * rate), rate, hertz, gains)
        note *= np.exp(-fading * np.arange(len(note), dtype=np.float32) / rate)
        note[int(len(note) * rng.uniform(0.6, 1.3)) :] = 0
        notes.append(note)
    return np.concatenate(notes)
