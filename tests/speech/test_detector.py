from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from spkver.channels import sounds
from spkver.channels.handset import Handset
from spkver.channels.mixing import add_at
from spkver.data.audio import resample
from spkver.speech import detector
from spkver.speech.detector import detect_speech, speech_log_odds
from spkver.testing.signals import babble

TIME = np.arange(20 * 8000) / 8000
NOISE = np.random.default_rng(0).standard_normal(len(TIME))


def tones(*hertz):
    return sum(np.sin(2 * np.pi * f * TIME) for f in hertz)


NOT_SPEECH = {
    "ring": tones(440, 480) * (TIME % 6 < 2),
    "beeps": tones(1000) * (TIME % 0.5 < 0.2),
    "keys": np.where(TIME % 0.4 < 0.2, tones(697, 1209), tones(852, 1477)) * (TIME % 0.2 < 0.1),
    "chirps": signal.chirp(TIME % 1, 200, 1, 3000),
    "buzz": signal.sawtooth(2 * np.pi * 100 * TIME),
    "hiss": NOISE,
    "throbbing": NOISE * (1.1 + np.sin(2 * np.pi * 4 * TIME)),
    "clicks": NOISE * (NOISE > 3.8),
    "melody": sounds.melody(20, 8000, np.random.default_rng(1)),
}


def loud_frames(audio):
    power = (audio[: len(audio) // 80 * 80].reshape(-1, 80) ** 2).mean(axis=1)
    return power > 0.05 * power.mean()


@pytest.mark.parametrize("name", NOT_SPEECH)
def test_other_sounds_are_rejected(name):
    assert detect_speech(NOT_SPEECH[name]).sum() < 30


@pytest.mark.parametrize("speaker", range(4))
def test_synthetic_voices_are_kept(talk, speaker):
    rng = np.random.default_rng(speaker)
    for audio in (talk(speaker, 4), babble(speaker, 0, 4, 8000)[0]):
        for heard in (audio, Handset.draw(rng)(audio, 8000, rng)):
            assert detect_speech(heard)[loud_frames(audio)].mean() > 0.93


def test_a_prompt_is_left_out():
    audio, rate = soundfile.read(Path(__file__).parents[1] / "format1/speech.flac", dtype="float32")
    audio = resample(audio, rate, 8000)
    speech = detect_speech(np.r_[audio.std() * NOT_SPEECH["beeps"][:16000], audio])
    assert speech[:195].sum() == 0
    assert speech[200:][loud_frames(audio)].mean() > 0.93


def test_real_speech_is_kept_in_noise(corpora):
    rng, kept = np.random.default_rng(0), []
    for file in sorted(corpora.glob("LibriSpeech/dev-clean/*/*/*-0001.flac"))[:10]:
        audio = resample(*soundfile.read(file, dtype="float32"), 8000)
        noisy = add_at(audio, sounds.pink_noise(len(audio), rng), 3)
        kept.append(detect_speech(noisy)[loud_frames(audio)].mean())
    assert np.mean(kept) > 0.95


@given(st.floats(-7, 5))
def test_gain_changes_nothing(talk, exponent):
    audio = talk(0, 2)
    assert np.allclose(speech_log_odds(10**exponent * audio), speech_log_odds(audio), atol=0.02)


def test_blocks_leave_no_seams(talk, monkeypatch):
    audio = talk(1, 15) * np.geomspace(1, 0.01, 120000)
    whole = speech_log_odds(audio)
    monkeypatch.setattr(detector, "BLOCK", 50)
    assert np.allclose(speech_log_odds(audio), whole, atol=1e-3)
