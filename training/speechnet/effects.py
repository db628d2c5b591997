"""Synthetic sounds that are not speech, beyond those of the channel simulator. All are at 8 kHz."""

import numpy as np

from spkver.channels import responses, sounds
from spkver.channels.mixing import log_uniform, rms, wander
from spkver.speech.hum import find_hum, remove_hum
from spkver.speech.spectra import RATE

Rng = np.random.Generator


def oscillator(hertz: np.ndarray, rng: Rng, rich: bool = False) -> np.ndarray:
    """A sine, or a wave with a fixed set of overtones, that follows `hertz` sample by sample."""
    wanted = 40 if rich else rng.choice([1, 1, 3, 8, 40])
    count = max(min(wanted, int(RATE / 2 / hertz.max())), 1)
    harmonics = np.arange(1, count + 1, rng.choice([1, 1, 2]))
    spectrum = np.zeros(1025)
    spectrum[harmonics] = harmonics ** -rng.uniform(0, 2) * rng.uniform(0.3, 1, len(harmonics))
    cycle = np.fft.irfft(spectrum).astype(np.float32)
    return cycle[(np.cumsum(hertz, dtype=float) * len(cycle) / RATE).astype(int) % len(cycle)]


def cadence(samples: int, rng: Rng) -> np.ndarray:
    """A gain that is always on, or is switched on and off, or is struck and fades."""
    period = RATE * log_uniform(rng, 0.06, 4)
    progress = (np.arange(samples, dtype=np.float32) / period + rng.random()) % 1
    match rng.integers(4):
        case 0:
            return np.ones(samples, np.float32)
        case 1:
            return np.exp(-rng.uniform(2, 12) * progress)
        case _:
            sharpness = log_uniform(rng, 5, 500)
            edge = np.minimum(progress, rng.uniform(0.2, 0.9) - progress)
            return np.clip(sharpness * edge, 0, 1)


def signalling(samples: int, rng: Rng) -> np.ndarray:
    """Dial, ring and busy tones, beeps and buzzers."""
    pitches = [log_uniform(rng, 70, 3000) for _ in range(rng.integers(1, 4))]
    if rng.random() < 0.4:
        pitches = [pitches[0], pitches[0] + rng.uniform(10, 150)]
    sound = sum(oscillator(np.full(samples, hertz), rng) for hertz in pitches)
    return sound * cadence(samples, rng) * (cadence(samples, rng) if rng.random() < 0.3 else 1)


def keypad(samples: int, rng: Rng) -> np.ndarray:
    """Pairs of tones that change with each press."""
    presses, seconds, even = [], log_uniform(rng, 0.04, 0.3), rng.random() < 0.5
    while sum(map(len, presses)) < samples:
        lengths = (RATE * seconds * (np.ones(2) if even else rng.uniform(0.5, 2, 2))).astype(int)
        hertz = rng.uniform([600, 1100], [1000, 1700])
        presses += [sounds.tones(lengths[0], RATE, hertz, np.ones(2)), np.zeros(lengths[1])]
    return np.concatenate(presses)[:samples]


def sweeps(samples: int, rng: Rng) -> np.ndarray:
    """Chirps, sirens, warbles and birds."""
    period = RATE * log_uniform(rng, 0.05, 6)
    progress = np.arange(samples) / period % 1
    shapes = [progress, 1 - progress, np.sin(np.pi * progress) ** 2, np.round(progress)]
    shapes.append(0.5 + 0.25 * wander(rng, samples, period))
    low, high = sorted(log_uniform(rng, 100, 3800) for _ in range(2))
    hertz = np.minimum(low * (high / low) ** shapes[rng.integers(len(shapes))], 3900)
    return oscillator(hertz, rng) * cadence(samples, rng)


