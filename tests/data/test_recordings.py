"""Names with a channel and times, arrays, folders of recordings, splits and diarisation marks."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from spkver import SpkverError
from spkver.data.audio import Source, format_audio_name, load_audio, parse_audio_name, read_audio
from spkver.data.corpus import prepare_corpus
from spkver.data.datadir import load_utterances
from spkver.data.recordings import read_recordings, read_split

SAMPLES = np.random.default_rng(0).integers(-9000, 9000, (32000, 2), np.int16)
FLOATS = SAMPLES / 32768


@pytest.fixture
def call(tmp_path):
    soundfile.write(tmp_path / "call.wav", SAMPLES, 8000)
    return tmp_path / "call.wav"


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("call.wav:B", Source(Path("call.wav"), 2)),
        ("call.wav@12.5-40", Source(Path("call.wav"), start=12.5, end=40)),
        ("call.wav:2@1:05-1:30", Source(Path("call.wav"), 2, start=65, end=90)),
        ("call.wav@1:00:01-", Source(Path("call.wav"), start=3601)),
        ("a@b/call.wav:a@-.5", Source(Path("a@b/call.wav"), 1, end=0.5)),
        ("ann@home.wav", Source(Path("ann@home.wav"))),
    ],
)
def test_a_name_may_give_a_channel_and_times(name, source):
    assert parse_audio_name(name) == source
    assert parse_audio_name(format_audio_name(source)) == source


def test_a_file_with_exactly_that_name_wins(call):
    odd = shutil.copy(call, f"{call}:B@1-2")
    assert parse_audio_name(odd) == Source(Path(odd))
    assert parse_audio_name(f"{odd}:A") == Source(Path(odd), 1)


def test_files_and_arrays_give_the_same_channel_and_stretch(call):
    part = {"channel": 2, "start": 1, "end": 2.5}
    for audio, rate in [
        read_audio(call, **part),
        read_audio(f"{call}:B@1-2.5", channel=1),
        read_audio(SAMPLES, rate=8000, **part),
        read_audio(FLOATS.T, rate=8000, **part),
    ]:
        assert (rate, audio.dtype) == (8000, np.float32)
        np.testing.assert_array_equal(audio, FLOATS[8000:20000, 1])


def test_rates_above_48_khz_are_brought_down():
    audio, rate = read_audio(FLOATS[:, 0], rate=96000)
    assert (len(audio), rate) == (16000, 48000)


@pytest.mark.parametrize(
    ("audio", "options", "cause"),
    [
        (FLOATS, {"rate": 8000}, r"audio\[:, 0\]"),
        (FLOATS.T, {"rate": 8000}, r"audio\[0\]"),
        (FLOATS[:, 0], {"rate": 8000, "channel": 2}, "has no channel 2"),
        (FLOATS[:, 0], {}, "need their rate"),
        (FLOATS[:, 0], {"rate": 16}, "hertz"),
        (FLOATS[:, 0], {"rate": 8000, "start": 5}, "lasts 4 s"),
        (FLOATS[:, 0], {"rate": 8000, "start": 1, "end": 1.00001}, "no samples"),
        (np.zeros((300, 200)), {"rate": 8000}, "not one recording"),
        ("{}:A", {"rate": 8000}, "its own sample rate"),
        ("{}:A@3-9", {}, "lasts 4 s"),
        ("{}:A@2-1", {}, "not within"),
        ("{}:A@1,5-2", {}, "not a time range"),
    ],
)
def test_mistakes_are_explained(call, audio, options, cause):
    with pytest.raises(SpkverError, match=cause):
        read_audio(audio.format(call) if isinstance(audio, str) else audio, **options)


def test_folders_and_data_directories_need_no_speakers(call, tmp_path):
    (tmp_path / "ann").mkdir()
    shutil.copy(call, tmp_path / "ann/a b.wav")
    with pytest.raises(SpkverError, match="--channel"):
        read_recordings(tmp_path)
    found = [(u.id, u.speaker) for u in read_recordings(str(tmp_path), channel=2)]
    assert found == [("ann/a%20b.wav", "ann"), ("call.wav", "")]
    (tmp_path / "wav.scp").write_text("x call.wav\ny call.wav:A\n")
    found = [(u.id, u.speaker, u.source.channel) for u in read_recordings(tmp_path, channel=2)]
    assert found == [("x", "", 2), ("y", "", 1)]


@pytest.fixture
def split(call, tmp_path):
    for side, entry in (("enroll", "u rec 1 -1\n"), ("test", "t rec 0 1\n")):
        (tmp_path / side).mkdir()
        (tmp_path / side / "wav.scp").write_text(f"rec {call}:B\n")
        (tmp_path / side / "segments").write_text(entry)
        (tmp_path / side / "utt2spk").write_text(f"{entry[0]} ann\n")
    (tmp_path / "test/utt2length").write_text("t 1s\n")
    (tmp_path / "trials").write_text("ann t\n")
    return tmp_path


def rttm(*marks):
    return "".join("SPEAKER {} 1 {} {} <NA> <NA> {} <NA> <NA>\n".format(*mark) for mark in marks)


TABLE = "segmentid\tspeaker_type\tstart\tend\ncall.wav\ttarget\t1.5\t2\ncall.wav\ttarget\t3\t3.5\n"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("rttm", rttm(("rec", 3, 0.5, "ann"), ("rec", 2, 1, "bob"), ("rec", 1.5, 0.5, "ann"))),
        ("a.RTTM", ";; by hand\n" + rttm(("u", 0.5, 0.5, "one"), ("u", 2, 0.5, "one"))),
        ("rttm", rttm(*[("call", t, 0.375, "target") for t in (0, 1.5, 1.625, 3, 3.125)])),
        ("diarization.tsv", TABLE),
        ("diarization.tsv", "\ufeff" + TABLE.upper().replace("CALL", "call").replace("\n", "\r\n")),
        ("diarization.csv", "Marks;;;\n" + TABLE.replace("\t", ";").replace(".5", ",5") + ";;;\n"),
    ],
)
def test_only_the_marked_stretches_of_the_target_are_enrolled(split, name, text):
    (split / "enroll" / name).write_bytes(text.encode())
    (enrolled,), (test,), trials = read_split(str(split))
    expected = np.r_[FLOATS[12000:16000, 1], FLOATS[24000:28000, 1]]
    np.testing.assert_array_equal(load_audio(enrolled.source, 8000), expected)
    assert (enrolled.seconds, test.length, trials["test"].to_list()) == (1, "1s", ["t"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (rttm(("rec", 1, 1, "x"), ("rec", 2, 1, "y")), "name x, y, but it enrols 'ann'"),
        (rttm(("other", 1, 1, "ann")), "'other' is not an enrolment"),
        (rttm(("rec", 1500, 500, "ann")), "No mark of 'ann'"),
        (rttm(("rec", 1, -1, "ann")), "rttm:1: a mark can't run"),
        ("rec 1 2\n", "rttm:1: expected"),
    ],
)
def test_marks_that_cannot_be_meant_are_refused(split, text, cause):
    (split / "enroll/rttm").write_text(text)
    with pytest.raises(SpkverError, match=cause):
        read_split(split)


def test_marks_and_unlabelled_audio_reach_the_experiment(small_corpus, call, tmp_path):
    corpus, out = shutil.copytree(small_corpus, tmp_path / "corpus"), tmp_path / "out"
    (corpus / "eval/enroll/rttm").write_text(rttm(("roll20-0", 1, 2, "s20")))
    (corpus / "unlabelled").mkdir()
    shutil.copy(call, corpus / "unlabelled")
    assert corpus / "eval/enroll/rttm" in prepare_corpus(corpus, out)
    enrolled = load_utterances(out / "eval/enroll")
    assert [u.source.marks for u in enrolled[:2]] == [((1, 3),), ()]
    assert read_split(out / "eval")[0] == enrolled
    unlabelled = load_utterances(out / "unlabelled")
    assert [(u.speaker == u.id, u.source.channel) for u in unlabelled] == [(True, 1), (True, 2)]


@given(st.integers(0, 14), st.integers(1, 20))
def test_an_excerpt_counts_from_the_start_of_the_marked_audio(first, length):
    source = Source(Path("x"), start=1, marks=((0, 4), (6, 8), (10, 20)))

    def seconds(source):
        return [t for start, end in source.stretches() for t in range(int(start), int(end))]

    assert seconds(source.excerpt(first, first + length)) == seconds(source)[first:][:length]
