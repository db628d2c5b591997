"""Random vowels, buzzes and tones from the voice synthesiser, with their exact F0."""

import numpy as np

from spkver.channels.mixing import log_uniform, wander
from spkver.channels.sounds import tones
from spkver.pitch.frames import HOP, RATE
from spkver.synthesis.glottis import count_cycles, harmonics
from spkver.synthesis.tract import through_tract

Rng = np.random.Generator
NO_FORMANTS = np.empty(0)


def contour(rng: Rng, samples: int, centre: float) -> np.ndarray:
    """F0 at every sample: steady, gliding, with vibrato or wandering."""
    time = np.arange(samples) / RATE
    shapes = [
        0 * time,
        (time - time.mean()) * rng.normal(0, 0.6),
        rng.uniform(0, 0.08) * np.sin(2 * np.pi * rng.uniform(2, 7) * time),
        rng.uniform(0.02, 0.12) * wander(rng, samples, RATE * rng.uniform(0.08, 0.4)),
    ]
    return np.clip(centre * np.exp(shapes[rng.choice(4, p=[0.2, 0.25, 0.1, 0.45])]), 48, 570)


def resonate(source: np.ndarray, tilt: float, rng: Rng) -> np.ndarray:
    """Filter by the four formants of a random vowel."""
    formants = rng.uniform([250, 850, 2100, 3000], [900, 2300, 3000, 3800])
    return through_tract(source, RATE, formants, rng.uniform(40, 200, 4), tilt)


def tilted(source: np.ndarray, tilt: float) -> np.ndarray:
    return through_tract(source, RATE, NO_FORMANTS, NO_FORMANTS, tilt)


def vowel(f0: np.ndarray, rng: Rng) -> np.ndarray:
    shimmer = rng.uniform(0, 0.15) * wander(rng, len(f0), RATE / 100)
    source = harmonics(f0, RATE) * (1 + shimmer)
    breath = log_uniform(rng, 0.005, 0.4) * source.std() * rng.standard_normal(len(f0))
    return resonate(source + breath, rng.choice([0, 0.8, 0.95, 0.98]), rng)


def buzz(f0: np.ndarray, rng: Rng) -> np.ndarray:
    """Anything from a pulse train to a sawtooth."""
    return tilted(harmonics(f0, RATE), rng.choice([0, 0.9, 0.99]))


def tone(f0: np.ndarray, rng: Rng) -> np.ndarray:
    """A sine, or the first few harmonics: all, or the odd ones."""
    phase, decay = 2 * np.pi * count_cycles(f0, RATE), rng.uniform(0, 2)
    highest = min(rng.choice([1, 1, 1, 2, 3, 5, 8, 15]), int(RATE / 2 / f0.max()))
    numbers = range(1, highest + 1, rng.choice([1, 1, 2]))
    return np.sum([np.sin(h * phase + rng.uniform(0, 7)) / h**decay for h in numbers], axis=0)


def hiss(samples: int, rng: Rng) -> np.ndarray:
    """A fricative or a whisper; or a beep, such as a key's tones, that is too high for a voice."""
    if rng.random() < 0.12:
        hertz = np.array([log_uniform(rng, 660, 3800) for _ in range(rng.integers(1, 3))])
        return tones(samples, RATE, hertz, np.ones(len(hertz)))
    noise = rng.standard_normal(samples)
    if rng.random() < 0.3:
        return resonate(noise, 0, rng)
    return tilted(noise, rng.uniform(-0.9, 0.98))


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
