import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import fft, signal

from spkver.cepstral import features
from spkver.cepstral.levels import loud_frames
from spkver.parts.frontend import FrontEnd, cepstral_frames
from spkver.plugin.recording import Recording


def frames_of(front_end, audio):
    return cepstral_frames(front_end, Recording("test", lambda rate: audio))


def bursts(seconds=4, seed=0):
    """Noise that is 30 dB louder in every second half-second."""
    noise = np.random.default_rng(seed).standard_normal(8000 * seconds)
    return np.float32(noise * np.repeat([0.003, 0.1] * seconds, 4000))


@pytest.mark.parametrize(("rate", "window"), [(8000, 0.025), (16000, 0.025), (8000, 0.014)])
def test_band_powers_match_an_fft(rate, window):
    audio = np.random.default_rng(0).standard_normal(7 * rate).astype(np.float32)
    hop, length = rate // 100, round(rate * window)
    size = 1 << (length - 1).bit_length()
    emphasised = np.r_[0, signal.lfilter([1, -0.97], 1, audio)[1:]]
    padded = np.pad(emphasised, (length // 2 - hop // 2, length))
    frames = np.lib.stride_tricks.sliding_window_view(padded, length)[::hop][:700]
    filters = features.filter_bank(np.fft.rfftfreq(size, 1 / rate), 24, 100, 3700)
    expected = np.abs(np.fft.rfft(frames * np.hamming(length), size)) ** 2 @ filters
    powers = features.band_powers(audio, rate, 24, 100, 3700, window=window)
    np.testing.assert_allclose(powers, expected, rtol=2e-3)


def test_filters_are_kaldis_mel_triangles():
    knf = pytest.importorskip("kaldi_native_fbank")
    frame, mel = knf.FrameExtractionOptions(), knf.MelBanksOptions()
    frame.samp_freq, mel.num_bins, mel.low_freq, mel.high_freq = 8000, 23, 20, 3700
    theirs = knf.MelBanks(mel, frame, 1.0).get_matrix()
    ours = features.filter_bank(np.fft.rfftfreq(256, 1 / 8000), 23, 20, 3700)
    np.testing.assert_allclose(ours.T[:, :128], theirs[:, :128], atol=1e-4)


def test_cepstra_and_deltas_match_scipy():
    logs = np.random.default_rng(0).standard_normal((50, 28)).astype(np.float32)
    expected = fft.dct(logs, norm="ortho")[:, 1:28]
    np.testing.assert_allclose(features.cepstra(logs, 1, 27), expected, atol=1e-5)
    slopes = signal.savgol_filter(logs, 7, 1, deriv=1, axis=0, mode="nearest")
    np.testing.assert_allclose(features.deltas(logs, 3), slopes, atol=1e-5)


@given(st.integers(1, 60), st.integers(1, 80))
def test_sliding_mean_is_that_of_the_nearest_window(frames, window):
    values = np.random.default_rng(frames).standard_normal((frames, 2)).astype(np.float32)
    starts = np.clip(np.arange(frames) - min(window, frames) // 2, 0, max(frames - window, 0))
    expected = [values[start : start + window].mean(axis=0) for start in starts]
    np.testing.assert_allclose(features.sliding_mean(values, window), expected, atol=1e-5)


@given(st.floats(0.1, 5), st.sampled_from([0, 0.15]))
def test_features_ignore_the_gain(gain, root):
    front = FrontEnd(root=root, vad=0.5)
    quiet, loud = (frames_of(front, bursts() * np.float32(g)) for g in (1, gain))
    np.testing.assert_allclose(quiet, loud, atol=0.05)


def test_vad_finds_the_loud_half():
    speech = loud_frames(features.band_powers(bursts(), 8000, 24, 100, 3700), 0.5)
    assert np.mean(speech == np.repeat([False, True] * 4, 50)) > 0.95


@pytest.mark.parametrize(
    "audio", [np.zeros(0), np.zeros(8000), np.ones(8000), np.sin(np.arange(40000)), bursts()[:9]]
)
def test_silence_tones_and_scraps_have_no_speech(audio):
    assert frames_of(FrontEnd(), np.float32(audio)).shape == (0, 60)
