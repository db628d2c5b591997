"""Random linear responses: of rooms, as impulses, and of microphones and lines, as gains."""

import numpy as np

from spkver.channels.mixing import log_uniform

GRID = 1024
"""Gains are given at this many frequencies, from 0 to half the sample rate."""


def grid(rate: int) -> np.ndarray:
    return np.linspace(0, rate / 2, GRID)


def shaped(spectrum: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """Apply gains on the coarse grid to a spectrum of any length."""
    edges = np.linspace(0, len(spectrum), len(gains) + 1).astype(int)
    return spectrum * np.repeat(gains.astype(np.float32), np.diff(edges))


def colouring(rate: int, decibels: float, rng: np.random.Generator) -> np.ndarray:
    """Gains that wander by about `decibels` between knots at random frequencies."""
    count = rng.integers(5, 16)
    knots = np.sort(rng.uniform(0, 1, count) ** (rate / 8000) ** 0.5) * rate / 2
    return np.interp(grid(rate), knots, 10 ** (rng.normal(0, decibels, count) / 20))


def band_pass(rate: int, low: float, high: float) -> np.ndarray:
    hertz = grid(rate)
    return 1 / np.sqrt((1 + (low / (hertz + 10)) ** 8) * (1 + (hertz / high) ** 24))


def telephone_band(rate: int, rng: np.random.Generator) -> np.ndarray:
    return band_pass(rate, rng.uniform(150, 450), rng.uniform(2900, 3800))


def room(rate: int, rng: np.random.Generator) -> np.ndarray:
    """The direct sound, some early reflections, and a dull tail that dies away in 0.1 to 0.8 s."""
    decay_seconds = rng.uniform(0.1, 0.8)
    seconds = np.arange(int(0.6 * decay_seconds * rate), dtype=np.float32) / rate
    noise = rng.standard_normal(len(seconds) + 1, np.float32)
    dull = noise[1:] + np.float32(rng.random()) * noise[:-1]
    response = dull * np.exp(-6.9 * seconds / decay_seconds)
    response *= log_uniform(rng, 0.15, 1.2) / np.linalg.norm(response)
    delays = rng.integers(rate // 1000, rate // 25, rng.integers(12))
    response[delays] += rng.uniform(-0.45, 0.45, len(delays))
    response[0] = 1
    return response


def echo(rate: int, rng: np.random.Generator) -> np.ndarray:
    """A few strong, distinct repeats, as from a table top, a hard wall or a long line."""
    response = np.zeros(rate // 4, np.float32)
    for _ in range(rng.integers(1, 4)):
        response[int(rate * log_uniform(rng, 0.001, 0.2))] += rng.uniform(0.3, 0.7)
    response[0] = 1
    return response
