import numpy as np
import pytest

from spkver import Recording
from spkver.system.hearing import Heard

RATE, HOP = 1000, 10
"""A low rate keeps the hour small."""


def heard(minutes):
    """Each sample is its own time in seconds. Every fourth minute is a pause."""
    frames = np.arange(6000 * minutes)
    hearing = {
        "hum": np.zeros(0),
        "speech": frames // 6000 % 4 < 3,
        "talker": np.zeros(len(frames), np.int8),
        "two_talkers": np.array(0.0),
        "bandwidth": np.array(RATE / 2),
    }
    audio = (np.arange(HOP * len(frames)) / RATE).astype(np.float32)
    return Heard(Recording.of("call", lambda: (audio, RATE)), hearing)


def test_twenty_minutes_are_taken_from_all_over_a_long_recording():
    long = heard(63)
    stretches = np.array(long.stretches(0))
    assert np.diff(stretches).sum() == pytest.approx(1200)
    assert (stretches[0, 0], stretches[-1, 1]) == (0, 63 * 60)
    assert (stretches[1:, 0] - stretches[:-1, 1]).max() < 120
    times = long.speech.audio(RATE) + 63 * 30  # The mean was removed as a DC offset.
    assert len(times) == 1200 * RATE
    assert (times % 240 < 180.2).mean() > 0.99


def test_less_speech_than_that_is_all_used():
    assert np.diff(heard(24).stretches(0)).sum() == pytest.approx(18 * 60, abs=2)
