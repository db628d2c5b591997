"""The suite must pass sound plugins and catch each fault that it is there for."""

import numpy as np
import pytest

from spkver import PitchTrack, SpkverError
from spkver.plugin.registry import Registry
from spkver.testing.conformance import checks
from spkver.testing.signals import voice

Autocorr, Ltm = (Registry().find(name).plugin for name in ("autocorr", "ltm"))


def altered(change):
    class Altered(Autocorr):
        def track(self, audio, rate):
            track = super().track(audio, rate)
            return PitchTrack(*change(track.times, track.f0, audio))

    return Altered()


class Backwards(Ltm):
    def score(self, models, test):
        return -super().score(models, test)


class NormalisedAcrossModels(Ltm):
    def score(self, models, test):
        scores = super().score(models, test)
        return scores - scores.mean()


class Forgetful(Ltm):
    offset = 0

    def train(self, data):
        self.offset = len(data.speakers)

    def score(self, models, test):
        return super().score(models, test) + self.offset


class NeverAbstains(Ltm):
    def voiced(self, contour):
        return contour.f0[contour.f0 > 0]


RANDOM = np.random.default_rng(0)
FAULTS = [
    ("tones", altered(lambda times, f0, _: (times, f0 * 2))),
    ("glides", altered(lambda times, f0, _: (times, (f0 > 0) * f0.mean()))),
    ("silence", altered(lambda times, f0, _: (times, np.maximum(f0, 60)))),
    ("tiny clips", altered(lambda times, f0, audio: (times, f0 + 0 * abs(audio[200])))),
    ("frame times", altered(lambda times, f0, _: (times[3:], f0[:-3]))),
    ("frame times", altered(lambda times, f0, _: (times * 1000, f0))),
    ("determinism", altered(lambda times, f0, _: (times, f0 * RANDOM.uniform(0.99, 1.01)))),
    ("speakers", Backwards()),
    ("independent trials", NormalisedAcrossModels()),
    ("saved state", Forgetful()),
    ("silence", NeverAbstains()),
]


@pytest.mark.parametrize(("name", "plugin"), FAULTS, ids=[name for name, _ in FAULTS])
def test_a_fault_fails_its_check(name, plugin):
    (check,) = (check for check in checks(plugin) if check.name == name)
    with pytest.raises((AssertionError, SpkverError)):
        check()


@pytest.mark.parametrize("plugin", [Autocorr, Ltm])
def test_sound_plugins_pass(plugin):
    passed = [check() is not None for check in checks(plugin()) if check.name != "speed"]
    assert passed == [True] * 7


def test_the_synthetic_voice_has_only_the_harmonics_of_its_pitch():
    power = np.abs(np.fft.rfft(voice(np.full(9000, 130.0), 8000)[1000:])) ** 2
    assert power[130::130].sum() > 0.999 * power.sum()
