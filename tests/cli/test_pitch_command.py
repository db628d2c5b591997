import numpy as np
import pytest
import soundfile

from spkver.data.audio import parse_audio_name
from spkver.stages.pitch_files import Job, name_outputs
from spkver.system.tracking import make_tracker
from spkver.testing.signals import voice

SLOW_PLUGIN = """
import os, time
from spkver import Options, PitchTrack, Tracker, hookimpl

class Slow(Tracker):
    name = "slow"

    class Options(Options):
        seconds: float = 0

    def track(self, audio, rate):
        time.sleep(self.options.seconds)
        return PitchTrack([0, 1], [len(audio), os.getpid()])

@hookimpl
def spkver_trackers():
    return [Slow]
"""


def write_voice(file, hertz=150, samples=8000):
    file.parent.mkdir(exist_ok=True)
    soundfile.write(file, voice(np.full(samples, hertz), 8000), 8000)
    return file


def test_each_file_gets_a_table(cli, tmp_path):
    low, high = write_voice(tmp_path / "a.1.wav", 110), write_voice(tmp_path / "a.2.flac", 220)
    assert not cli("pitch", low, high, low, "--out", tmp_path / "out").stdout
    assert sorted(file.name for file in (tmp_path / "out").iterdir()) == ["a.1.tsv", "a.2.tsv"]
    for name, hertz in (("a.1", 110), ("a.2", 220)):
        table = np.genfromtxt(tmp_path / "out" / f"{name}.tsv", names=True, delimiter="\t")
        assert np.allclose(table["time"], np.arange(101) / 100)
        assert np.median(table["f0"]) == pytest.approx(hertz, rel=0.02)


def test_two_talkers_with_a_plot(cli, tmp_path):
    cli("pitch", write_voice(tmp_path / "a.wav"), "--out", tmp_path, "--talkers", 2, "--plot")
    assert (tmp_path / "a.tsv").read_text().startswith("time\tf0_1\tf0_2\n")
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_files_with_one_stem_are_refused_before_anything_is_written(cli, tmp_path):
    files = write_voice(tmp_path / "x" / "a.wav"), write_voice(tmp_path / "y" / "A.flac")
    message = cli("pitch", *files, "--out", tmp_path / "out", ok=False).stderr
    assert all(str(file) in message for file in files)
    assert not (tmp_path / "out").exists()


def test_bad_files_are_named_and_do_not_stop_the_rest(cli, tmp_path):
    (tmp_path / "text.wav").write_text("not audio")
    files = tmp_path / "text.wav", tmp_path / "absent.wav", write_voice(tmp_path / "good.wav")
    message = cli("pitch", *files, "--out", tmp_path, ok=False).stderr
    assert all(words in message for words in ("text.wav", "absent.wav", "1 of 3"))
    assert [file.name for file in tmp_path.glob("*.tsv")] == ["good.tsv"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--tracker", "autocorr", "--talkers", 2], "one talker only"),
        (["--talkers", 2, "--set", "talkers=1"], "Give one"),
        (["--set", "floor=low"], "pitchnet.floor"),
        (["--channel", 2], "no channel 2"),
    ],
)
def test_wrong_options_are_explained(cli, tmp_path, flags, message):
    file = write_voice(tmp_path / "a.wav")
    assert message in cli("pitch", file, "--out", tmp_path, *flags, ok=False).stderr


@pytest.mark.parametrize(("jobs", "processes"), [(1, {1}), (2, {2, 3})])
def test_long_work_goes_to_workers_with_the_plugin_file(cli, tmp_path, jobs, processes):
    (tmp_path / "slow.py").write_text(SLOW_PLUGIN)
    files = [write_voice(tmp_path / f"{n}.wav", samples=n) for n in range(100, 108)]
    plugin = "--plugin", tmp_path / "slow.py", "--tracker", "slow", "--set", "seconds=0.2"
    cli("pitch", *files, "--out", tmp_path, "--jobs", jobs, *plugin)
    lengths, pids = np.array([np.loadtxt(f.with_suffix(".tsv"), skiprows=1)[:, 1] for f in files]).T
    assert lengths.tolist() == list(range(100, 108))
    assert len(set(pids)) in processes


