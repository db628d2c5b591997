"""Steady sinusoids, called lines, described by a complex amplitude every 40 ms."""

import numpy as np

from .spectra import hann

STEP_SECONDS = 0.04


def phasors(turns: np.ndarray) -> np.ndarray:
    """exp(2 pi i turns), in single precision however many the turns."""
    angle = (2 * np.pi * (turns - np.rint(turns))).astype(np.float32)
    result = np.empty(angle.shape, np.complex64)
    result.real, result.imag = np.cos(angle), np.sin(angle)
    return result


class Lines:
    """Goes between samples and amplitudes. Amplitude j describes the steps j and j + 1."""

    def __init__(self, hertz: np.ndarray, rate: int) -> None:
        self.hop = round(STEP_SECONDS * rate)
        self.turns_per_step = hertz * self.hop / rate
        waves = phasors(-np.arange(2 * self.hop)[:, None] * (hertz / rate))
        # Real and imaginary parts are columns side by side, so that the products are real.
        tapered = waves.view(np.float32) * hann(2 * self.hop)[:, None]
        self.rising, self.falling = tapered[: self.hop], tapered[self.hop :]

    def measure(self, samples: np.ndarray) -> np.ndarray:
        """(steps - 1, lines) amplitudes, which are constant for a line at its exact frequency."""
        steps = samples[: len(samples) // self.hop * self.hop].reshape(-1, self.hop)
        sums = steps[:-1] @ self.rising + steps[1:] @ self.falling
        return (sums * (2 / self.hop)).view(np.complex64) * self._carriers(len(sums)).conj()

    def render(self, amplitudes: np.ndarray, first: int) -> np.ndarray:
        """Samples from step `first + 1` on, for amplitudes that are numbered from `first`."""
        turning = amplitudes.astype(np.complex64) * self._carriers(len(amplitudes), first)
        parts = turning.view(np.float32)
        steps = parts[1:] @ self.rising.T
        steps += parts[:-1] @ self.falling.T
        return steps.ravel()

    def _carriers(self, count: int, first: int = 0) -> np.ndarray:
        return phasors(np.arange(first, first + count)[:, None] * self.turns_per_step)
