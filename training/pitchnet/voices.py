"""Synthetic voices and tones, whose F0 is known exactly."""

import numpy as np
from scipy import signal

from spkver.pitch.frames import HOP, RATE

Rng = np.random.Generator


def log_uniform(rng: Rng, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def wander(rng: Rng, samples: int, seconds: float) -> np.ndarray:
    """A random curve of about unit spread that turns every `seconds`."""
    turns = np.arange(samples) / (seconds * RATE)
    knots = rng.standard_normal(int(turns[-1]) + 2)
    return np.interp(turns, np.arange(len(knots)), knots)


def contour(rng: Rng, samples: int, centre: float) -> np.ndarray:
    """F0 at every sample: steady, gliding, with vibrato or wandering."""
    time = np.arange(samples) / RATE
    shapes = [
        0 * time,
        (time - time.mean()) * rng.normal(0, 0.6),
        rng.uniform(0, 0.08) * np.sin(2 * np.pi * rng.uniform(2, 7) * time),
        rng.uniform(0.02, 0.12) * wander(rng, samples, rng.uniform(0.08, 0.4)),
    ]
    return np.clip(centre * np.exp(shapes[rng.choice(4, p=[0.2, 0.25, 0.1, 0.45])]), 48, 570)


def pulses(f0: np.ndarray, rng: Rng) -> np.ndarray:
    """All harmonics below the Nyquist frequency at one strength, as a Dirichlet kernel."""
    half_phase = np.pi * (np.cumsum(f0) / RATE + rng.random())
    count = np.floor(RATE / 2 / f0)
    return np.sin((2 * count + 1) * half_phase) / (2 * np.sin(half_phase)) - 0.5


def resonate(source: np.ndarray, rng: Rng) -> np.ndarray:
    """Filter by the four formants of a random vowel."""
    centres = rng.uniform([250, 850, 2100, 3000], [900, 2300, 3000, 3800])
    poles = np.exp((-np.pi * rng.uniform(40, 200, 4) + 2j * np.pi * centres) / RATE)
    return signal.lfilter([1], np.poly(np.r_[poles, poles.conj()]).real, source)


def vowel(f0: np.ndarray, rng: Rng) -> np.ndarray:
    source = pulses(f0, rng) * (1 + rng.uniform(0, 0.15) * wander(rng, len(f0), 0.01))
    source += log_uniform(rng, 0.005, 0.4) * source.std() * rng.standard_normal(len(f0))
    source = signal.lfilter([1], [1, -rng.choice([0, 0.8, 0.95, 0.98])], source)
    return resonate(source, rng)


def buzz(f0: np.ndarray, rng: Rng) -> np.ndarray:
    """Anything from a pulse train to a sawtooth."""
    return signal.lfilter([1], [1, -rng.choice([0, 0.9, 0.99])], pulses(f0, rng))


def tone(f0: np.ndarray, rng: Rng) -> np.ndarray:
    """A sine, or the first few harmonics: all, or the odd ones."""
    phase, decay = 2 * np.pi * np.cumsum(f0) / RATE, rng.uniform(0, 2)
    highest = min(rng.choice([1, 1, 1, 2, 3, 5, 8, 15]), int(RATE / 2 / f0.max()))
    harmonics = range(1, highest + 1, rng.choice([1, 1, 2]))
    return np.sum([np.sin(h * phase + rng.uniform(0, 7)) / h**decay for h in harmonics], axis=0)


def hiss(samples: int, rng: Rng) -> np.ndarray:
    """A fricative or a whisper; or a beep, such as a key's tones, that is too high for a voice."""
    if rng.random() < 0.12:
        hertz = [[log_uniform(rng, 660, 3800)] for _ in range(rng.integers(1, 3))]
        return np.sin(2 * np.pi * np.array(hertz) * np.arange(samples) / RATE).sum(axis=0)
    noise = rng.standard_normal(samples)
    if rng.random() < 0.3:
        return resonate(noise, rng)
    return signal.lfilter([1], [1, rng.uniform(-0.98, 0.9)], noise)


def synthesise(frames: int, rng: Rng) -> tuple[np.ndarray, np.ndarray]:
    """One voice's stretches of sound, hiss and silence; and F0 at every multiple of 10 ms."""
    timbre = [vowel, vowel, vowel, buzz, tone, tone][rng.integers(6)]
    centre, longest = log_uniform(rng, 50, 550), rng.choice([30, 60, 400])
    sounds, labels = [], []
    while sum(map(len, labels)) < frames * HOP:
        samples, kind = rng.integers(6 * HOP, longest * HOP), rng.random()
        if kind < 0.6:
            f0 = contour(rng, samples, centre * np.exp(rng.normal(0, 0.12)))
            sound, gain = timbre(f0, rng), log_uniform(rng, 0.3, 1)
        else:
            f0 = np.zeros(samples // 2)
            sound, gain = hiss(len(f0), rng), log_uniform(rng, 0.02, 1) * (kind < 0.8)
        edge = np.minimum(np.arange(len(f0)), np.arange(len(f0))[::-1])
        fade = np.minimum(edge / log_uniform(rng, 4, 300), 1)
        sounds.append(sound * fade * gain / sound.std())
        labels.append(f0)
    return np.concatenate(sounds)[: frames * HOP], np.concatenate(labels)[: frames * HOP : HOP]