def test_a_channel_and_a_time_range_keep_the_times_of_the_file(cli, tmp_path):
    left, right = (voice(np.repeat(notes, 8000), 8000) for notes in ([110, 130], [200, 260]))
    call = tmp_path / "call.wav"
    soundfile.write(call, np.c_[left, right], 8000)
    cli("pitch", f"{call}@1.25-1.75", "--channel", 2, "--out", tmp_path)
    times, f0 = np.loadtxt(tmp_path / "call.tsv", skiprows=1).T
    assert (times[0], times[-1]) == (1.25, 1.75)
    assert np.median(f0) == pytest.approx(260, rel=0.02)


def test_parts_of_one_file_get_their_own_names():
    names = ["a.wav:1", "a.wav:B@1:05-", "./a.wav:A", "b.wav:2@3-4"]
    items = name_outputs([parse_audio_name(name) for name in names])
    assert [item.stem for item in items] == ["a_ch1", "a_ch2_65-end", "b"]


def test_praat_reads_the_voiced_frames_of_each_talker(cli, tmp_path):
    parselmouth = pytest.importorskip("parselmouth")
    file = write_voice(tmp_path / "a.wav", hertz=np.repeat([150, 0], 4000))
    formats = "--format", "PitchTier", "--format", "tsv"
    cli("pitch", f"{file}@0.2-", "--out", tmp_path, "--talkers", 2, *formats)
    table, call = np.loadtxt(tmp_path / "a.tsv", skiprows=1), parselmouth.praat.call
    assert 20 < np.count_nonzero(table[:, 1]) < 40
    for talker in (1, 2):
        tier = parselmouth.read(str(tmp_path / f"a.talker{talker}.PitchTier"))
        numbers = range(1, call(tier, "Get number of points") + 1)
        points = [
            [call(tier, "Get time from index", n), call(tier, "Get value at index", n)]
            for n in numbers
        ]
        assert tier.class_name == "PitchTier"
        assert (call(tier, "Get start time"), call(tier, "Get end time")) == (0.2, 1)
        assert points == table[table[:, talker] > 0][:, [0, talker]].tolist()


@pytest.mark.parametrize("suffix", [".tsv", ".PitchTier", ".png"])
def test_a_file_that_is_not_ours_is_kept_and_nothing_else_is_written(tmp_path, suffix):
    file, notes = write_voice(tmp_path / "a.wav"), tmp_path / f"a{suffix}"
    notes.write_text("my notes")
    job = Job(make_tracker("pitchnet", {}), tmp_path, pitch_tier=True, plot=suffix == ".png")
    [problem] = job(name_outputs([parse_audio_name(file)]))
    assert str(notes) in problem
    assert notes.read_text() == "my notes"
    assert set(tmp_path.iterdir()) == {file, notes}


def test_the_same_result_may_be_written_again(tmp_path):
    items = name_outputs([parse_audio_name(write_voice(tmp_path / "a.wav"))])
    job = Job(make_tracker("pitchnet", {}), tmp_path, pitch_tier=True, plot=True)
    assert job(items) == job(items) == []


def test_another_result_replaces_a_table_only_by_force(cli, tmp_path):
    command = "pitch", write_voice(tmp_path / "a.wav"), "--out", tmp_path
    cli(*command)
    first = (tmp_path / "a.tsv").read_text()
    assert "--force" in cli(*command, "--set", "floor=200", ok=False).stderr
    assert (tmp_path / "a.tsv").read_text() == first
    cli(*command, "--set", "floor=200", "--force")
    assert not np.loadtxt(tmp_path / "a.tsv", skiprows=1)[:, 1].any()
