"""F0 labels for real speech, from the agreement of Praat and RAPT on the clean recording."""

from pathlib import Path

import numpy as np
import parselmouth
import pysptk
import soundfile
import soxr

from spkver.pitch.frames import HOP, RATE

FLOOR, CEILING = 55, 500
AGREEMENT = 0.1
"""Two estimates agree within this share of the lower."""


def praat(audio: np.ndarray, times: np.ndarray) -> np.ndarray:
    pitch = parselmouth.Sound(audio, RATE).to_pitch_ac(HOP / RATE, FLOOR, pitch_ceiling=CEILING)
    return resample_f0(pitch.xs(), pitch.selected_array["frequency"], times)


def rapt(audio: np.ndarray) -> np.ndarray:
    f0 = pysptk.rapt(audio * (20000 / np.abs(audio).max()), RATE, HOP, FLOOR, CEILING)
    return np.r_[0, f0][: len(audio) // HOP]  # RAPT's frames are centred about one hop late


def resample_f0(times: np.ndarray, f0: np.ndarray, new_times: np.ndarray) -> np.ndarray:
    """Interpolate where the contour is smooth, and take the nearest frame elsewhere."""
    nearest = f0[np.searchsorted((times[1:] + times[:-1]) / 2, new_times)]
    between = np.interp(new_times, times, f0)
    return np.where(np.abs(between - nearest) < 0.03 * nearest, between, nearest)


def consensus(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The first's Hz where both agree, 0 where either hears no voice, and else NaN (in doubt)."""
    lower = np.minimum(first, second)
    return np.select([lower == 0, np.abs(first - second) < AGREEMENT * lower], [0, first], np.nan)


def label_speaker(files: list[Path]) -> tuple[np.ndarray, np.ndarray]:
    """A speaker's recordings, joined, at 8 kHz; and the label at every multiple of 10 ms."""
    recordings, labels = [], []
    for file in files:
        audio = soxr.resample(*soundfile.read(file, dtype="float32"), RATE)
        times = np.arange(len(audio) // HOP) * HOP / RATE
        recordings.append(audio[: len(times) * HOP])
        labels.append(consensus(praat(recordings[-1], times), rapt(recordings[-1])))
    return np.concatenate(recordings), np.concatenate(labels)
