"""Lossy coding: libsndfile's real codecs, and a quick imitation of a transform codec."""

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
    hop, width = rate // 50, 16
    window = np.sin(np.pi * (np.arange(2 * hop, dtype=np.float32) + 0.5) / (2 * hop))
    halves = np.pad(audio, (hop, hop + -len(audio) % hop)).reshape(-1, hop)
    spectra = fft.rfft(np.hstack([halves[:-1], halves[1:]]) * window)
    values = spectra.view(np.float32)
    kept = values.shape[1] // width * width
    bands = values[:, :kept].reshape(len(values), -1, width)
    power = np.einsum("fbi,fbi->fb", bands, bands) / np.float32(width)
    masking = power + np.float32(0.01) * power.mean(axis=1, keepdims=True) + np.float32(1e-20)
    step = np.float32(coarseness) * np.sqrt(masking)[..., None]
    values[:, :kept] = (np.rint(bands / step) * step).reshape(len(values), kept)
    frames = fft.irfft(spectra) * window
    return (frames[1:, :hop] + frames[:-1, hop:]).ravel()[: len(audio)]
