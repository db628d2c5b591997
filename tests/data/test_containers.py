"""Compressed formats, joined files and audio that was written to a pipe."""

import io
import subprocess
import sys
import tracemalloc
from types import SimpleNamespace

import av
import numpy as np
import pytest
import soundfile

from spkver import SpkverError
from spkver.data import decoding
from spkver.data.audio import Source, load_audio, read_audio
from spkver.data.decoding import probe


def sweep(seconds, rate):
    time = np.arange(round(seconds * rate)) / rate
    return (0.4 * np.sin(2 * np.pi * (200 + 40 * time) * time)).astype(np.float32)


def encode(form, codec, seconds=3, rate=16000, channels=1, piped=False, title="a", **options):
    """The bytes that FFmpeg writes, to a file or to a pipe."""
    buffer = io.BytesIO()
    layout = ["mono", "stereo"][channels - 1]
    target = SimpleNamespace(write=buffer.write) if piped else buffer
    with av.open(target, "w", format=form, container_options=options) as container:
        container.metadata["title"] = title
        stream = container.add_stream(codec, rate=rate, layout=layout)
        if codec == "wmav2":
            stream.codec_context.bit_rate = 32000
        samples = np.tile(sweep(seconds, rate), (channels, 1))
        frame = av.AudioFrame.from_ndarray(samples, "fltp", layout)
        frame.sample_rate, frame.pts = rate, 0
        container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return buffer.getvalue()


def with_libsndfile(form, subtype=None, seconds=3, rate=16000, channels=1):
    buffer = io.BytesIO()
    samples = np.tile(sweep(seconds, rate), (channels, 1)).T
    soundfile.write(buffer, samples, rate, subtype, format=form)
    return buffer.getvalue()


@pytest.fixture
def saved(tmp_path):
    def save(content, name="audio"):
        (tmp_path / name).write_bytes(content)
        return tmp_path / name

    return save


def pitch_at(audio, rate, second):
    window = audio[round((second - 0.1) * rate) : round((second + 0.1) * rate)]
    return np.abs(np.fft.rfft(window, rate)).argmax()


@pytest.mark.parametrize(
    ("form", "codec", "piped"),
    [
        ("ipod", "aac", False),
        ("ipod", "alac", False),
        ("adts", "aac", True),
        ("webm", "libopus", False),
        ("webm", "libopus", True),
        ("ogg", "libopus", True),
        ("ogg", "flac", True),
        ("asf", "wmav2", False),
        ("mp3", "libmp3lame", False),
        ("mp3", "libmp3lame", True),
        ("wav", "libmp3lame", False),
        ("wav", "g722", True),
    ],
)
def test_compressed_formats_are_read_whole_whatever_their_name(saved, form, codec, piped):
    file = saved(encode(form, codec, piped=piped), "misnamed.wav")
    audio, rate = read_audio(file)
    assert probe(Source(file)) == (len(audio) / rate, 1)
    assert len(audio) / rate == pytest.approx(3, abs=0.15)
    assert pitch_at(audio, rate, 2.5) == pytest.approx(400, abs=10)
    np.testing.assert_array_equal(read_audio(f"{file}@1-2")[0], audio[rate : 2 * rate])


@pytest.mark.parametrize(
    ("form", "codec", "options"),
    [
        ("wav", "pcm_s16le", {}),
        ("wav", "pcm_s24le", {"rf64": "always"}),
        ("wav", "pcm_f32le", {"rf64": "always"}),
        ("w64", "pcm_s16le", {}),
        ("aiff", "pcm_s16be", {}),
        ("au", "pcm_s16be", {}),
        ("caf", "pcm_s16le", {}),
        ("flac", "flac", {}),
    ],
)
def test_lossless_audio_from_a_pipe_has_every_sample(saved, form, codec, options):
    file = saved(encode(form, codec, channels=2, piped=True, **options))
    np.testing.assert_allclose(load_audio(file, 16000, 2), sweep(3, 16000), atol=1e-4)


@pytest.mark.parametrize(("riff", "data"), [(0, 0), (36, 0), (2**32 - 1, 0)])
def test_a_wav_header_that_was_never_finished_is_read_to_the_end(saved, riff, data):
    whole = with_libsndfile("WAV")
    sizes = [size.to_bytes(4, "little") for size in (riff, data)]
    file = saved(whole[:4] + sizes[0] + whole[8:40] + sizes[1] + whole[44:])
    np.testing.assert_array_equal(load_audio(file, 16000), load_audio(saved(whole, "b"), 16000))


