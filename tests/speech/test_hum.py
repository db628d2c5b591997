import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from spkver.data.audio import resample
from spkver.speech.hum import find_hum, remove_hum


def buzz(hertz, harmonics, seconds, rate=8000, drift=0.0):
    """Its RMS is 15 dB below 1."""
    time = np.arange(int(seconds * rate)) / rate
    phase = 2 * np.pi * np.cumsum(hertz + drift * np.sin(time / 5)) / rate
    sound = sum(np.sin(k * phase + k * k) / k**0.7 for k in range(1, harmonics + 1))
    return (0.18 * sound / sound.std()).astype(np.float32)


def decibels(part, whole):
    return 20 * np.log10(np.linalg.norm(part) / np.linalg.norm(whole))


@pytest.mark.parametrize("seconds", [2, 10])
@pytest.mark.parametrize(("hertz", "harmonics"), [(50, 30), (59.97, 20), (83.3, 12), (1234.5, 1)])
def test_every_line_is_found_at_its_frequency(talk, hertz, harmonics, seconds):
    found = find_hum(talk(1, seconds) + buzz(hertz, harmonics, seconds) + 0.5)
    lines = hertz * np.arange(1, harmonics + 1)
    assert np.abs(found[:, None] - lines).min(axis=0).max() < 0.15
    assert len(found) <= harmonics + 2


@pytest.mark.parametrize("seconds", [1, 2, 8])
def test_speech_has_no_lines(talk, seconds):
    assert not any(len(find_hum(talk(speaker, seconds))) for speaker in range(10))


def test_a_tone_before_the_speech_is_no_line(talk):
    assert len(find_hum(np.r_[5 * buzz(440, 1, 2), talk(0, 5)])) == 0


@pytest.mark.parametrize("rate", [8000, 16000, 22050])
def test_removal_leaves_the_speech_at_any_rate(talk, rate):
    speech, hum = resample(talk(2, 4), 8000, rate), buzz(60, 30, 4, rate)
    cleaned = remove_hum(speech + hum + 0.3, rate, 60.0 * np.arange(1, 31))
    assert decibels(cleaned - speech, hum) < -20


def test_drifting_mains_is_followed_across_blocks(talk):
    speech, hum = talk(3, 65), buzz(50, 30, 65, drift=0.04)
    error = remove_hum(speech + hum, 8000, find_hum(speech + hum)) - speech
    for start in range(0, len(hum), 40000):
        assert decibels(error[start : start + 40000], hum[:40000]) < -15


def test_the_input_is_left_alone(talk):
    audio = talk(0, 2) + 1
    before = audio.copy()
    assert abs(remove_hum(audio, 8000, np.array([100.0])).mean()) < 1e-3
    assert np.array_equal(audio, before)


@given(st.floats(-6, 5))
def test_gain_changes_nothing(talk, exponent):
    audio, gain = talk(4, 2) + buzz(50, 8, 2), 10**exponent
    lines = find_hum(audio)
    assert np.allclose(find_hum(gain * audio), lines, atol=0.03)
    cleaned = remove_hum(gain * audio, 8000, lines) / gain
    assert np.allclose(cleaned, remove_hum(audio, 8000, lines), atol=1e-3)


def test_a_faint_buzz_leaves_the_pauses_of_real_speech(shared):
    audio, rate = soundfile.read(shared / "formats/awkward/pitch/hum-60.wav", dtype="float32")
    cleaned = remove_hum(audio, rate, find_hum(resample(audio, rate, 8000)))
    pause = slice(int(1.7 * rate), int(2.8 * rate))
    assert decibels(cleaned[pause], audio[pause]) < -20
