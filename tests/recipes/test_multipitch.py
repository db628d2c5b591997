import json
import shutil

import numpy as np
import pytest
import soundfile
from spkver_recipes.multipitch.mix_clips import Mixtures, choose_pairs
from spkver_recipes.multipitch.references import read_reference

from spkver import SpkverError

TRACKERS = "multipitch.trackers=gct-tvgmm,gct-kalman"


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """Synthetic voices: four speakers with two clips each."""
    folder, times = tmp_path_factory.mktemp("voices"), np.arange(8000) / 8000
    for speaker, pitch in enumerate([100, 122, 180, 230]):
        for clip in range(2):
            f0 = pitch * (1 + 0.03 * np.sin(5 * times + speaker + 2 * clip))
            phase = 2 * np.pi * np.cumsum(f0) / 8000
            file = folder / f"m_{speaker}_{clip}.wav"
            soundfile.write(file, sum(0.2 / k * np.sin(k * phase) for k in range(1, 15)), 8000)
            np.savetxt(file.with_suffix(".f0"), np.column_stack([times, f0])[::40])
    return folder


def run(cli, corpus, exp, *more, ok=True):
    options = "--jobs", 1, "--set", "mixtures.count=2", "--set", TRACKERS
    return cli("run", "multipitch", "--corpus", corpus, "--exp", exp, *options, *more, ok=ok)


def test_the_recipe_reports_and_redoes_only_what_changed(cli, corpus, tmp_path):
    assert "Overlaps found, separated pitch" in run(cli, corpus, tmp_path).stdout
    results = json.loads((tmp_path / "report/metrics.json").read_text())
    for mode in ("given", "found"):
        for kind in ("close", "separated"):
            assert results[mode][kind]["gct-tvgmm"]["gpe"] < 10
            assert results[mode][kind]["gct-kalman"]["overlap_frames"] == 200
    assert (tmp_path / "report/close.png").stat().st_size > 10_000
    assert "Nothing to do" in run(cli, corpus, tmp_path).stdout
    log = run(cli, corpus, tmp_path, "--set", "gct-kalman.centroid_sd=9", "--stop-stage", 3).stderr
    assert "(track): gct-kalman" in log
    assert "gct-tvgmm" not in log
    trained = json.loads((tmp_path / "models/gct-kalman.json").read_text())
    assert trained.keys() == {"persistence", "process_sd"}


def test_praat_gives_the_missing_references(cli, corpus, tmp_path):
    pytest.importorskip("parselmouth")
    for speaker in "03":
        (tmp_path / "in" / speaker).mkdir(parents=True)
        shutil.copy(corpus / f"m_{speaker}_0.wav", tmp_path / "in" / speaker)
    run(cli, tmp_path / "in", tmp_path / "exp", "--stop-stage", 0)
    clips = json.loads((tmp_path / "exp/clips/index.json").read_text())
    assert [clip["speaker"] for clip in clips] == ["0", "3"]
    assert [clip["pitch"] for clip in clips] == pytest.approx([100, 230], rel=0.03)


def test_all_bad_files_are_named_at_once(cli, corpus, tmp_path):
    shutil.copytree(corpus, tmp_path / "in")
    (tmp_path / "in/m_0_0.wav").write_text("not audio")
    (tmp_path / "in/m_1_0.f0").write_text("0 100\n0.01 100 200\n")
    message = run(cli, tmp_path / "in", tmp_path / "exp", ok=False).stderr
    assert "m_0_0.wav" in message
    assert "m_1_0.f0:2" in message


def test_a_one_talker_tracker_is_refused_before_any_work(cli, corpus, tmp_path):
    result = run(cli, corpus, tmp_path / "exp", "--set", "multipitch.trackers=autocorr", ok=False)
    assert "no option 'talkers'" in result.stderr
    assert not (tmp_path / "exp/clips").exists()


@pytest.mark.parametrize("count", [4, 20])
def test_training_mixtures_are_never_scored(count):
    speakers, rng = np.repeat(np.arange(count), 3), np.random.default_rng(0)
    pitches = rng.uniform(80, 250, len(speakers))
    pairs = choose_pairs(speakers, pitches, Mixtures(), rng)
    everything, scored = np.vstack([*pairs.values()]), [*pairs["close"], *pairs["separated"]]
    assert len(pairs["train"])
    assert len({frozenset(pair) for pair in everything}) == len(everything)
    assert np.ptp(speakers[everything], axis=1).all()
    assert (np.ptp(np.log2(pitches[pairs["close"]]), axis=1) <= 5 / 12).all()
    assert count < 10 or not np.isin(speakers[pairs["train"]], speakers[np.array(scored)]).any()


@pytest.mark.parametrize(
    "text",
    [
        "0 0\n0.01 110\n0.02 nan\n",
        "\ufeffClip 1\r\nTime,F0\r\n0,0\r\n,\r\n0.01,110\r\n\r\n0.02,NaN",
        '# seconds; Hz\n"0";"0"\n"0.01";"110"\n"0.02";"nan"\n',
    ],
)
def test_references_are_read_as_people_save_them(tmp_path, text):
    (tmp_path / "a.f0").write_bytes(text.encode())
    found = read_reference(tmp_path / "a.f0", np.arange(4) / 100)
    np.testing.assert_array_equal(found, [0, 110, np.nan, np.nan])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0;0\n0,01;110,5\n", ":2: expected two numbers"),
        ("0 100\n0 100\n", ":2: the times must increase"),
        ("0 100\n0.01 -1\n", ":2: -1 is not"),
        ("0 100\n10 100\n", "10 s apart"),
        ("0 100", "fewer than two frames"),
    ],
)
def test_a_wrong_reference_is_explained(tmp_path, text, message):
    (tmp_path / "a.f0").write_text(text)
    with pytest.raises(SpkverError, match=message):
        read_reference(tmp_path / "a.f0", np.arange(4) / 100)
