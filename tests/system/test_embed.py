import numpy as np
import pytest
import soundfile

import spkver
from spkver import SpkverError
from spkver.data.vectors import read_vectors
from spkver.plugin.registry import Registry
from spkver.system import steps
from spkver.system.audio import open_recording


def test_imported_vectors_give_the_subsystems_cosines(exp, verifier, small_corpus, tmp_path):
    folder = small_corpus / "eval/test"
    vectors = spkver.embed(str(folder), str(exp), str(tmp_path / "v.ark"), jobs=1)
    np.testing.assert_equal(read_vectors(tmp_path / "v.scp"), vectors)
    assert len(vectors) == 12

    def heard(name):
        recording = open_recording(folder / f"{name}.wav")
        recording.name = name
        return verifier.system.listen(recording)

    own = verifier.system.subsystems["supervector"]
    imported = Registry().make("vectors", options={"files": [str(tmp_path / "v.scp")]})
    for name in ("test20-1", "test21-0"):
        first, second = heard("test20-0"), heard(name)
        model, test = steps.enrol(own, [first]), own.represent(second.speech)
        terms = model["likeness"] + test["likeness"]
        terms += own.options.discount / 100 * model["channel"] @ test["channel"]
        terms -= own.options.voice / 100 * model["voice"] @ test["voice"]
        again = imported.score([steps.enrol(imported, [first])], imported.represent(second.speech))
        assert again == pytest.approx(own.score([model], test) / 100 + terms, abs=1e-3)
    np.testing.assert_equal(
        dict(pytest.importorskip("kaldiio").load_scp(str(tmp_path / "v.scp"))), vectors
    )


def test_a_recording_without_speech_is_left_out(exp, record, command, tmp_path, caplog):
    record(tmp_path / "audio/ann/a.wav", 1)
    soundfile.write(tmp_path / "audio/silent.wav", np.zeros(16000), 8000)
    out = tmp_path / "v.npz"
    embed = ["embed", tmp_path / "audio", "--exp", exp, "--out", out, "--jobs", 1]
    assert "Wrote 1 vectors" in command(*embed, "--subsystem", "contour")
    assert list(np.load(out)) == ["ann/a.wav"]
    assert "'silent.wav'" in caplog.text
    assert sorted(file.name for file in tmp_path.iterdir()) == ["audio", "v.npz"]


def test_mistakes_are_refused_before_any_work(exp, small_corpus, tmp_path):
    data = small_corpus / "eval/test"
    (tmp_path / "wav.scp").write_text("mine")
    with pytest.raises(SpkverError, match=r"wav\.scp exists"):
        spkver.embed(data, exp, tmp_path / "wav.ark")
    with pytest.raises(SpkverError, match=r"\.npz or \.ark"):
        spkver.embed(data, exp, tmp_path / "v.txt")
    with pytest.raises(SpkverError, match="no vectors named 'ltm'"):
        spkver.embed(data, exp, tmp_path / "v.npz", subsystem="ltm")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]
