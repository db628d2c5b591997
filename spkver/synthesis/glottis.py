"""The source of a voiced sound: one pulse for each cycle of the vocal folds."""

import numpy as np


def count_cycles(f0: np.ndarray, rate: int) -> np.ndarray:
    """How many cycles have passed at each sample, from each sample's F0 in Hz."""
    return np.cumsum(f0, dtype=np.float64) / rate


def pulses(f0: np.ndarray, rate: int) -> np.ndarray:
    """A pulse of unit area at each whole cycle, and silence where `f0` is 0.

    This is the Dirichlet kernel: an offset and every harmonic below half the rate, all equally
    strong. It has no aliasing, so the pitch is exact however high it is.
    """
    cycles = count_cycles(f0, rate)
    phase = (cycles - np.rint(cycles)).astype(np.float32)
    terms = (2 * np.floor(rate / 2 / np.maximum(f0, 1)) + 1).astype(np.float32)
    kernel = terms * np.sinc(terms * phase) / np.sinc(phase)
    return (kernel * f0 / rate).astype(np.float32)


def harmonics(f0: np.ndarray, rate: int) -> np.ndarray:
    """The pulses without their offset."""
    return (pulses(f0, rate) - f0 / rate).astype(np.float32)
