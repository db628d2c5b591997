"""Weakening one of two talkers who speak at once, by the harmonics of their pitch tracks."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from spkver import PitchTrack, Tracker
from spkver.data.audio import resample
from spkver.speech.spectra import excerpt, hann, windows

HOP_SECONDS, HOPS_IN_WINDOW = 0.01, 5
WIDTH_HERTZ, WIDENING = 18, 0.008
"""A harmonic's width, and what it gains with each hertz, since an error in F0 grows with it."""
FARTHEST = 6
"""Widths from a harmonic. A comb falls no further, as the tiniest numbers are slow to work with."""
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
    hop = round(HOP_SECONDS * rate)
    size, lead = HOPS_IN_WINDOW * hop, (HOPS_IN_WINDOW - 1) * hop
    frames = windows(excerpt(audio, -lead, len(audio) + size - 1), size, hop)
    # With the default norm numpy transforms in double precision, which is far slower.
    spectra = np.fft.rfft(frames * hann(size), norm="ortho")
    times = (hop * np.arange(len(frames)) + size / 2 - lead) / rate
    hertz = np.fft.rfftfreq(size, 1 / rate).astype(np.float32)
    combs = [_comb(hertz, f0) for f0 in track.at(times).astype(np.float32).T]
    spectra /= sum(combs) + BETWEEN_HARMONICS
    voices = (np.fft.irfft(spectra * (comb + BETWEEN_HARMONICS), norm="ortho") for comb in combs)
    return [_overlap_add(voice)[lead : lead + len(audio)] for voice in voices]


def _comb(hertz: np.ndarray, f0: np.ndarray) -> np.ndarray:
    """(frames, bins): 1 on each harmonic, falling towards 0 between them; 0 where unvoiced."""
    comb, spacing = np.zeros((len(f0), len(hertz)), np.float32), f0[f0 > 0, None]
    distance = (hertz - spacing * np.rint(hertz / spacing)) / (WIDTH_HERTZ + WIDENING * hertz)
    comb[f0 > 0] = np.exp(-0.5 * np.minimum(distance**2, FARTHEST**2))
    return comb


def _overlap_add(frames: np.ndarray) -> np.ndarray:
    """The audio whose Hann-windowed frames are nearest to these."""
    window = hann(frames.shape[1]).reshape(HOPS_IN_WINDOW, -1)
    parts = frames.reshape(-1, *window.shape) * (window / (window**2).sum(axis=0))
    hops = np.zeros((len(frames) + HOPS_IN_WINDOW - 1, window.shape[1]), np.float32)
    for offset in range(HOPS_IN_WINDOW):
        hops[offset : offset + len(frames)] += parts[:, offset]
    return hops.ravel()
