import re
import tracemalloc

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from spkver import SpkverError
from spkver.data.audio import Source, as_audio, load_audio, resample
from spkver.data.decoding import probe


def tone(seconds, rate, hertz=440):
    return 0.5 * np.sin(2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate)


@pytest.fixture(scope="module")
def stereo(tmp_path_factory):
    file = tmp_path_factory.mktemp("audio") / "stereo.flac"
    samples = np.random.default_rng(0).integers(-9000, 9000, (16000, 2), np.int16)
    soundfile.write(file, samples, 8000)
    return file, samples / 32768


def test_every_reference_sphere_file_gives_the_samples_of_its_wav(shared):
    files = sorted((shared / "formats/sphere").glob("*.sph"))
    assert sum("_shn" in file.name for file in files) >= 4
    for file in files:
        wav = file.with_name(file.stem.removesuffix("_shn") + ".wav")
        expected, rate = soundfile.read(wav, dtype="float32", always_2d=True)
        assert probe(Source(file)) == (len(expected) / rate, expected.shape[1])
        for channel, samples in enumerate(expected.T, 1):
            np.testing.assert_array_equal(load_audio(file, rate, channel), samples)


def test_a_truncated_shorten_file_is_refused(shared, tmp_path):
    file = tmp_path / "cut.sph"
    file.write_bytes((shared / "formats/sphere/123_1ulaw_shn.sph").read_bytes()[:9000])
    with pytest.raises(SpkverError, match="truncated"):
        probe(Source(file))


@pytest.mark.parametrize("rate", [6000, 8000, 11025, 44100])
def test_any_rate_gives_the_same_tone(tmp_path, rate):
    soundfile.write(tmp_path / "a.wav", tone(7, rate), rate, "FLOAT")
    audio = load_audio(tmp_path / "a.wav", 8000)
    assert audio.dtype == np.float32
    np.testing.assert_allclose(audio[200:-200], tone(7, 8000)[200:-200], atol=1e-4)


@given(st.integers(0, 15999), st.integers(1, 20000), st.sampled_from([1, 2]))
def test_a_segment_is_a_slice_of_its_channel(stereo, first, length, channel):
    file, samples = stereo
    source = Source(file, channel, start=first / 8000, end=(first + length) / 8000)
    expected = samples[first : first + length, channel - 1]
    np.testing.assert_array_equal(load_audio(source, 8000), expected)


@given(st.integers(1, 16000), st.sampled_from([4000, 11025, 16000, 44100]))
def test_resampling_on_loading_equals_resampling_at_once(stereo, length, rate):
    source = Source(stereo[0], 1, end=length / 8000)
    expected = resample(load_audio(source, 8000), 8000, rate)
    np.testing.assert_allclose(load_audio(source, rate), expected, atol=1e-6)


@pytest.mark.parametrize(("channel", "cause"), [(None, "--channel"), (0, "from 1"), (3, "has 2")])
def test_several_channels_need_a_valid_one_named(stereo, channel, cause):
    with pytest.raises(SpkverError, match=cause):
        load_audio(stereo[0], 8000, channel)


def test_a_long_file_costs_little_more_memory_than_its_result(tmp_path):
    soundfile.write(tmp_path / "long.wav", np.zeros(48000 * 300, np.int16), 48000)
    tracemalloc.start()
    audio = load_audio(tmp_path / "long.wav", 8000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.5 * audio.nbytes


@pytest.mark.parametrize("form", ["WAV", "WAVEX", "NIST", "FLAC", "AIFF"])
@pytest.mark.parametrize("kept", [0.5, 0.99])
def test_a_file_cut_short_is_refused(tmp_path, form, kept):
    file = tmp_path / "cut"
    soundfile.write(file, tone(3, 8000), 8000, format=form)
    file.write_bytes(file.read_bytes()[: int(kept * file.stat().st_size)])
    for read in (probe, lambda source: load_audio(source, 8000)):
        with pytest.raises(SpkverError, match="truncated"):
            read(Source(file))


def test_a_wav_written_to_a_pipe_is_whole(tmp_path):
    file = tmp_path / "piped.wav"
    soundfile.write(file, tone(1, 8000), 8000)
    content = file.read_bytes()
    file.write_bytes(content[:4] + b"\xff" * 4 + content[8:40] + b"\xff" * 4 + content[44:])
    assert len(load_audio(file, 8000)) == 8000


def test_a_flac_of_unknown_length_is_read_to_its_end(tmp_path):
    file = tmp_path / "piped.flac"
    soundfile.write(file, tone(1, 8000), 8000)
    content = file.read_bytes()
    file.write_bytes(content[:22] + bytes(4) + content[26:])
    np.testing.assert_allclose(load_audio(file, 8000), tone(1, 8000), atol=1e-4)


def test_samples_that_are_not_finite_are_refused(tmp_path):
    soundfile.write(tmp_path / "nan.wav", np.r_[tone(1, 8000), np.nan], 8000, "FLOAT")
    with pytest.raises(SpkverError, match="NaN"):
        probe(Source(tmp_path / "nan.wav"))


@pytest.mark.parametrize(
    "array",
    [
        np.array([0, 16384, -32768], np.int16),
        np.array([0, 2**30, -(2**31)], np.int32),
        np.array([128, 192, 0], np.uint8),
        [0, 16384, -32768],
        np.array([[0], [0.5], [-1]]),
    ],
)
def test_arrays_are_scaled_to_full_scale_one(array):
    audio = as_audio(array, 8000, 8000)
    assert audio.dtype == np.float32
    assert audio.tolist() == [0, 0.5, -1]


@pytest.mark.parametrize(
    ("array", "cause"),
    [(np.zeros((99, 2)), "channels"), ([0.1, np.inf], "infinite"), ([], "empty"), ("a", "empty")],
)
def test_unusable_arrays_are_refused(array, cause):
    with pytest.raises(SpkverError, match=cause):
        as_audio(array, 8000, 8000)


def test_a_shortened_header_may_count_both_channels(shared, tmp_path):
    original = shared / "formats/sphere/123_2ulaw_shn.sph"
    content = original.read_bytes()
    count = re.search(rb"sample_count -i (\d+)", content)
    doubled = content[:1024].replace(count[0], b"sample_count -i %d" % (2 * int(count[1])))
    (tmp_path / "old.sph").write_bytes(doubled[:1024] + content[1024:])
    expected = load_audio(original, 8000, 2)
    np.testing.assert_array_equal(load_audio(tmp_path / "old.sph", 8000, 2), expected)
