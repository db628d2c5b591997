"""The network's input: flattened spectra and band levels, one row for each 20 ms step.

Step j holds frames 2 j and 2 j + 1. It has a 32 ms spectrum for each frame, which times the
voicing, and one 64 ms spectrum midway between them, which resolves the harmonics.
"""

import numpy as np

from spkver.pitch.frames import HOP, RATE

STEP = 2 * HOP
MARGIN = 256
"""Samples that the windows reach beyond the steps, on either side."""
QUIETEST = 1e-6
"""Below this RMS, the audio is no longer scaled up."""
PEAK_REACH = 121
"""Steps on either side within which the loudest is sought."""
DEPTH = 2e-4
"""The share of the peak level below which a band counts as empty."""
DC_BINS = 2
"""A Hann window keeps an offset within this many bins, which are left out."""
SCRATCH = 600_000
"""Values: enough for the spectra of one block."""


class Analysis:
    """A spectrum, split into the levels of its bands and, up to `top` Hz, what is left."""

    def __init__(self, size: int, bands: int, top: float) -> None:
        hertz = np.fft.rfftfreq(size, 1 / RATE)
        centres = np.geomspace(60 + 700, 3800 + 700, bands) - 700  # the mel scale
        triangles = np.array([np.interp(hertz, centres, peak) for peak in np.eye(bands)], "f4")
        triangles[:, :DC_BINS] = 0
        self.kept = slice(DC_BINS, int(np.searchsorted(hertz, top)))
        self.window = (size**0.5 * np.sin(np.pi * np.arange(size) / size) ** 2).astype("f4")
        self.to_bands = (triangles / triangles.sum(axis=1, keepdims=True)).T.copy()
        self.to_envelope = triangles[:, self.kept].copy()
        self.width = sum(self.to_envelope.shape)

    def magnitudes(self, samples: np.ndarray, centre: int, hop: int, count: int) -> np.ndarray:
        """(count, bins), for the windows centred on `centre + hop * i`."""
        size, item = len(self.window), samples.itemsize
        start = item * (centre - size // 2)
        frames = np.ndarray((count, size), np.float32, samples, start, (item * hop, item))
        # One allocation of a fixed size is recycled; several that vary cause slow page faults.
        scratch = np.empty(max(SCRATCH, 2 * count * (size + 1)), np.float32)
        windowed = np.multiply(frames, self.window, out=_carve(scratch, count, size))
        spectra: np.ndarray = _carve(scratch[windowed.size :], count, size + 2).view(np.complex64)
        # With the default norm numpy transforms in double precision, eight times more slowly.
        np.fft.rfft(windowed, norm="forward", out=spectra)
        return np.abs(spectra, out=_carve(scratch, *spectra.shape))

    def split(self, spectra: np.ndarray, level: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What is left, and the bands' levels. Each row of `spectra` has its own `level`."""
        bands = spectra @ self.to_bands + DEPTH * level[:, None]
        flat = bands @ self.to_envelope
        np.divide(spectra[:, self.kept], flat, out=flat)
        flat -= 1
        return flat, 0.4 * np.log(bands / level[:, None]) + 1.2


def _carve(scratch: np.ndarray, rows: int, columns: int) -> np.ndarray:
    return scratch[: rows * columns].reshape(rows, columns)


LONG = Analysis(512, bands=20, top=2030)
SHORT = Analysis(256, bands=14, top=1180)
WIDTH = LONG.width + 2 * SHORT.width


def pad(audio: np.ndarray) -> np.ndarray:
    """The audio without DC, in whole steps that cover it, with a margin of zeros on either side."""
    steps = len(audio) // STEP + 1
    samples = np.zeros(steps * STEP + 2 * MARGIN, np.float32)
    offset = np.float32(audio.sum() / max(len(audio), 1))
    np.subtract(audio, offset, out=samples[MARGIN : MARGIN + len(audio)])
    return samples


def step_power(samples: np.ndarray) -> np.ndarray:
    """The mean square of each step of padded audio."""
    steps = samples[MARGIN:-MARGIN].reshape(-1, STEP)
    return np.vecdot(steps, steps) / STEP


def peak_level(power: np.ndarray) -> np.ndarray:
    """For each step, the RMS of the loudest step within 2.4 s."""
    peak = np.full(len(power) + 2 * PEAK_REACH, QUIETEST**2, power.dtype)
    np.maximum(power, QUIETEST**2, out=peak[PEAK_REACH:-PEAK_REACH])
    for shift in (
        1,
        2,
        4,
        8,
        16,
        32,
        64,
        2 * PEAK_REACH - 127,
    ):  # each widens the window by so much
        peak = np.maximum(peak[shift:], peak[:-shift])
    return np.sqrt(peak)


def analyse(
    samples: np.ndarray, level: np.ndarray, first: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """The features (steps, WIDTH) and the long spectra (steps, bins) of padded audio.

    They start at step `first`, and there is a step for each `level`.
    """
    centre, steps = MARGIN + first * STEP, len(level)
    short = SHORT.split(SHORT.magnitudes(samples, centre, HOP, 2 * steps), level.repeat(2))
    spectra = LONG.magnitudes(samples, centre + HOP // 2, STEP, steps)
    parts = [*LONG.split(spectra, level), *short]
    return np.concatenate([part.reshape(steps, -1) for part in parts], axis=1), spectra
