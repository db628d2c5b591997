"""Kaldi's log mel filter banks, with the settings that WeSpeaker's models are trained on."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

RATE, BANDS = 16000, 80
LENGTH, HOP, SIZE = 400, 160, 512
FULL_SCALE = 32768


def _filters() -> np.ndarray:
    def mel(hertz: np.ndarray) -> np.ndarray:
        return np.log1p(hertz / 700)

    low, high = mel(np.array([20, RATE / 2]))
    edges, step = np.linspace(low, high, BANDS + 2, retstep=True)
    distance = np.abs(mel(np.fft.rfftfreq(SIZE, 1 / RATE))[:, None] - edges[1:-1])
    return np.maximum(1 - distance / step, 0).astype(np.float32)


FILTERS = _filters()
WINDOW = np.hamming(LENGTH).astype(np.float32)


def log_filter_banks(audio: np.ndarray) -> np.ndarray:
    """(frames, 80) from at least 25 ms of 16 kHz audio in [-1, 1]. There is no dither."""
    frames = sliding_window_view(audio * np.float32(FULL_SCALE), LENGTH)[::HOP]
    frames = frames - frames.mean(axis=1, keepdims=True)
    frames -= 0.97 * np.concatenate([frames[:, :1], frames[:, :-1]], axis=1)
    power = np.abs(np.fft.rfft(frames * WINDOW, SIZE)) ** 2
    return np.log(np.maximum(power @ FILTERS, np.finfo(np.float32).eps))
