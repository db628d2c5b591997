"""What the trackers without a network have in common."""

import sys
import tracemalloc

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from spkver_plugins.auditory import cochlea, tracker

from spkver import SpkverError
from spkver.pitch import metrics
from spkver.plugin.registry import Registry

REGISTRY = Registry()
ACCURATE = ["autocorr", "auditory", "praat", "gct-tvgmm"]
EVERY = [
    *((name, {}) for name in ACCURATE),
    ("gct-tvgmm", {"talkers": 2}),
    ("gct-tvgmm", {"talkers": 3, "floor": 40, "ceiling": 800}),
    ("gct-tvgmm", {"talkers": 2, "preset": "published"}),
    ("gct-kalman", {"talkers": 4, "floor": 400, "ceiling": 600}),
]


def make(name, options=None):
    if name == "praat":
        pytest.importorskip("parselmouth")
    return REGISTRY.make(name, options=options)


def voice(f0, rate=8000, harmonics=range(1, 9)):
    phase = 2 * np.pi * np.cumsum(f0) / rate
    return sum(0.2 / k * np.sin(k * phase) for k in harmonics).astype(np.float32)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("name", "options"), EVERY)
def test_audio_without_a_voice_gives_an_unvoiced_track(name, options):
    clips = [np.zeros(0), np.ones(1), np.zeros(8000), np.full(8000, 0.3), np.arange(24) / 50]
    for audio in clips:
        for rate in (8000, 44100):
            track = make(name, options).track(audio.astype(np.float32), rate)
            assert track.talkers == options.get("talkers", 1)
            assert len(track.times)
            assert not track.f0.any()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("name", "options"), EVERY)
@given(st.integers(0, 3000), st.integers(0, 100))
def test_any_audio_gives_pitch_within_the_range(name, options, samples, seed):
    rng, tracker = np.random.default_rng(seed), make(name, options)
    audio = voice(np.full(samples, rng.uniform(30, 900))) + rng.normal(0, seed / 500, samples)
    audio = np.clip(audio * 10 ** rng.uniform(-6, 2), -1, 1).astype(np.float32)
    overlaps = np.sort(rng.uniform(-0.1, 0.5, (seed % 3, 2)))
    f0 = tracker.track_overlaps(audio, 8000, overlaps).f0
    assert (f0[f0 > 0] >= 0.9 * tracker.options.floor).all()
    assert (f0 <= tracker.options.ceiling).all()


@pytest.mark.parametrize("name", ACCURATE)
@pytest.mark.parametrize("f0", [85, 110, 155, 220, 330, 470])
@pytest.mark.parametrize("kind", ["tone", "voice", "clipped", "offset"])
def test_a_steady_pitch_is_tracked(name, f0, kind):
    audio = voice(np.full(4000, f0), harmonics=[1] if kind == "tone" else range(1, 9))
    audio = {"clipped": np.clip(50 * audio, -1, 1), "offset": audio + 0.5}.get(kind, audio)
    found = make(name).track(audio, 8000).at(np.linspace(0.1, 0.4, 30))
    np.testing.assert_allclose(found, f0, rtol=0.04 if kind == "tone" else 0.01)


@pytest.mark.parametrize("name", ACCURATE)
@pytest.mark.parametrize("rate", [6000, 8000, 22050, 48000])
def test_a_glide_without_a_fundamental_is_tracked_on_time(name, rate):
    audio = voice(np.geomspace(90, 360, rate), rate, range(2, 8))
    track = make(name).track(audio, rate)
    inner = (track.times > 0.05) & (track.times < 0.95)
    np.testing.assert_allclose(track.f0[inner, 0], 90 * 4 ** track.times[inner], rtol=0.01)


@pytest.mark.parametrize("name", [*ACCURATE, "gct-kalman"])
@pytest.mark.parametrize(("f0", "harmonics"), [(540, 6), (600, 6), (660, 1), (880, 4), (1250, 3)])
def test_a_pitch_above_the_ceiling_is_unvoiced_and_not_halved(name, f0, harmonics):
    audio = voice(np.repeat([200, f0], 4000), harmonics=range(1, harmonics + 1))
    track = make(name).track(audio, 8000)
    assert track.at(np.linspace(0.1, 0.35, 25)).all()
    assert not track.at(np.linspace(0.55, 0.95, 40)).any()


@pytest.mark.parametrize("name", [*ACCURATE, "gct-kalman"])
def test_a_voice_with_one_dominant_high_harmonic_keeps_its_pitch(name):
    f0 = np.full(8000, 220)
    audio = voice(f0) + 8 * voice(f0, harmonics=[3])
    assert make(name).track(audio, 8000).at(np.linspace(0.1, 0.9, 80)).all()


@pytest.mark.parametrize("name", ACCURATE)
def test_white_noise_is_unvoiced(name):
    noise = 0.1 * np.random.default_rng(0).standard_normal(40000, np.float32)
    assert np.mean(make(name).track(noise, 8000).f0 > 0) < 0.02


@pytest.mark.parametrize(
    ("name", "options"), [("autocorr", {}), ("auditory", {}), ("gct-tvgmm", {"talkers": 2})]
)
def test_memory_grows_by_less_than_700_mb_an_hour(name, options):
    tracker, audio = make(name, options), voice(np.full(120 * 8000, 120.0))
    tracker.track(audio[:8000], 8000)
    tracemalloc.start()
    f0 = tracker.track(audio, 8000).f0
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert 30 * peak < 700e6
    np.testing.assert_allclose(f0[5:-5].max(axis=1), 120, rtol=0.01)


def test_the_auditory_summary_of_white_noise_is_zero():
    noise = np.random.default_rng(5).standard_normal(40000, np.float32)
    bands = cochlea.split_bands(noise)
    summary, _ = tracker.summary_correlation(bands, 40, 60)
    assert len(bands) == 14
    assert np.abs(summary.mean(axis=0)).max() < 0.02


def test_the_auditory_tracker_hears_pitch_in_one_high_formant():
    audio = voice(np.full(4000, 125), harmonics=range(17, 22))
    np.testing.assert_allclose(make("auditory").track(audio, 8000).f0[10:-10], 125, rtol=0.02)


def test_a_range_upside_down_is_refused():
    with pytest.raises(SpkverError, match="ceiling must be at least"):
        make("autocorr", {"floor": 300, "ceiling": 200})


def test_praat_says_how_to_install_parselmouth(monkeypatch):
    monkeypatch.setitem(sys.modules, "parselmouth", None)
    with pytest.raises(SpkverError, match="pip install praat-parselmouth"):
        REGISTRY.make("praat")


@pytest.mark.parametrize("name", ["autocorr", "auditory", "gct-tvgmm"])
def test_telephone_speech_has_fewer_errors_than_with_praat(corpora, name):
    files = sorted((corpora / "pitch/arctic/phone").glob("*.wav"))[::2]
    clips = [(soundfile.read(file), np.loadtxt(file.with_suffix(".f0"))) for file in files]

    def errors(tracker):
        pairs = [metrics.align(reference, tracker.track(*audio)) for audio, reference in clips]
        return metrics.score_one_talker(pairs)["ffe"]

    assert errors(make(name)) < errors(make("praat"))
