from itertools import product

import numpy as np
import pytest
import soundfile

from spkver import evaluate
from spkver.channels.handset import Handset
from spkver.data.datadir import Utterance
from spkver.data.source import Source
from spkver.plugin.recording import Recording
from spkver.plugin.registry import Registry
from spkver.plugin.training import Augmentation
from spkver.synthesis.voices import RATE, Voice, speak
from spkver.system import steps
from spkver.system.cuts import Cut
from spkver.system.hearing import Heard, hear
from spkver.system.local import Held, ThisProcess
from spkver.system.training import Corpus, train


def speech(speaker, take, seconds):
    voice = Voice.draw("m", np.random.default_rng(speaker))
    audio = speak(voice, seconds, np.random.default_rng([speaker, take]))
    return 0.5 * audio / np.abs(audio).max()


@pytest.fixture(scope="module")
def cuts(tmp_path_factory):
    """Clean synthetic speech of twelve speakers."""
    folder, cuts = tmp_path_factory.mktemp("clean"), []
    for speaker, take in product(range(12), range(2)):
        soundfile.write(file := folder / f"{speaker}-{take}.wav", speech(speaker, take, 5), RATE)
        utterance = Utterance(file.stem, str(speaker), Source(file), 5)
        cuts.append(Cut(utterance, Held(hear(Cut(utterance).raw()))))
    return cuts


def test_a_sample_of_long_recordings_is_cropped_to_reach_every_speaker(tmp_path):
    soundfile.write(tmp_path / "ramp.wav", np.arange(300_000) / 300_000, 1000, "FLOAT")
    track = Held({"times": np.arange(30_000) / 100, "f0": 100 + np.arange(30_000) / 100})
    source = Source(tmp_path / "ramp.wav")
    cuts = [Cut(Utterance(str(i), str(i % 30), source, 300), track=track) for i in range(90)]
    data = Corpus(cuts, ThisProcess())
    assert data.sample(1e9) is data
    sample = data.sample(2700).sample(600)
    assert sample.seconds == 600
    assert len(set(sample.speakers)) == 30
    cut = sample.items[0]
    np.testing.assert_allclose(300 * cut.raw().audio(1000)[[0, -1]], [140, 160], atol=0.01)
    f0 = cut.heard().cleaned.track.at(np.array([0, 20]))
    np.testing.assert_allclose(f0, [[240], [260]], atol=0.02)


def test_copies_are_made_once_and_all_but_the_first_are_altered(cuts):
    data = Corpus(cuts, ThisProcess())
    copies, again = data.copies(), data.copies(Augmentation())
    assert [copy.audio for copy in again.items] == [copy.audio for copy in copies.items]
    assert len(copies.items) == 4 * sum(cut.heard().speech_seconds > 0 for cut in cuts) > 80
    assert len(set(copies.speakers)) > 3 * 12
    assert any(copies.overlapped)
    for number, copy in enumerate(copies.items):
        audio, original = copy.recording().audio(RATE), copy.cut.recording().audio(RATE)
        assert len(audio) == pytest.approx(len(original) / copy.speed, abs=2)
        same = copy.speed == 1 and np.corrcoef(audio[:8000], original[:8000])[0, 1] > 0.9999
        assert same == (number % 4 == 0)


def test_training_on_copies_teaches_a_subsystem_to_ignore_handsets_that_it_never_met(cuts):
    rng = np.random.default_rng(0)

    def heard(speaker, take):
        audio = Handset.draw(rng)(speech(speaker, take, 4), RATE, rng)
        return Heard(Recording.of("call", lambda: (audio, RATE)))

    speakers = range(100, 116)
    enrolments = [heard(speaker, 0) for speaker in speakers]
    tests = [heard(speaker, take) for speaker in speakers for take in (1, 2, 3)]
    target = np.repeat(np.eye(len(speakers), dtype=bool), 3, axis=0).ravel()

    def eer(**options):
        subsystem = Registry().make("supervector", options={"components": 16, "rank": 24} | options)
        steps.load(subsystem, train(subsystem, Corpus(cuts, ThisProcess())))
        enrolled = steps.Enrolled([steps.enrol(subsystem, [one]) for one in enrolments])
        scored = (
            steps.score(subsystem, enrolled, steps.represent(subsystem, t), "") for t in tests
        )
        return evaluate(np.concatenate([own.scores for own in scored]), target).eer

    assert eer() < 0.9 * eer(copies=1)
