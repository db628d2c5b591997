"""Lossy coding: libsndfile's codecs, and quick imitations of a transform codec and a denoiser."""

import io

import numpy as np
from scipy import fft

from spkver.channels.mixing import at_peak

CODECS: dict[str, dict[str, object]] = {
    "mu-law": {"format": "WAV", "subtype": "ULAW"},
    "a-law": {"format": "WAV", "subtype": "ALAW"},
    "gsm": {"format": "WAV", "subtype": "GSM610"},
    "adpcm": {"format": "WAV", "subtype": "IMA_ADPCM"},
    "vorbis": {"format": "OGG", "subtype": "VORBIS", "compression_level": 1.0},
}
BLOCK = 1 << 16
"""Samples encoded at once. With many more, the Vorbis encoder overflows its stack."""


def round_trip(audio: np.ndarray, rate: int, codec: str) -> np.ndarray:
    """Encode with one of `CODECS`, and decode again."""
    import soundfile

    coded, scaled = io.BytesIO(), at_peak(audio)
    with soundfile.SoundFile(coded, "w", rate, 1, **CODECS[codec]) as file:
        for start in range(0, len(scaled), BLOCK):
            file.write(scaled[start : start + BLOCK])
    coded.seek(0)
    return soundfile.read(coded, len(audio), dtype="float32", fill_value=0)[0]


def transform_coded(audio: np.ndarray, rate: int, coarseness: float) -> np.ndarray:
    """Round each short spectrum in steps that follow its own envelope, as MP3 and AAC do.

    At a `coarseness` of 1 the step is as large as the envelope, and weak components vanish.
    """
    spectra, width = _short_spectra(audio, rate), 16
    values = spectra.view(np.float32)
    kept = values.shape[1] // width * width
    bands = values[:, :kept].reshape(len(values), -1, width)
    power = np.einsum("fbi,fbi->fb", bands, bands) / np.float32(width)
    masking = power + np.float32(0.01) * power.mean(axis=1, keepdims=True) + np.float32(1e-20)
    step = np.float32(coarseness) * np.sqrt(masking)[..., None]
    values[:, :kept] = (np.rint(bands / step) * step).reshape(len(values), kept)
    return _overlap_add(spectra)[: len(audio)]


def noise_suppressed(audio: np.ndarray, rate: int, strength: float) -> np.ndarray:
    """Turn down what is less than `strength` times the quiet frames' power, as phones do."""
    spectra = _short_spectra(audio, rate)
    power = np.pad(np.abs(spectra) ** 2, 1, mode="edge")
    power = power[:-2] + power[1:-1] + power[2:]
    power = power[:, :-2] + power[:, 1:-1] + power[:, 2:]
    floor = np.sort(power[::2], axis=0)[len(power) // 16] + np.float32(1e-20)
    gains = np.maximum(power / (power + np.float32(strength) * floor), np.float32(0.05))
    return _overlap_add(spectra * gains)[: len(audio)]


def _window(size: int) -> np.ndarray:
    """Its squares, half its size apart, add up to one."""
    return np.sin(np.pi * (np.arange(size, dtype=np.float32) + 0.5) / size)


def _short_spectra(audio: np.ndarray, rate: int) -> np.ndarray:
    """Of 40 ms, every 20 ms."""
    hop = rate // 50
    halves = np.pad(audio, (hop, hop + -len(audio) % hop)).reshape(-1, hop)
    return fft.rfft(np.hstack([halves[:-1], halves[1:]]) * _window(2 * hop))


def _overlap_add(spectra: np.ndarray) -> np.ndarray:
    hop = spectra.shape[1] - 1
    frames = fft.irfft(spectra) * _window(2 * hop)
    return (frames[1:, :hop] + frames[:-1, hop:]).ravel()
