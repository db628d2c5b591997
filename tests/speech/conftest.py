import numpy as np
import pytest

from spkver.synthesis.voices import Voice, speak


@pytest.fixture(scope="session")
def talk():
    """Synthetic speech at 8 kHz with an RMS of 1. Even-numbered speakers are men."""

    def make(speaker, seconds, take=0):
        voice = Voice.draw("mf"[speaker % 2], np.random.default_rng(speaker))
        audio = speak(voice, seconds, np.random.default_rng([speaker, take]))
        return ((audio - audio.mean()) / audio.std()).astype(np.float32)

    return make
