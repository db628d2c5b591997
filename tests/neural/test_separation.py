"""Hearing two overlapping talkers apart, on synthetic voices."""

import numpy as np
import pytest
from spkver_plugins.onnx.separation import overlap_share, separate

from spkver import PitchTrack, Recording
from spkver.plugin.registry import Registry
from spkver.storage import unnest
from spkver.system.configured import System
from spkver.testing.signals import babble

RATE, TIMES = 16000, np.arange(200) / 100


def test_each_talker_comes_out_clearer():
    time = np.arange(2 * RATE) / RATE
    voices = [sum(np.sin(2 * np.pi * k * f0 * time) for k in range(1, 8)) for f0 in (170, 265)]
    track = PitchTrack(TIMES, np.tile([170, 265], (200, 1)))
    for own, heard in enumerate(separate(sum(voices), RATE, track)):
        gains = np.linalg.lstsq(np.transpose(voices), heard)[0]
        assert gains[own] > 2 * gains[1 - own]


def test_a_talker_alone_is_left_as_it_is():
    audio = babble(1, 0, 2, RATE)[0]
    first, _ = separate(audio, RATE, PitchTrack(TIMES, np.tile([150, 0], (200, 1))))
    assert first == pytest.approx(audio, abs=1e-5)


def test_an_echo_is_not_a_second_talker():
    glide = np.geomspace(100, 300, 200)
    assert overlap_share(PitchTrack(TIMES, np.c_[glide, np.r_[np.zeros(20), glide[:-20]]])) == 0
    assert overlap_share(PitchTrack(TIMES, np.c_[glide, 1.5 * glide])) == 1
    assert overlap_share(PitchTrack([], np.zeros((0, 2)))) == 0


def test_only_a_mixture_is_separated_and_its_better_talker_is_scored(write_network, trained):
    config = {"subsystems": ["onnx"], "onnx": {"model": write_network(), "train_hours": 0.03}}
    plugin = trained(System(config, Registry([])).subsystems["onnx"])
    first, second = (babble(speaker, 0, 3, RATE)[0] for speaker in (1, 2))
    alone, mixed = (
        plugin.represent(Recording.of("a", lambda audio=audio: (audio, RATE)))
        for audio in (first, first + second)
    )
    assert [plugin.quality(test)["separated"] for test in (alone, mixed)] == [0, 1]
    talkers = [unnest(prefix, mixed) for prefix in ("apart 1", "apart 2")]
    assert plugin.score(talkers, mixed) == pytest.approx([1, 1])
