import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spkver.channels.channel import Channel
from spkver.channels.codecs import CODECS, round_trip, transform_coded
from spkver.channels.mixing import change_speed, rms, take_turns
from spkver.channels.places import Place

NOISE = np.random.default_rng(0).standard_normal(16_000, np.float32)


@given(st.integers(0, 1000), st.sampled_from([0, 1]), st.sampled_from([8000, 16_000]))
def test_random_channels_and_places_keep_the_speech_whole_and_in_range(seed, gain, rate):
    rng, audio = np.random.default_rng(seed), NOISE * np.float32(gain)
    assert Channel.draw(rate, rng, seed % 2, NOISE)(audio, rng).shape == audio.shape
    altered = Place.draw(rate, rng, seed % 2)(audio, rng)
    assert len(altered) >= len(audio)
    assert np.abs(altered).max() <= 1


def test_a_room_is_a_convolution():
    room = np.float32([1, 0, 0, 0.5])
    expected = np.convolve(NOISE, room)[: len(NOISE)]
    found = Channel(8000, room=room)(NOISE, None)
    np.testing.assert_allclose(found, 0.7 * expected / np.abs(expected).max(), atol=1e-5)


def test_the_imitated_codec_loses_more_the_coarser_it_is():
    errors = [rms(transform_coded(NOISE, 8000, step) - NOISE) for step in (1e-4, 0.5, 2)]
    assert errors[0] < 1e-4 < errors[1] < errors[2] < 1


@pytest.mark.parametrize("codec", CODECS)
def test_a_codec_does_not_delay_a_tone(codec):
    tone = np.float32(np.sin(np.arange(8000) * 0.2))
    assert np.corrcoef(round_trip(tone, 8000, codec), tone)[0, 1] > 0.98


def test_a_change_of_speed_moves_a_tone():
    faster = change_speed(np.float32(np.sin(2 * np.pi * 500 * np.arange(8000) / 8000)), 1.1)
    assert np.abs(np.fft.rfft(faster, 8000)).argmax() == 550


def test_taking_turns_keeps_all_of_the_first_talker():
    first = np.arange(1, 301, dtype=np.float32)
    call = take_turns(first, -np.ones(7, np.float32), 10, np.random.default_rng(0))
    np.testing.assert_array_equal(call[call > 0], first)
    assert len(call) == 600
