"""Levels, sums and speeds of sounds."""

import numpy as np


def rms(audio: np.ndarray) -> float:
    return float(np.sqrt(np.vdot(audio, audio) / max(len(audio), 1)) + 1e-12)


def add_at(audio: np.ndarray, other: np.ndarray, ratio_db: float) -> np.ndarray:
    """Add `other`, looped to fit, `ratio_db` below `audio`."""
    other = np.resize(other, len(audio))
    return audio + other * (rms(audio) / rms(other) * 10 ** (-float(ratio_db) / 20))


def add_stretch(
    audio: np.ndarray, other: np.ndarray, ratio_db: float, rng: np.random.Generator
) -> np.ndarray:
    """Like `add_at`, starting at a random place in `other`."""
    return add_at(audio, np.roll(other, rng.integers(len(other))), ratio_db)


def at_peak(audio: np.ndarray, peak: float = 0.7) -> np.ndarray:
    return audio * (peak / (float(np.abs(audio).max()) + 1e-12))


def change_speed(audio: np.ndarray, factor: float) -> np.ndarray:
    """Play `factor` times as fast. Pitch and formants move together, which makes a new speaker."""
    import soxr

    return audio if factor == 1 else soxr.resample(audio, factor, 1, "LQ")


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def wander(rng: np.random.Generator, samples: int, period: float) -> np.ndarray:
    """A random curve of about unit spread that turns every `period` samples."""
    turns = np.arange(samples) / period
    knots = rng.standard_normal(int(samples / period) + 2)
    return np.interp(turns, np.arange(len(knots)), knots).astype(np.float32)


def take_turns(
    audio: np.ndarray, other: np.ndarray, rate: int, rng: np.random.Generator
) -> np.ndarray:
    """All of `audio` in turns of 1 to 8 s, each followed by as much of `other`."""
    other = np.resize(other, len(audio)) * np.float32(rms(audio) / rms(other))
    edges = np.cumsum(rng.integers(rate, 8 * rate, 1 + len(audio) // rate))
    turns = (np.split(talker, edges[edges < len(audio)]) for talker in (audio, other))
    return np.concatenate([turn for pair in zip(*turns, strict=True) for turn in pair])
