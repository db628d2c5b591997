"""Following voices above the network's range, by playing those stretches at half speed."""

import numpy as np

from spkver.data.audio import resample
from spkver.pitch.frames import HOP, RATE, runs

from .listening import TOP, Heard, listen
from .network import Network

SLOWING = 2
SHORTEST = 4
"""Frames. Ordinary speech seldom looks high for so long."""
CONTEXT = 20
"""Frames on either side of a suspect stretch that are heard again with it."""
HANDOVER = 480.0
"""Above this many Hz, the pitch that is heard at half speed is the better one."""
BEYOND = 580.0
"""The network gives this many Hz, or more, only for a pitch that is past its highest."""


def follow_high_voices(network: Network, audio: np.ndarray, heard: Heard) -> None:
    """Correct `heard` in place, wherever it seems to have a voice above `TOP`."""
    if np.count_nonzero(heard.too_high) + np.count_nonzero(heard.f0 > TOP) < SHORTEST:
        return
    suspect = heard.too_high | (heard.f0 > TOP).any(axis=1)
    again = np.zeros_like(suspect)
    for start, end in runs(suspect).tolist():
        if end - start >= SHORTEST:
            again[max(start - CONTEXT, 0) : end + CONTEXT] = True
    for start, end in runs(again).tolist():
        slowed = resample(audio[start * HOP : end * HOP], RATE, SLOWING * RATE)
        slow = Heard(*(part[::SLOWING][: end - start] for part in listen(network, slowed)))
        _merge(Heard(*(part[start:end] for part in heard)), slow, suspect[start:end])


def _merge(heard: Heard, slow: Heard, suspect: np.ndarray) -> None:
    """Take over each high run of `slow` that meets a suspect frame, and drop the false pitches."""
    f0 = SLOWING * slow.f0
    highest = f0.max(axis=1)
    for start, end in runs(highest > HANDOVER):
        if suspect[start:end].any():
            heard.f0[start:end], heard.timbre[start:end] = f0[start:end], slow.timbre[start:end]
    heard.f0[suspect & (highest == 0)] = 0
    # Above the range, the network wavers between its top and a fraction of the true pitch.
    beyond = slow.too_high | (highest > SLOWING * BEYOND)
    for start, end in runs(beyond).tolist():
        heard.f0[max(start - 2, 0) : end + 2] = 0
