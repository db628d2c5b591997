"""Filter banks and cepstra, every 10 ms. Frame `i` is centred on `(i + 0.5) / 100` seconds."""

from functools import cache

import numpy as np
from numba import njit

from spkver.cepstral.filters import filter_bank

FRAME_RATE = 100
BLOCK = 256
FLOOR = 1e-9
"""Added to band powers: about the noise of 16-bit samples."""
AGC_FRAMES, AGC_STRENGTH = 40, 0.7
COLOUR_FLOOR = 1e-3
"""It hides the holes that codecs leave in a spectrum."""


@cache
def _analysis(
    rate: int, window: float, bands: int, low: float, high: float, knee: float, flat: float
) -> tuple[np.ndarray, ...]:
    """The window and the filters."""
    length = 2 * round(window * rate / 2)
    size = 1 << (length - 1).bit_length()
    filters = filter_bank(np.fft.rfftfreq(size, 1 / rate), bands, low, high, knee, flat)
    return (size * np.hamming(length)).astype(np.float32), filters


def band_powers(
    audio: np.ndarray,
    rate: int,
    bands: int,
    low: float,
    high: float,
    knee: float = 700,
    flat: float = 0,
    window: float = 0.025,
) -> np.ndarray:
    """(frames, bands) filter-bank powers of pre-emphasised, Hamming-windowed audio."""
    taper, filters = _analysis(rate, window, bands, low, high, knee, flat)
    hop, audio = rate // FRAME_RATE, np.ascontiguousarray(audio, np.float32)
    powers = np.empty((len(audio) // hop, bands), np.float32)
    frames = np.zeros((BLOCK, 2 * len(filters) - 2), np.float32)
    for start in range(0, len(powers), BLOCK):
        block = frames[: len(powers) - start]
        _cut_frames(audio, start * hop + hop // 2 - len(taper) // 2, hop, taper, block)
        # Only with a norm does numpy stay in single precision. The taper makes up for it.
        spectrum = np.fft.rfft(block, norm="forward")
        np.matmul(_squared(spectrum), filters, out=powers[start : start + BLOCK])
    return powers


@njit(cache=True, fastmath=True)
def _cut_frames(
    audio: np.ndarray, first: int, hop: int, taper: np.ndarray, out: np.ndarray
) -> None:
    emphasised = np.zeros((len(out) - 1) * hop + len(taper), np.float32)
    begin, end = max(first, 1), min(first + len(emphasised), len(audio))
    now, before, inside = audio[begin:end], audio[begin - 1 : end], emphasised[begin - first :]
    for i in range(end - begin):
        inside[i] = now[i] - np.float32(0.97) * before[i]
    for frame in range(len(out)):
        samples = emphasised[frame * hop :]
        for i in range(len(taper)):
            out[frame, i] = samples[i] * taper[i]


@njit(cache=True, fastmath=True)
def _squared(spectrum: np.ndarray) -> np.ndarray:
    values, squares = spectrum.ravel(), np.empty(spectrum.size, np.float32)
    for i in range(len(values)):
        squares[i] = values[i].real * values[i].real + values[i].imag * values[i].imag
    return squares.reshape(spectrum.shape)


@cache
def _dct(bands: int) -> np.ndarray:
    basis = np.cos(np.pi / bands * np.outer(np.arange(bands) + 0.5, np.arange(bands)))
    return (basis / np.linalg.norm(basis, axis=0)).astype(np.float32)


def log_powers(powers: np.ndarray) -> np.ndarray:
    return np.log(powers + np.float32(FLOOR))


def root_powers(
    powers: np.ndarray, speech: np.ndarray, root: float, colour: bool = False
) -> np.ndarray:
    """Compression by a small power, which noise in the spectral valleys upsets less than a log.

    Unlike a log it does not turn gains into offsets. So each band is first divided by its
    geometric mean over the `speech` frames, and a gain control evens out the level of syllables.
    With `colour` all bands are divided alike, and what is far below their mean is drowned.
    """
    shares = (speech / np.float32(max(speech.sum(), 1))).astype(np.float32)
    across = np.full((powers.shape[1], 1), 1 / powers.shape[1], np.float32)
    if colour:
        relative = powers / (shares @ (powers @ across) + np.float32(FLOOR))
        relative *= _gain_control(relative @ across)
        relative += np.float32(COLOUR_FLOOR)
        logs = np.log(relative, out=relative)
    else:
        floored = powers + np.float32(FLOOR)
        logs = np.log(floored)
        means = shares @ logs
        gains = _gain_control(floored @ (across * np.exp(-means)[:, None]))
        logs -= means
        logs += np.log(gains)
    logs *= np.float32(root)
    compressed = np.exp(logs, out=logs)
    compressed *= np.float32(1 / root)
    return compressed


def _gain_control(levels: np.ndarray) -> np.ndarray:
    """The gain for each of the (frames, 1) levels."""
    nearby = np.maximum(sliding_mean(levels, AGC_FRAMES), np.float32(1e-3))
    return nearby ** np.float32(-AGC_STRENGTH)


def cepstra(compressed: np.ndarray, first: int, count: int) -> np.ndarray:
    """Coefficients `first` to `first + count - 1` of the orthonormal DCT of each frame."""
    return compressed @ _dct(compressed.shape[1])[:, first : first + count]


@njit(cache=True, fastmath=True)
def deltas(features: np.ndarray, reach: int) -> np.ndarray:
    """The least-squares slope over `reach` frames each side, with the end frames repeated."""
    frames, size = features.shape
    # With the frames laid end to end, the loops are long enough for vector instructions.
    padded = np.empty((frames + 2 * reach) * size, features.dtype)
    for frame in range(frames + 2 * reach if frames else 0):
        nearest, copy = features[min(max(frame - reach, 0), frames - 1)], padded[frame * size :]
        for i in range(size):
            copy[i] = nearest[i]
    slopes = np.zeros(frames * size, features.dtype)
    for step in range(1, reach + 1):
        weight = np.float32(3 * step / (reach * (reach + 1) * (2 * reach + 1)))
        after, before = padded[(reach + step) * size :], padded[(reach - step) * size :]
        for i in range(len(slopes)):
            slopes[i] += weight * (after[i] - before[i])
    return slopes.reshape(frames, size)


@njit(cache=True, fastmath=True)
def sliding_mean(features: np.ndarray, window: int) -> np.ndarray:
    """Each frame's mean over the `window` nearest frames, or over all if there are fewer."""
    frames, size = features.shape
    window = min(window, frames)
    means, total = np.empty_like(features), np.zeros(size)
    for frame in range(window):
        for i in range(size):
            total[i] += features[frame, i]
    start = 0
    for frame in range(frames):
        if frame - window // 2 > start and start + window < frames:
            for i in range(size):
                total[i] += features[start + window, i] - features[start, i]
            start += 1
        for i in range(size):
            means[frame, i] = total[i] / window
    return means


def assemble(
    cepstra: np.ndarray, speech: np.ndarray, orders: int, reach: int, window: int | None
) -> np.ndarray:
    """The speech frames' cepstra less their sliding mean, beside `orders` orders of deltas.

    With no `window`, the mean stays.
    """
    parts = [cepstra]
    for _ in range(orders):
        parts.append(deltas(parts[-1], reach))
    rows = np.flatnonzero(speech)
    parts = [part.take(rows, axis=0) for part in parts]
    if window is not None:
        parts[0] -= sliding_mean(parts[0], window)
    return np.hstack(parts)
