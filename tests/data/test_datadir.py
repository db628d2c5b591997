import shutil
from pathlib import Path

import kaldiio
import numpy as np
import pytest
import soundfile

from spkver import SpkverError
from spkver.data.audio import Source, load_audio
from spkver.data.datadir import load_utterances, read_data_dir, write_data_dir
from spkver.data.wav_scp import parse_source

TABLES = {
    "wav.scp": "r1 mono.wav\nr2 sph2pipe -f wav -p -c 2 'café au lait.sph' |\n",
    "segments": "a r1 0 1\nb r1 1.0 -1\nc r2 0.5 2.2\n",
    "utt2spk": "a zoé\nb zoé\nc ../x\n",
    "spk2gender": "zoé f\n../x m\n",
    "utt2cond": "a quiet\nb quiet\nc loud\n",
}


@pytest.fixture
def folder(tmp_path):
    samples = np.random.default_rng(0).uniform(-0.5, 0.5, (16000, 2))
    soundfile.write(tmp_path / "mono.wav", samples[:, 0], 8000)
    soundfile.write(tmp_path / "café au lait.sph", samples, 8000, format="NIST")
    write(tmp_path, TABLES)
    return tmp_path


def write(folder, tables):
    for name, text in tables.items():
        (folder / name).write_bytes(text.encode())


def problems(folder, **options):
    with pytest.raises(SpkverError) as caught:
        read_data_dir(folder, **options)
    return str(caught.value).replace(f"{folder}/", "").splitlines()


def test_tables_are_joined_by_id_and_ends_are_resolved(folder):
    rows = [(u.id, u.speaker, u.seconds, u.sex, u.condition) for u in read_data_dir(folder)]
    assert rows == [
        ("a", "zoé", 1, "f", "quiet"),
        ("b", "zoé", 1, "f", "quiet"),
        ("c", "../x", 1.5, "m", "loud"),
    ]
    expected = soundfile.read(folder / "café au lait.sph")[0][4000:, 1]
    np.testing.assert_array_equal(load_audio(read_data_dir(folder)[2].source, 8000), expected)


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", " \n\n").rstrip(),
        lambda text: "".join(reversed(text.splitlines(keepends=True))),
        lambda text: "".join(line.replace(" ", " \t ", 1) for line in text.splitlines(True)),
        lambda text: text.replace(" f\n", " Female\n").replace("b quiet", "b Quiet"),
    ],
)
def test_tables_as_people_save_them_give_the_same_result(folder, change):
    clean = read_data_dir(folder)
    write(folder, {name: change(text) for name, text in TABLES.items()})
    assert read_data_dir(folder) == clean


def test_every_problem_is_listed_at_once_with_its_line(folder):
    (folder / "empty.wav").touch()
    (folder / "text.wav").write_text("not audio at all")
    (folder / "cut.wav").write_bytes((folder / "mono.wav").read_bytes()[:5000])
    for name in ("segments", "spk2gender", "utt2cond"):
        (folder / name).unlink()
    lines = {
        "a gone.wav": "no such file",
        "b empty.wav": "empty",
        "c text.wav": "not audio",
        "d cut.wav": "truncated",
        "a mono.wav": "duplicate id 'a', first on line 1",
        "e café au lait.sph": "adding :A",
        "f cat mono.wav |": "--allow-commands",
        "g": "expected",
        "h mono.wav:B": "no channel 2",
        "unlisted mono.wav": "not in utt2spk",
    }
    speakers = "".join(f"{name} s\n" for name in "abcdefghz")
    write(folder, {"wav.scp": "\n".join(lines), "utt2spk": speakers})
    count, *found, last = problems(folder)
    assert count == "11 problems in the data:"
    for number, (message, cause) in enumerate(zip(found, lines.values(), strict=True), 1):
        assert message.startswith(f"wav.scp:{number}: ")
        assert cause in message
    assert last.startswith("utt2spk:9: 'z' is not in wav.scp")


@pytest.mark.parametrize(
    ("segment", "cause"),
    [
        ("r1 0 2.6", "lasts 2 s"),
        ("r1 2.1 2.3", "lasts 2 s"),
        ("r1 1 1", "can't run"),
        ("r1 nan 1", "can't run"),
        ("r1 0,5 1", "expected"),
        ("r9 0 1", "not in wav.scp"),
    ],
)
def test_a_wrong_segment_is_named(folder, segment, cause):
    write(folder, {"segments": TABLES["segments"].replace("r1 0 1", segment)})
    (message,) = problems(folder)
    assert message.startswith("segments:1: ")
    assert cause in message


def test_a_table_in_another_encoding_is_named(folder):
    (folder / "utt2spk").write_bytes(TABLES["utt2spk"].encode("latin-1"))
    assert problems(folder) == ["utt2spk:1: not UTF-8 text. Save the file as UTF-8."]