def test_an_empty_wav_with_a_tag_after_it_is_still_empty(saved):
    empty = with_libsndfile("WAV", seconds=0) + b"LIST\x04\0\0\0INFO"
    with pytest.raises(SpkverError, match="no samples"):
        read_audio(saved(empty[:4] + (len(empty) - 8).to_bytes(4, "little") + empty[8:]))


def test_joined_wav_files_are_not_taken_for_the_first_alone(saved):
    with pytest.raises(SpkverError, match="several WAV files"):
        read_audio(saved(2 * with_libsndfile("WAV")))


def with_data_size(size):
    whole = with_libsndfile("WAV")
    riff = (size + 36) % 2**32
    sizes = [number.to_bytes(4, "little") for number in (riff, size)]
    return whole[:4] + sizes[0] + whole[8:40] + sizes[1] + whole[44:]


@pytest.mark.parametrize("placeholder", [0xFFFFFFFF, 0x7FFFF000])
@pytest.mark.parametrize(("rate", "frame_bytes"), [(44100, 2), (48000, 4), (11025, 2), (8000, 1)])
def test_a_placeholder_that_sox_scaled_is_no_truncation(saved, placeholder, rate, frame_bytes):
    size = 2 * round(placeholder // frame_bytes * 16000 / rate) % 2**32
    assert len(load_audio(saved(with_data_size(size)), 16000)) == 48000


@pytest.mark.parametrize("seconds", [4, 600, 3 * 3600])
def test_the_start_of_a_long_wav_is_truncated(saved, seconds):
    with pytest.raises(SpkverError, match="truncated"):
        read_audio(saved(with_data_size(32000 * seconds)))


def quiet_start(seconds=3, rate=16000, channels=1):
    """Its first frames are small, so a length estimated from them is far too long."""
    samples = sweep(seconds, rate) + np.random.default_rng(0).normal(0, 0.1, seconds * rate)
    samples[: 2 * rate] = 0
    buffer = io.BytesIO()
    soundfile.write(buffer, np.tile(samples, (channels, 1)).T, rate, format="MP3")
    return buffer.getvalue()


JOINED = {
    "mp3": lambda **form: encode("mp3", "libmp3lame", title="x" * 3000, **form),
    "variable mp3 after silence": quiet_start,
    "bare mp3": lambda **form: with_libsndfile("MP3", **form),
    "vorbis": lambda **form: with_libsndfile("OGG", "VORBIS", **form),
    "opus": lambda **form: with_libsndfile("OGG", "OPUS", **form),
    "adts": lambda **form: encode("adts", "aac", **form),
}


@pytest.mark.parametrize("make", JOINED.values(), ids=JOINED)
@pytest.mark.parametrize("second", [None, {}, {"rate": 24000}, {"channels": 2}], ids=str)
def test_files_joined_end_to_end_are_read_to_the_end(saved, make, second):
    first = make(seconds=3)
    audio, rate = read_audio(saved(first + (first if second is None else make(**second))))
    assert len(audio) / rate == pytest.approx(6, abs=0.3)
    assert pitch_at(audio, rate, 5.5) == pytest.approx(400, abs=20)


WHOLE = {
    "mp3": lambda: encode("mp3", "libmp3lame"),
    "variable mp3": lambda: quiet_start(seconds=6),
    "m4a": lambda: encode("ipod", "aac"),
    "fragmented m4a": lambda: encode("ipod", "aac", movflags="empty_moov", frag_duration="500000"),
    "webm": lambda: encode("webm", "libopus"),
    "wma": lambda: encode("asf", "wmav2"),
    "g722": lambda: encode("wav", "g722"),
    "piped flac": lambda: encode("flac", "flac", piped=True),
    "tagged wav": lambda: encode("wav", "pcm_s16le", title="x" * 1900, write_bext="1"),
    "opus": lambda: with_libsndfile("OGG", "OPUS"),
    "chained opus": lambda: with_libsndfile("OGG", "OPUS", 1) + with_libsndfile("OGG", "OPUS"),
    "gsm": lambda: with_libsndfile("WAV", "GSM610"),
    **{form: lambda form=form: with_libsndfile(form) for form in ("RF64", "W64", "AU", "CAF")},
}


@pytest.mark.parametrize("make", WHOLE.values(), ids=WHOLE)
@pytest.mark.parametrize("kept", [0.6, 0.9])
def test_a_file_that_was_really_cut_short_is_refused(saved, make, kept):
    whole = make()
    assert probe(Source(saved(whole, "whole"))).seconds > 2.8
    with pytest.raises(SpkverError, match="truncated"):
        probe(Source(saved(whole[: int(kept * len(whole))])))


def test_tags_that_are_not_utf8_do_not_matter(saved):
    content = encode("mp3", "libmp3lame", title="QQQQ").replace(b"QQQQ", b"\xe9\xe8\xff\xfe")
    assert probe(Source(saved(content))).seconds == pytest.approx(3, abs=0.1)


def test_pauses_in_amr_keep_their_length(saved):
    speech, comfort_noise, nothing = b"\x3c" + bytes(31), b"\x44" + bytes(5), b"\x7c"
    content = b"#!AMR\n" + speech * 25 + comfort_noise + nothing * 49 + speech * 25
    assert probe(Source(saved(content))).seconds == 2


@pytest.mark.parametrize("subtype", ["GSM610", "G721_32", "IMA_ADPCM", "NMS_ADPCM_16"])
def test_a_segment_of_a_codec_that_cannot_seek_is_a_slice(saved, subtype):
    file = saved(with_libsndfile("WAV", subtype, rate=8000))
    whole, _ = soundfile.read(file, 24000, dtype="float32")
    segment = load_audio(Source(file, start=1.25, end=2.5), 8000)
    np.testing.assert_array_equal(segment, whole[10000:20000])


@pytest.mark.parametrize(
    "playlist",
    [
        "#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\n{other}\n#EXT-X-ENDLIST\n",
        "ffconcat version 1.0\nfile other.aac\n",
    ],
)
def test_a_playlist_is_not_followed(saved, monkeypatch, playlist):
    other = saved(encode("adts", "aac"), "other.aac")
    monkeypatch.chdir(other.parent)
    with pytest.raises(SpkverError, match="not audio"):
        read_audio(saved(playlist.format(other=other).encode(), "list.m3u8"))
    for address in (f"file:{other}", f"concat:{other}|{other}"):
        with pytest.raises(SpkverError, match="no such file"):
            read_audio(address)


def test_a_long_compressed_file_is_not_held_in_memory_and_has_a_limit(saved, monkeypatch):
    monkeypatch.setattr(decoding, "DECODED_IN_MEMORY_BYTES", 1 << 16)
    content = encode("flac", "flac", seconds=100, piped=True)
    file = saved(content)
    tracemalloc.start()
    load_audio(Source(file, start=98), 16000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100 * 16000 * 4 / 5
    monkeypatch.setattr(decoding, "MOST_DECODED_BYTES", 1 << 20)
    with pytest.raises(SpkverError, match="split it"):
        probe(Source(saved(content, "again")))


def test_plain_formats_import_neither_of_the_other_decoders(saved):
    files = [saved(with_libsndfile(form), form) for form in ("WAV", "FLAC", "NIST")]
    code = (
        "import sys; from spkver.data.audio import read_audio; "
        "list(map(read_audio, sys.argv[1:])); assert not {'av', 'desphere'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, *files], check=True)


@pytest.mark.parametrize(
    ("name", "seconds"),
    [
        ("vbr-no-xing.mp3", 12),
        ("joined.mp3", 10),
        ("chained.ogg", 10),
        ("phone.m4a", 4),
        ("browser.webm", 4),
        ("phone.amr", 4),
        ("piped-sox.wav", 3),
    ],
)
def test_the_reference_files_have_their_lengths(shared, name, seconds):
    audio, rate = read_audio(shared / "formats/awkward/audio" / name)
    assert len(audio) / rate == pytest.approx(seconds, abs=0.2)


def test_the_reference_files_have_their_samples(shared):
    folder = shared / "formats/awkward"
    expected, _ = soundfile.read(folder / "audio/reference.wav")
    for name in ("size-zero.wav", "piped-rf64.wav", "piped.flac"):
        np.testing.assert_array_equal(read_audio(folder / "audio" / name)[0], expected)
    expected, _ = soundfile.read(folder / "kaldi/windows-paths/audio/call.sph")
    audio, _ = read_audio(folder / "audio/count-both-channels.sph:B")
    np.testing.assert_array_equal(audio, expected[:, 1])