def chip_tune(samples: int, rng: Rng) -> np.ndarray:
    """A ring tone's melody."""
    length = int(RATE * log_uniform(rng, 0.07, 0.5))
    notes = samples // length + 1
    hertz = log_uniform(rng, 100, 1200) * 2 ** (rng.integers(-7, 8, notes) / 12)
    shape = np.exp(-rng.uniform(0, 4) * np.linspace(0, 1, length))
    gains = np.outer(rng.random(notes) < 0.85, shape).ravel()
    return (oscillator(hertz.repeat(length), rng) * gains)[:samples]


def noise(samples: int, rng: Rng) -> np.ndarray:
    """Steady, swelling, throbbing or in bursts."""
    sound = sounds.random_noise(samples, RATE, rng)
    if rng.random() < 0.5:
        period = RATE * log_uniform(rng, 0.04, 1)
        sound *= np.exp(rng.uniform(0.3, 2) * wander(rng, samples, period))
    return sound * cadence(samples, rng) if rng.random() < 0.4 else sound


def clicks(samples: int, rng: Rng) -> np.ndarray:
    """Clicks, knocks and clinks at random times."""
    sound, length = np.zeros(samples + RATE // 2, np.float32), RATE // 2
    ringing = sounds.tones(length, RATE, rng.uniform(100, 3500, 4), rng.random(4))
    body = ringing if rng.random() < 0.4 else sounds.random_noise(length, RATE, rng)
    hit = body * np.exp(-np.minimum(np.arange(length) / log_uniform(rng, 1, 600), 30))
    for start in rng.integers(samples, size=int(log_uniform(rng, 2, 80))):
        sound[start : start + length] += rng.lognormal(0, 0.6) * hit
    return sound[:samples]


def motor(samples: int, rng: Rng) -> np.ndarray:
    """A buzz whose speed wanders, or what `remove_hum` leaves of it."""
    wavering = log_uniform(rng, 1e-4, 0.1) * wander(rng, samples, RATE * rng.uniform(0.5, 3))
    sound = oscillator(log_uniform(rng, 20, 400) * np.exp(wavering), rng)
    return remove_hum(sound, RATE, find_hum(sound)) if rng.random() < 0.4 else sound


def animal(samples: int, rng: Rng) -> np.ndarray:
    """Much the same cry again and again, from a pure whistle to a rough bleat or growl."""
    pitch, seconds = log_uniform(rng, 90, 2500), log_uniform(rng, 0.06, 1.5)
    contour = rng.normal(0, log_uniform(rng, 0.04, 0.35), rng.integers(2, 6))
    roughness, breath = log_uniform(rng, 0.003, 0.15), log_uniform(rng, 0.01, 2)
    bleat, pause = rng.choice([0, 0, 0.4, 1]), log_uniform(rng, 0.03, 1.5)
    throat = responses.colouring(RATE, rng.uniform(4, 14), rng)
    cries = []
    while sum(map(len, cries)) < samples:
        progress = np.linspace(0, 1, int(RATE * seconds * rng.lognormal(0, 0.25)))
        length, knots = len(progress), contour + rng.normal(0, 0.05, len(contour))
        bend = np.interp(progress, np.linspace(0, 1, len(knots)), knots)
        hertz = np.minimum(pitch * np.exp(bend + roughness * wander(rng, length, 40)), 3900)
        cry = oscillator(hertz, rng, rich=True) * np.exp(bleat * wander(rng, length, 300))
        cry += 3 * breath * rms(cry) * sounds.white_noise(length, rng)
        cry *= np.abs(np.sin(np.pi * progress)) ** 0.5 * rng.lognormal(0, 0.3) / rms(cry)
        cries += [cry, np.zeros(int(RATE * pause * rng.lognormal(0, 0.5)))]
    spectrum = np.fft.rfft(np.concatenate(cries)[:samples])
    return np.fft.irfft(responses.shaped(spectrum, throat), samples)


def tune(samples: int, rng: Rng) -> np.ndarray:
    return np.resize(sounds.melody(samples / RATE, RATE, rng), samples)


EFFECTS = (
    signalling,
    signalling,
    keypad,
    sweeps,
    sweeps,
    chip_tune,
    noise,
    noise,
    clicks,
    motor,
    animal,
    animal,
    animal,
    tune,
)
