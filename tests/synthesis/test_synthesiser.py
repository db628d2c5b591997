from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from spkver.synthesis.glottis import harmonics, pulses
from spkver.synthesis.tract import through_tract
from spkver.synthesis.voices import BANDWIDTHS, RATE, Voice, speak


@given(st.floats(50, 1500), st.sampled_from([8000, 16000]))
def test_pulses_are_a_sum_of_equal_cosines(f0, rate):
    phase = 2 * np.pi * f0 * np.arange(1, 401) / rate
    cosines = sum(np.cos(k * phase) for k in range(1, int(rate / 2 / f0) + 1))
    assert np.allclose(harmonics(np.full(400, f0), rate), 2 * f0 / rate * cosines, atol=1e-4)


def test_there_are_no_pulses_without_a_pitch():
    assert not pulses(np.r_[np.zeros(50), np.full(80, 100), np.zeros(50)], RATE)[130:].any()


@given(st.integers(1, 2000))
def test_a_steady_tract_is_an_all_pole_filter(samples):
    source = np.random.default_rng(samples).normal(size=samples)
    formants = np.array([600, 1200, 2500, 3300])
    poles = np.exp((-np.pi * BANDWIDTHS + 2j * np.pi * formants) / RATE)
    expected = signal.lfilter([1], np.poly([0.9, *poles, *poles.conj()]).real, source)
    assert np.allclose(through_tract(source, RATE, formants, BANDWIDTHS, 0.9), expected, atol=0.01)


@pytest.mark.parametrize(("creak", "period"), [(0, 64), (1, 128)])
def test_a_monotone_voice_has_its_pitch_and_creak_halves_it(creak, period):
    rng = np.random.default_rng(0)
    voice = replace(Voice.draw("m", rng), pitch=125, pitch_range=0, creak=creak)
    speech = speak(voice, 4, rng)
    assert 50 + signal.correlate(speech, speech)[len(speech) + 49 :][:110].argmax() == period


def test_a_steady_vowel_has_its_formants():
    rng, formants = np.random.default_rng(0), np.array([500, 1500, 2500, 3400])
    voice = replace(Voice.draw("m", rng), formants=np.tile(formants, (8, 1)))
    hertz, power = signal.welch(speak(voice, 10, rng), RATE, nperseg=64, nfft=1024)
    assert np.all(np.abs(hertz[signal.find_peaks(power)[0]] - formants) < BANDWIDTHS)
