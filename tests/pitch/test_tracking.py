import numpy as np
import pytest
import soundfile

from spkver import PitchTrack, SpkverError, Tracker, track_pitch
from spkver.testing.signals import voice


class Scribbler(Tracker):
    name = "scribbler"

    def track(self, audio, rate):
        audio[:] = 0
        return PitchTrack([0], [rate])


@pytest.mark.parametrize("rate", [8000, 22050, 48000])
def test_a_file_and_its_samples_give_one_track(tmp_path, rate):
    soundfile.write(tmp_path / "a.wav", voice(np.full(rate, 150), rate), rate)
    from_file = track_pitch(tmp_path / "a.wav")
    from_pcm = track_pitch(*soundfile.read(tmp_path / "a.wav", dtype="int16"))
    assert from_file.times[-1] == pytest.approx(1)
    assert np.median(from_file.f0) == pytest.approx(150, rel=0.02)
    assert np.allclose(from_file.f0, from_pcm.f0, rtol=1e-3)


def test_a_channel_can_be_chosen(tmp_path):
    sides = np.column_stack([voice(np.full(8000, hertz), 8000) for hertz in (110, 200)])
    soundfile.write(tmp_path / "call.wav", sides, 8000)
    track = track_pitch(str(tmp_path / "call.wav"), channel=2)
    assert np.median(track.f0) == pytest.approx(200, rel=0.02)


def test_the_callers_samples_are_safe_from_the_tracker():
    samples = np.ones(100, np.float32)
    assert track_pitch(samples, 8000, Scribbler()).f0[0, 0] == 8000
    assert samples.all()


def test_one_talker_may_be_asked_of_any_tracker():
    assert track_pitch(np.zeros(800), 8000, "autocorr", talkers=1).talkers == 1


@pytest.mark.parametrize(
    ("audio", "arguments", "message"),
    [
        (np.zeros(80), {}, "need their rate"),
        ("a.wav", {"rate": 8000}, "states its own"),
        (np.zeros(80), {"rate": 8000, "channel": 2}, "has no channel 2"),
        (np.zeros(80), {"rate": 8000, "tracker": "pitchnot"}, "Did you mean 'pitchnet'"),
        (np.zeros(80), {"rate": 8000, "flor": 70}, "Did you mean 'floor'"),
        (np.zeros(80), {"rate": 8000, "tracker": "autocorr", "talkers": 2}, "one talker.*pitchnet"),
        (np.zeros(80), {"rate": 8000, "tracker": Scribbler(), "floor": 70}, "when you make"),
    ],
)
def test_mistakes_are_explained(audio, arguments, message):
    with pytest.raises(SpkverError, match=message):
        track_pitch(audio, **arguments)
