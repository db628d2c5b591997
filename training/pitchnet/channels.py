"""Random rooms, lines, codecs and noises. None of them delays the sound."""

import io

import numpy as np
import soundfile
from scipy import fft
from voices import Rng, log_uniform, wander

from spkver.pitch.frames import RATE


def unit(audio: np.ndarray) -> np.ndarray:
    return audio / np.float32(audio.std() + 1e-9)


def white(samples: int, rng: Rng) -> np.ndarray:
    return rng.standard_normal(samples, np.float32)


def colouring(hertz: np.ndarray, rng: Rng, spread_db: float) -> np.ndarray:
    """A random smooth gain."""
    knots = np.array([0, 120, 300, 600, 1000, 1500, 2000, 2600, 3300, 4000]) * rng.uniform(0.8, 1.2)
    return np.interp(hertz, knots, 10 ** (rng.normal(0, spread_db, len(knots)) / 20))


def band(hertz: np.ndarray, rng: Rng) -> np.ndarray:
    """The gain of a telephone-like band."""
    low, high = rng.uniform(150, 420), rng.triangular(2200, 3500, 3900)
    below, above = (low / (hertz + 1)) ** rng.integers(4, 17), (hertz / high) ** 40
    return 1 / np.sqrt(1 + below + above) + log_uniform(rng, 1e-4, 2e-2)


def room(samples: int, rng: Rng) -> np.ndarray:
    """The spectrum of a direct path followed by a decaying diffuse tail."""
    time = np.arange(RATE // 2) / RATE
    tail = white(len(time), rng) * 1e-3 ** (time / rng.uniform(0.1, 0.6)) * (time > 0.003)
    tail *= log_uniform(rng, 0.15, 0.9) / np.linalg.norm(tail)
    return 1 + fft.rfft(tail.astype(np.float32), samples)


def filtered(audio: np.ndarray, gain: np.ndarray) -> np.ndarray:
    return unit(fft.irfft(fft.rfft(audio) * gain.astype(np.complex64), len(audio)))


def noise(samples: int, rng: Rng) -> np.ndarray:
    """White to brown noise; sometimes coloured, fluctuating or with knocks."""
    hertz = fft.rfftfreq(samples, 1 / RATE).astype(np.float32)
    gain = np.maximum(hertz, log_uniform(rng, 15, 300)) ** -rng.triangular(-0.2, 0.5, 1.1)
    sound = filtered(white(samples, rng), gain * colouring(hertz, rng, rng.choice([0, 3, 8])))
    if rng.random() < 0.2:
        sound *= np.exp(0.6 * wander(rng, samples, log_uniform(rng, 0.05, 1)))
    if rng.random() < 0.1:
        for start in rng.integers(samples - 800, size=rng.integers(1, 8)):
            decay = np.exp(-np.arange(800) / log_uniform(rng, 10, 200))
            sound[start : start + 800] *= 1 + 10 * decay
    return unit(sound)


def add(audio: np.ndarray, other: np.ndarray, down_db: float) -> np.ndarray:
    """Add sounds of unit power, the second `down_db` below the first."""
    return unit(audio + other * np.float32(10 ** (-down_db / 20)))


def channel(audio: np.ndarray, rng: Rng, telephone: bool) -> np.ndarray:
    """One talker's way to the recorder: room, microphone and line."""
    audio, hertz = unit(audio), fft.rfftfreq(len(audio), 1 / RATE).astype(np.float32)
    if rng.random() < 0.12:
        audio = filtered(audio, room(len(audio), rng))
    if telephone:
        audio = unit(np.tanh(log_uniform(rng, 0.05, 1.2) * (audio + rng.uniform(-0.4, 0.4))))
        audio = add(audio - audio.mean(), noise(len(audio), rng), rng.uniform(12, 40))
        return filtered(audio, band(hertz, rng) * colouring(hertz, rng, rng.uniform(1, 7)))
    if rng.random() < 0.6:
        tilt = (1 + hertz / 300) ** rng.normal(0, 0.4)
        return filtered(audio, tilt * colouring(hertz, rng, rng.uniform(0, 6)))
    return audio


def record(audio: np.ndarray, rng: Rng) -> np.ndarray:
    """What the recorder does to everything: hum, clipping or a codec, now and then."""
    kind = rng.random()
    if kind < 0.05:
        phase = 2 * np.pi * rng.choice([50, 60, 100, 120]) * np.arange(len(audio)) / RATE
        hum = np.sin(phase) + rng.random() * np.sin(2 * phase) + rng.random() * np.sin(3 * phase)
        return add(audio, unit(hum).astype(np.float32), rng.uniform(22, 45))
    if kind < 0.1:
        limit = rng.uniform(0.5, 3)
        return np.clip(audio, -limit, limit)
    if kind < 0.25:
        codec = rng.choice(["ULAW", "ALAW", "GSM610", "IMA_ADPCM"], p=[0.4, 0.2, 0.2, 0.2])
        file, gain = io.BytesIO(), log_uniform(rng, 0.05, 0.9) / (np.abs(audio).max() + 1e-9)
        soundfile.write(file, audio * gain, RATE, str(codec), format="WAV")
        file.seek(0)
        return soundfile.read(file, len(audio), dtype="float32")[0]
    return audio