@pytest.mark.parametrize(
    ("entry", "source"),
    [
        ("sph2pipe -c 2 -p -f wav /x.sph |", Source(Path("/x.sph"), 2)),
        ("$KALDI_ROOT/tools/sph2pipe /x.sph -f rif -c1|", Source(Path("/x.sph"), 1)),
        ("sph2pipe -t 1.5:4 -f wav /x.sph |", Source(Path("/x.sph"), start=1.5, end=4)),
        ("flac -c -d -s '/a (b); c.flac' |", Source(Path("/a (b); c.flac"))),
        ("flac --decode --stdout /x.flac |", Source(Path("/x.flac"))),
        ("flac -dcs /x.flac |", Source(Path("/x.flac"))),
        ("ffmpeg -v 8 -i /x.m4a -f wav -acodec pcm_s16le - |", Source(Path("/x.m4a"))),
        ('"/my file.wav"', Source(Path("/my file.wav"))),
    ],
)
def test_plain_calls_of_sph2pipe_flac_and_ffmpeg_need_no_program(entry, source):
    assert parse_source(entry, []) == source


@pytest.mark.parametrize(
    "entry",
    [
        "flac -dcs x.flac | sox - -t wav - speed 1.1 |",
        "flac -dcs --skip=9 x.flac |",
        "ffmpeg -i x.m4a -ac 1 -f wav - |",
        "|",
    ],
)
def test_anything_more_is_a_command(entry):
    with pytest.raises(SpkverError, match="--allow-commands"):
        parse_source(entry, [])


def test_commands_run_only_when_allowed_and_show_their_errors(folder):
    marker = folder / "ran"
    script = f"r1 cat {folder}/mono.wav |\nr2 touch {marker}; echo out of tape >&2; false |\n"
    write(folder, {"wav.scp": script})
    assert len(problems(folder)) == 3
    assert not marker.exists()
    (message,) = problems(folder, allow_commands=True)
    assert message.startswith("wav.scp:2: ")
    assert message.endswith("Its error output: out of tape")


def test_a_relative_path_that_could_be_two_files_is_refused(folder, monkeypatch):
    (folder / "elsewhere").mkdir()
    shutil.copy(folder / "mono.wav", folder / "elsewhere")
    monkeypatch.chdir(folder / "elsewhere")
    (message,) = problems(folder)
    assert "could be" in message


def test_what_is_written_reads_back_both_ways(folder):
    utterances = read_data_dir(folder)
    write_data_dir(folder / "out", reversed(utterances))
    assert load_utterances(folder / "out") == utterances
    assert read_data_dir(folder / "out") == utterances


def test_replaced_audio_changes_the_stamp(folder):
    before = read_data_dir(folder)
    soundfile.write(folder / "mono.wav", np.zeros(17000), 8000)
    same = [old.stamp == new.stamp for old, new in zip(before, read_data_dir(folder), strict=True)]
    assert same == [False, False, True]


@pytest.mark.skipif(not shutil.which("sox"), reason="its wav.scp calls sox")
def test_the_reference_directory_validates_once_commands_are_allowed(shared, cli):
    folder = shared / "formats/kaldi/lhotse_mini_librispeech"
    assert "wav.scp:1: " in cli("validate", folder, ok=False).stderr
    assert "valid. Utterances: 38." in cli("validate", folder, "--allow-commands").stdout


@pytest.mark.parametrize(
    "entry",
    [
        r"sub\in.sph:B",
        r"C:\tools\SPH2PIPE.EXE -f wav -p -c 2 .\sub\in.sph |",
        r'"C:\Program Files\sph2pipe.exe" -f wav -c 2 "sub\in.sph" |',
    ],
)
def test_windows_paths_are_understood(tmp_path, entry):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub/in.sph").touch()
    assert parse_source(entry, [tmp_path]) == Source(tmp_path / "sub/in.sph", 2)
    with pytest.raises(SpkverError, match="Windows drive"):
        parse_source(r"D:\audio\in.sph", [tmp_path])


def test_a_wave_archive_is_read_by_offset(folder):
    samples = np.random.default_rng(0).integers(-9000, 9000, (2, 16000), np.int16)
    recordings = {"r1": (8000, samples[0]), "r2": (8000, samples[1])}
    kaldiio.save_ark(str(folder / "w.ark"), recordings, scp=str(folder / "wav.scp"))
    utterances = read_data_dir(folder)
    np.testing.assert_array_equal(load_audio(utterances[2].source, 8000), samples[1, 4000:] / 32768)
    write_data_dir(folder / "out", utterances)
    assert load_utterances(folder / "out") == read_data_dir(folder / "out") == utterances
    (folder / "w.ark").write_bytes((folder / "w.ark").read_bytes()[:-9])
    assert "truncated" in problems(folder)[0]
    write(folder, {"wav.scp": "r1 mono.wav\nr2 mono.wav:2\n"})
    assert "For a channel, write :A or :B" in problems(folder)[0]


@pytest.mark.parametrize(
    ("name", "seconds"),
    [
        ("piped-sox", [3]),
        ("gsm-segments", [2, 3]),
        ("g721-segments", [2, 3]),
        ("wave-archive", [3, 2]),
        ("windows-paths", [3, 3]),
    ],
)
def test_the_awkward_reference_directories_are_read(shared, monkeypatch, name, seconds):
    monkeypatch.chdir(shared / "formats/awkward")
    utterances = read_data_dir(f"kaldi/{name}", allow_commands=name == "piped-sox")
    assert [len(load_audio(u.source, 8000)) / 8000 for u in utterances] == seconds
