import numpy as np
import pytest

from spkver.speech.band import bandwidth
from spkver.speech.detector import detect_speech
from spkver.speech.hum import find_hum, remove_hum
from spkver.speech.turns import split_talkers

SIGNALS = {
    "silence": np.zeros,
    "offset": np.ones,
    "impulse": lambda samples: np.arange(samples) == samples // 2,
    "noise": lambda samples: np.random.default_rng(0).standard_normal(samples),
    "tone": lambda samples: np.sin(np.pi / 4 * np.arange(samples)),
    "tone, then silence": lambda samples: np.sin(np.arange(samples)) * (np.arange(samples) < 9000),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", SIGNALS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_any_length_gives_a_sound_answer(name, dtype):
    for samples in (0, 1, 79, 80, 500, 1700, 8000, 30001):
        audio = SIGNALS[name](samples).astype(dtype)
        cleaned = remove_hum(audio, 8000, np.r_[find_hum(audio), 50, 5000])
        assert cleaned.shape == audio.shape
        assert np.isfinite(cleaned).all()
        speech = detect_speech(audio)
        assert speech.shape == (samples // 80,)
        assert not speech.any()
        for flags in (speech, ~speech):
            assert 0 < bandwidth(audio, 8000, flags) <= 4000
            talkers, probability = split_talkers(audio, flags)
            assert np.array_equal(talkers >= 0, flags)
            assert 0 <= probability <= 1
