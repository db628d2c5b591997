from itertools import count

import numpy as np
import soundfile

from spkver import TrainingSet
from spkver.data.datadir import Utterance
from spkver.data.source import Source
from spkver.runner.config import General
from spkver.stages.cuts import Cut


class Experiment:
    general = General(subsystems=["any"])


class StoredTrack:
    """A track whose F0 tells the time."""

    def load(self):
        return {"times": np.arange(30_000) / 100, "f0": 100 + np.arange(30_000) / 100}


def test_a_sample_of_long_recordings_is_cropped_to_reach_every_speaker(tmp_path):
    soundfile.write(tmp_path / "ramp.wav", np.arange(300_000) / 300_000, 1000, "FLOAT")
    source = Source(tmp_path / "ramp.wav")
    cuts = [Cut(Utterance(str(i), str(i % 30), source, 300), StoredTrack()) for i in range(90)]
    data = TrainingSet(Experiment(), None, cuts, tmp_path, count())
    assert data.sample(1e9) is data
    sample = data.sample(2700).sample(600)
    assert sample.seconds == 600
    assert len(set(sample.speakers)) == 30
    recording = sample._cuts[0].recording()
    np.testing.assert_allclose(300 * recording.audio(1000)[[0, -1]], [140, 160], atol=0.01)
    np.testing.assert_allclose(recording.track.at(np.array([0, 20])), [[240], [260]], atol=0.02)
