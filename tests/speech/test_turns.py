import itertools

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from spkver.data.audio import resample
from spkver.speech.detector import detect_speech
from spkver.speech.turns import split_talkers
from spkver.speech.two_states import best_path


def take_turns(first, second, turn_seconds):
    """The audio, and each frame's talker."""
    truth = np.arange(len(first) // 80) // (100 * turn_seconds) % 2
    return np.where(truth.repeat(80), second, first), truth


@given(st.integers(0, 1000), st.integers(1, 8))
def test_the_best_path_is_the_best_of_all(seed, length):
    rng = np.random.default_rng(seed)
    odds, costs = rng.normal(0, 2, length), rng.uniform(0, 3, length - 1)
    paths = map(np.array, itertools.product([False, True], repeat=length))
    best = max(paths, key=lambda path: odds @ path - costs @ np.diff(path))
    assert np.array_equal(best_path(odds, costs), best)


@pytest.mark.parametrize(("seconds", "turn_seconds"), [(4, 2), (30, 3)])
def test_two_talkers_are_told_apart(talk, seconds, turn_seconds):
    audio, truth = take_turns(talk(0, seconds), talk(1, seconds), turn_seconds)
    speech = detect_speech(audio)
    talkers, probability = split_talkers(audio, speech)
    assert probability > 0.5
    assert np.mean(talkers[speech] == truth[speech]) > 0.9
    assert np.array_equal(talkers == -1, ~speech)
    quiet_talkers, quiet_probability = split_talkers(1e-4 * audio, speech)
    assert np.array_equal(quiet_talkers, talkers)
    assert quiet_probability == pytest.approx(probability, abs=1e-3)


def test_one_talker_is_not_taken_for_two(talk):
    recordings = [talk(speaker, 10) for speaker in range(10)]
    assert sum(split_talkers(audio, detect_speech(audio))[1] > 0.5 for audio in recordings) <= 1


def test_real_calls_are_told_from_real_monologues(corpora):
    files = sorted(corpora.glob("LibriSpeech/dev-clean/*/*/*-0002.flac"))
    files = {file.parts[-3]: file for file in files if soundfile.info(file).duration > 8}
    clips = [resample(*soundfile.read(f, dtype="float32"), 8000)[:64000] for f in files.values()]
    clips = [clip / clip.std() for clip in clips]
    calls = [take_turns(a, b, 2)[0] for a, b in itertools.pairwise(clips)]

    def share_split(recordings):
        return np.mean([split_talkers(x, detect_speech(x))[1] > 0.5 for x in recordings])

    assert share_split(calls) > 0.75
    assert share_split(clips) < 0.2
