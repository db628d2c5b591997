import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spkver.data.audio import resample
from spkver.speech.band import bandwidth

ALL = np.ones(300, bool)


def syllables(edge, rate):
    """Three seconds of bursts of noise, with a falling spectrum that ends at `edge`."""
    noise = np.random.default_rng(0).standard_normal(3 * rate)
    hertz = np.fft.rfftfreq(len(noise), 1 / rate)
    sound = np.fft.irfft(np.fft.rfft(noise) * (hertz < edge) / (1 + hertz / 500))
    sound *= np.sin(np.linspace(0, 12 * np.pi, len(noise))) ** 4
    return (sound / sound.std()).astype(np.float32)


@given(st.integers(3000, 7500), st.sampled_from([16000, 22050, 48000]), st.floats(-6, 4))
def test_the_edge_is_found_at_any_rate_and_gain(edge, rate, exponent):
    assert bandwidth(10**exponent * syllables(edge, rate), rate, ALL) == pytest.approx(
        edge, abs=250
    )


def test_hiss_and_a_whine_above_telephone_speech_do_not_count(talk):
    audio = resample(talk(0, 3), 8000, 16000)
    audio += np.random.default_rng(0).normal(0, 0.02, len(audio)) + 0.3 * np.sin(
        2.3 * np.arange(48000)
    )
    assert 3000 <= bandwidth(audio, 16000, ALL) <= 4125


def test_only_the_speech_frames_count():
    audio = np.r_[syllables(8000, 16000), syllables(3500, 16000)]
    assert bandwidth(audio, 16000, np.r_[~ALL, ALL]) < 4000
