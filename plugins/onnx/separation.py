"""Weakening one of two talkers who speak at once, by the harmonics of their pitch tracks."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from spkver import PitchTrack, Tracker
from spkver.data.audio import resample

WINDOW_SECONDS, HOP_SECONDS = 0.05, 0.01
WIDTH_HERTZ, WIDENING = 18, 0.008
"""A harmonic's width, and what it gains with each hertz, since an error in F0 grows with it."""
BETWEEN_HARMONICS = 0.15
"""What a talker is taken to have, relative to a harmonic, elsewhere in the spectrum."""
PROBE_SECONDS = 5
LEAST_OVERLAP = 0.04
ECHO_FRAMES, ECHO_TOLERANCE = 30, 0.03
"""A pitch this close, in log Hz, to one that the other track just had is taken for its echo."""


def voices_apart(audio: np.ndarray, rate: int, tracker: Tracker) -> list[np.ndarray]:
    """The audio once for each talker, if two speak at once in the middle of it; else nothing."""

    def track(samples: np.ndarray) -> PitchTrack:
        return tracker.track(resample(samples, rate, tracker.rate), tracker.rate)

    margin = max(len(audio) - PROBE_SECONDS * rate, 0) // 2
    probe = track(audio[margin : len(audio) - margin])
    if overlap_share(probe) < LEAST_OVERLAP:
        return []
    return separate(audio, rate, track(audio) if margin else probe)


def overlap_share(track: PitchTrack) -> float:
    """The share of the voiced frames that have two voices, neither an echo of the other."""
    if not (voiced := track.f0 > 0).any():
        return 0.0
    log_f0 = np.log(np.maximum(track.f0, 1))
    padded = np.pad(log_f0, ((ECHO_FRAMES, 0), (0, 0)))
    others_past = sliding_window_view(padded, ECHO_FRAMES + 1, axis=0)[:, ::-1]
    echoes = (np.abs(others_past - log_f0[..., None]) < ECHO_TOLERANCE).any(axis=(1, 2))
    return float(np.sum(voiced.all(axis=1) & ~echoes) / np.sum(voiced.any(axis=1)))


def separate(audio: np.ndarray, rate: int, track: PitchTrack) -> list[np.ndarray]:
    """For each of the track's two talkers, the audio with the other's harmonics turned down."""
    from scipy.signal import ShortTimeFFT
    from scipy.signal.windows import hann

    window = hann(round(WINDOW_SECONDS * rate), sym=False)
    transform = ShortTimeFFT(window, round(HOP_SECONDS * rate), rate)
    spectra = transform.stft(audio)
    combs = [_comb(transform.f, f0) for f0 in track.at(transform.t(len(audio))).T]
    masks = [(comb + BETWEEN_HARMONICS) / (sum(combs) + BETWEEN_HARMONICS) for comb in combs]
    return [transform.istft(spectra * mask, k1=len(audio)).astype(np.float32) for mask in masks]


def _comb(hertz: np.ndarray, f0: np.ndarray) -> np.ndarray:
    """(bins, frames): 1 on each harmonic, falling towards 0 between them; 0 where unvoiced."""
    hertz, spacing = hertz[:, None], np.maximum(f0, 1)
    distance = hertz - spacing * np.rint(hertz / spacing)
    return (f0 > 0) * np.exp(-0.5 * (distance / (WIDTH_HERTZ + WIDENING * hertz)) ** 2)
