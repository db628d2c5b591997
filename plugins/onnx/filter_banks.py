"""The log mel filter banks on which each toolkit trains its speaker networks.

A front end takes float32 samples in [-1, 1] at its `rate`, and gives (frames, bands) features.
There is no dither, so that a recording always gives the same vector.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

PRE_EMPHASIS = 0.97
WINDOWS = {
    "hamming": np.hamming,
    "hann": np.hanning,
    "povey": lambda length: np.hanning(length) ** 0.85,
}


@dataclass(frozen=True)
class KaldiBanks:
    """Kaldi's `compute-fbank-feats` less each band's mean, as in WeSpeaker and 3D-Speaker."""

    rate: int
    bands: int
    window: str
    full_scale: int
    """What a sample of 1 becomes. It matters, because the logarithm has a fixed floor."""

    def __call__(self, audio: np.ndarray) -> np.ndarray:
        length, hop = self.rate * 25 // 1000, self.rate // 100
        frames = sliding_window_view(audio * np.float32(self.full_scale), length)[::hop]
        frames = frames - frames.mean(axis=1, keepdims=True)
        frames -= PRE_EMPHASIS * np.concatenate([frames[:, :1], frames[:, :-1]], axis=1)
        powers = _band_powers(frames, self.window, self._filters)
        features = np.log(np.maximum(powers, np.finfo(np.float32).eps))
        return features - features.mean(axis=0)

    @cached_property
    def _filters(self) -> np.ndarray:
        from spkver.cepstral.filters import filter_bank

        fft_size = 1 << (self.rate * 25 // 1000 - 1).bit_length()
        hertz = np.fft.rfftfreq(fft_size, 1 / self.rate)
        return filter_bank(hertz, self.bands, 20, self.rate / 2)


@dataclass(frozen=True)
class NemoBanks:
    """NeMo's `AudioToMelSpectrogramPreprocessor`, with each band standardised."""

    rate: int
    bands: int
    window: str
    length: int
    """Of a window, in samples."""
    hop: int

    FFT_SIZE = 512

    def __call__(self, audio: np.ndarray) -> np.ndarray:
        emphasised = np.append(audio[0], audio[1:] - PRE_EMPHASIS * audio[:-1])
        margins = (self.length + 1) // 2, self.length // 2
        centred = np.pad(emphasised, margins, mode="reflect")
        frames = sliding_window_view(centred, self.length)[:: self.hop]
        features = np.log(_band_powers(frames, self.window, self._filters) + 2**-24)
        return (features - features.mean(axis=0)) / (features.std(axis=0, ddof=1) + 1e-5)

    @cached_property
    def _filters(self) -> np.ndarray:
        """Triangles of equal area, evenly spaced on Slaney's mel scale."""
        hertz = np.fft.rfftfreq(self.FFT_SIZE, 1 / self.rate)
        # The scale has 15 even steps up to 1 kHz, and above it 27 steps for each factor of 6.4.
        top = 15 + 27 * np.log(self.rate / 2000) / np.log(6.4)
        mels = np.linspace(0, top, self.bands + 2)
        edges = np.where(mels < 15, mels * 1000 / 15, 1000 * 6.4 ** ((mels - 15) / 27))
        triangles = [
            np.interp(hertz, (low, centre, high), (0, 2 / (high - low), 0))
            for low, centre, high in sliding_window_view(edges, 3)
        ]
        return np.array(triangles, np.float32).T


FrontEnd = KaldiBanks | NemoBanks


def _band_powers(frames: np.ndarray, window: str, filters: np.ndarray) -> np.ndarray:
    """(frames, bands) from (frames, samples), and filters shaped (bins, bands)."""
    from scipy.fft import rfft

    taper = WINDOWS[window](frames.shape[1]).astype(np.float32)
    spectra = rfft(frames * taper, 2 * (len(filters) - 1))
    return (spectra.real**2 + spectra.imag**2) @ filters
