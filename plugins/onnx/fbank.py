"""Kaldi's log mel filter banks, with the settings that WeSpeaker's models are trained on."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

RATE, BANDS = 16000, 80
LENGTH, HOP, SIZE = 400, 160, 512
FULL_SCALE = 32768


WINDOW = np.hamming(LENGTH).astype(np.float32)


@cache
def _filters() -> np.ndarray:
    from spkver.cepstral.filters import filter_bank

    return filter_bank(np.fft.rfftfreq(SIZE, 1 / RATE), BANDS, 20, RATE / 2)


def log_filter_banks(audio: np.ndarray) -> np.ndarray:
    """(frames, 80) from at least 25 ms of 16 kHz audio in [-1, 1]. There is no dither."""
    frames = sliding_window_view(audio * np.float32(FULL_SCALE), LENGTH)[::HOP]
    frames = frames - frames.mean(axis=1, keepdims=True)
    frames -= 0.97 * np.concatenate([frames[:, :1], frames[:, :-1]], axis=1)
    power = np.abs(np.fft.rfft(frames * WINDOW, SIZE)) ** 2
    return np.log(np.maximum(power @ _filters(), np.finfo(np.float32).eps))
