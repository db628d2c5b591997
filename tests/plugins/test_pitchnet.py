import itertools
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr
import spkver_plugins.pitchnet as plugin
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from spkver_plugins.pitchnet import columns, features, listening

from spkver import SpkverError, track_pitch
from spkver.pitch.metrics import align, score_one_talker, score_two_talkers
from spkver.testing.signals import babble, voice

RATE = 8000
TALKERS = pytest.mark.parametrize("talkers", [1, 2])


def f0_of(audio, **options):
    return track_pitch(audio, RATE, **options).f0


def right(found, truth, tolerance=0.03):
    return np.mean(np.abs(found / truth - 1) < tolerance)


def sine(f0):
    return 0.5 * np.sin(2 * np.pi * np.cumsum(f0) / RATE)


def vowel(f0):
    return voice(f0, RATE)


@pytest.mark.parametrize("sound", [sine, vowel])
@pytest.mark.parametrize("hertz", [55, 70, 100, 147, 220, 310, 440, 520, 560, 600, 660, 880, 1080])
def test_steady_sounds_are_found_over_the_whole_range(sound, hertz):
    assert right(f0_of(sound(np.full(RATE, hertz)))[10:-10, 0], hertz, 0.02) == 1


@pytest.mark.parametrize("sound", [sine, vowel])
def test_a_fast_glide_is_followed_without_delay(sound):
    truth = np.geomspace(100, 400, RATE)
    errors = np.log(f0_of(sound(truth))[10:90, 0] / truth[::80][10:90])
    assert np.abs(errors).max() < 0.03
    assert abs(errors.mean()) < 0.007  # what 5 ms of delay would give


@TALKERS
@pytest.mark.parametrize("sound", [sine, vowel])
@pytest.mark.parametrize(("start", "end"), [(300, 1050), (1000, 250)])
def test_a_glide_is_followed_past_the_top_of_the_network(sound, start, end, talkers):
    truth = np.geomspace(start, end, 2 * RATE)
    found = f0_of(sound(truth), talkers=talkers).max(axis=1)
    assert right(found[5:195], truth[::80][5:195]) == 1


@pytest.mark.parametrize("hertz", [620, 750, 950])
def test_singing_with_vibrato_is_followed_in_noise(hertz):
    truth = hertz * (1 + 0.04 * np.sin(35 * np.arange(RATE) / RATE))
    audio = voice(truth, RATE, np.array([800, 1150, 2900, 3800]))
    audio += np.random.default_rng(0).normal(0, 0.3 * audio.std(), RATE)
    assert right(f0_of(audio)[5:95, 0], truth[::80][5:95]) > 0.95


@pytest.mark.parametrize("sound", [sine, vowel])
@pytest.mark.parametrize(
    ("hertz", "options"),
    [
        *((hertz, {}) for hertz in (40, 1200, 1300, 1600, 2500)),
        *((hertz, {"ceiling": 550}) for hertz in (570, 700, 880)),
        *((hertz, {"floor": 120, "ceiling": 250}) for hertz in (80, 110, 270, 400)),
    ],
)
def test_a_pitch_out_of_range_is_unvoiced(sound, hertz, options):
    assert not f0_of(sound(np.full(RATE, hertz)), **options)[5:-5].any()


def buzz(hertz, harmonics, samples):
    sound = sum(sine(np.full(samples, hertz * h)) / h**0.5 for h in range(1, harmonics + 1))
    return sound / sound.std()


@TALKERS
@pytest.mark.parametrize("down_db", [10, 40, 55])
@pytest.mark.parametrize(("hertz", "harmonics"), [(50, 30), (60, 1), (59.9, 8), (120, 4), (73, 12)])
def test_buzz_is_unvoiced_and_the_speech_in_it_is_followed(hertz, harmonics, down_db, talkers):
    speech, truth = babble(2, 0, 2, RATE)
    audio = np.r_[speech, np.zeros(6 * RATE), speech]
    audio += buzz(hertz, harmonics, len(audio)) * speech.std() * 10 ** (-down_db / 20)
    found, truth = f0_of(audio, talkers=talkers).max(axis=1), truth[::80]
    assert np.mean(found[205:795] > 0) < 0.02
    assert right(found[: len(truth)][truth > 0], truth[truth > 0]) > 0.9


def test_faint_buzz_in_one_part_of_a_recording_is_unvoiced():
    speech = babble(2, 0, 6, RATE)[0]
    assert not f0_of(np.r_[speech, 0.01 * speech.std() * buzz(100, 9, RATE)])[610:].any()


