"""Recordings on which trackers have given a confident wrong pitch."""

import numpy as np
import pytest

from spkver import track_pitch

CLASSICAL = ["autocorr", "auditory", "gct-tvgmm", "gct-kalman"]
HIGH = [("sung-600", 600), ("sung-880", 880), ("whistle-660", 660)]


def track(shared, name, tracker):
    return track_pitch(shared / "formats/awkward/pitch" / f"{name}.wav", tracker=tracker)


@pytest.mark.parametrize("tracker", ["pitchnet", *CLASSICAL])
def test_pauses_with_buzz_are_unvoiced(shared, tracker):
    pauses = np.r_[160:290, 460:590, 760:890] / 100
    assert not track(shared, "hum-60", tracker).at(pauses).any()


@pytest.mark.parametrize(("name", "hertz"), HIGH)
def test_pitchnet_follows_high_sounds(shared, name, hertz):
    np.testing.assert_allclose(track(shared, name, "pitchnet").f0[5:-5], hertz, rtol=0.02)


@pytest.mark.parametrize("tracker", CLASSICAL)
@pytest.mark.parametrize("name", dict(HIGH))
def test_the_other_trackers_call_them_unvoiced(shared, name, tracker):
    assert not track(shared, name, tracker).f0.any()


@pytest.mark.parametrize("tracker", ["pitchnet", *CLASSICAL])
@pytest.mark.parametrize("hertz", [200, 260])
def test_steady_tones_are_followed(shared, hertz, tracker):
    np.testing.assert_allclose(track(shared, f"tone-{hertz}", tracker).f0[10:-10], hertz, rtol=0.02)
