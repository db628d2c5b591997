from dataclasses import replace

import numpy as np
import pytest
from scipy import signal
from spkver_recipes.demo.voices import BANDWIDTHS, RATE, Voice, speak

TINY = ["demo={train_speakers: 4, dev_speakers: 6, eval_speakers: 6, session_seconds: 6}"]


def test_a_copy_of_the_demo_runs_and_says_that_it_is_synthetic(cli, run_recipe, table, tmp_path):
    cli("init", "demo", tmp_path / "mine")
    assert "synthetic" in run_recipe(tmp_path / "mine", settings=TINY).stderr
    trials = table("data/eval/trials")
    assert [row[:2] for row in table("scores/eval/fused.txt")] == [row[:2] for row in trials]
    for model, test, label in trials:
        (_, speaker, day), (_, other, other_day, _) = model.split("-"), test.split("-")
        assert speaker[0] == other[0]
        assert (speaker, day) != (other, other_day)
        assert (label == "target") == (speaker == other)
    conditions = {condition for _, condition in table("data/eval/test/utt2cond")}
    assert conditions == {"matched", "mismatched", "overlapped"}
    assert "Nothing to do" in run_recipe(tmp_path / "mine", settings=TINY).stdout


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