@pytest.mark.parametrize("hertz", [50, 60])
@pytest.mark.parametrize("samples", [RATE // 2, 3 * RATE])
def test_mains_buzz_alone_is_unvoiced(hertz, samples):
    assert not f0_of(0.1 * buzz(hertz, 10, samples))[3:-3].any()


def test_the_soft_held_notes_of_a_tune_are_not_buzz():
    truth = np.repeat([120.0, 180, 120, 240], RATE)
    found = f0_of(vowel(truth) * np.repeat([0.2, 1, 0.2, 1], RATE))
    assert right(found[:400, 0], truth[::80]) > 0.95


def test_a_missing_fundamental_is_heard():
    audio = sum(sine(np.full(RATE, 110.0 * h)) for h in range(4, 16)) / 12
    assert right(f0_of(audio)[10:-10], 110) == 1


def test_a_voice_is_followed_in_noise_as_strong_as_itself():
    audio, truth = babble(1, 0, 4, RATE)
    noise = np.random.default_rng(0).normal(0, audio.std(), len(audio))
    truth = truth[::80]
    assert right(f0_of(audio + noise)[: len(truth), 0][truth > 0], truth[truth > 0]) > 0.9


@TALKERS
def test_noise_silence_and_dc_are_unvoiced(talkers):
    noise = np.random.default_rng(0).normal(0, 0.1, 3 * RATE)
    assert np.mean(f0_of(noise, talkers=talkers) > 0) < 0.01
    for level in (0, 0.3, -1):
        assert not f0_of(np.full(RATE, level, float), talkers=talkers).any()


def test_clipping_keeps_the_pitch():
    assert right(f0_of(np.clip(30 * vowel(np.full(RATE, 130)), -1, 1))[10:-10], 130) == 1


@pytest.mark.parametrize(("gain", "offset"), [(1e-3, 0), (30000, 0), (1, 0.4)])
def test_level_and_offset_do_not_matter(gain, offset):
    audio = babble(2, 0, 2, RATE)[0]
    assert np.allclose(f0_of(gain * audio + offset), f0_of(audio), rtol=1e-3)


@given(
    arrays(np.float32, st.integers(0, 900), elements=st.floats(-1, 1, width=32)), st.integers(1, 2)
)
def test_any_short_clip_gives_a_valid_track(audio, talkers):
    track = plugin.PitchNet(talkers=talkers, floor=80, ceiling=300).track(audio, RATE)
    assert track.f0.shape == (len(audio) // 80 + 1, talkers)
    assert np.all((track.f0 == 0) | ((track.f0 >= 80) & (track.f0 <= 300)))


def test_a_range_that_the_network_lacks_is_refused():
    with pytest.raises(SpkverError, match=r"ceiling.*1100"):
        f0_of(np.zeros(RATE), ceiling=1200)


@TALKERS
def test_blocks_leave_no_seams(talkers, monkeypatch):
    audio = babble(1, 0, 4, RATE)[0] + babble(2, 0, 4, RATE)[0]
    whole = f0_of(audio, talkers=talkers)
    monkeypatch.setattr(listening, "BLOCK", 37)
    assert np.allclose(f0_of(audio, talkers=talkers), whole, rtol=1e-3)


@TALKERS
def test_memory_grows_slowly_enough_for_an_hour_in_a_gigabyte(talkers):
    audio = np.tile(babble(1, 0, 2, RATE)[0], 60)
    tracemalloc.start()
    plugin.PitchNet(talkers=talkers).track(audio, RATE)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 30 * (peak + audio.nbytes) < 1e9


def test_the_one_talker_network_follows_the_louder_voice():
    low, high = vowel(np.full(RATE, 115)), vowel(np.full(RATE, 190))
    assert right(f0_of(low + 0.3 * high)[10:-10], 115) == 1
    assert right(f0_of(0.3 * low + high)[10:-10], 190) == 1


def test_two_talkers_keep_their_columns_with_the_louder_first():
    (loud, first), (soft, second) = babble(2, 0, 4, RATE), babble(3, 0, 4, RATE)
    truth = np.c_[first, np.roll(second, 1200)][::80]
    found = f0_of(loud + 0.6 * np.roll(soft, 1200), talkers=2)[: len(truth)]
    for column in (0, 1):
        voiced = truth[:, column] > 0
        assert right(found[voiced, column], truth[voiced, column], 0.05) > 0.85


def test_a_lone_talker_stays_in_the_first_column():
    voiced = np.count_nonzero(f0_of(babble(1, 0, 4, RATE)[0], talkers=2), axis=0)
    assert voiced[1] < 0.03 * voiced[0]


@given(st.integers(1, 8), st.integers(0, 1000))
def test_the_best_swaps_are_those_of_an_exhaustive_search(frames, seed):
    rng = np.random.default_rng(seed)
    evidence, coupling = rng.normal(size=frames), rng.normal(size=frames - 1)
    choices = np.array(list(itertools.product([False, True], repeat=frames)))
    costs = choices @ evidence + (choices[:, 1:] != choices[:, :-1]) @ coupling
    assert np.array_equal(columns.best_swaps(evidence, coupling), choices[costs.argmin()])


def test_the_peak_level_is_a_running_maximum():
    power = np.random.default_rng(0).lognormal(0, 3, 600)
    expected = [power[max(i - 121, 0) : i + 122].max() for i in range(600)]
    assert np.allclose(features.peak_level(power) ** 2, expected)


def test_the_weights_are_under_a_megabyte():
    sizes = [file.stat().st_size for file in Path(plugin.__file__).parent.glob("*.safetensors")]
    assert len(sizes) == 2
    assert sum(sizes) < 1e6


def real_pairs(folder, **options):
    return [
        align(np.loadtxt(file.with_suffix(".f0")), track_pitch(file, **options))
        for file in sorted(folder.glob("*.wav"))
    ]


@pytest.mark.parametrize(("condition", "limit"), [("clean", 3.4), ("phone", 3.7), ("noisy", 7.7)])
def test_errors_on_real_speech(corpora, condition, limit):
    assert score_one_talker(real_pairs(corpora / "pitch/arctic" / condition))["ffe"] < limit


def test_real_speech_at_three_times_its_pitch(corpora):
    found, truth = [], []
    for file in sorted((corpora / "pitch/arctic/clean").glob("*.wav"))[::4]:
        audio, rate = soundfile.read(file)
        times, f0 = np.loadtxt(file.with_suffix(".f0"))[::3].T
        track = track_pitch(soxr.resample(audio, 3 * rate, RATE), RATE)
        found += track.at(times / 3)[3 * f0 > 550, 0].tolist()
        truth += (3 * f0[3 * f0 > 550]).tolist()
    assert right(np.array(found), np.array(truth), 0.2) > 0.9


def test_errors_on_real_mixtures(corpora):
    scores = score_two_talkers(real_pairs(corpora / "pitch/librispeech/mixed-close", talkers=2))
    assert scores["gpe"] < 9
    assert scores["frame_error"] < 14
