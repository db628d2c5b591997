import json
import math
import shutil

import numpy as np
import pytest
import soundfile

from spkver import SpkverError, Verifier, Voiceprint
from spkver.system.trained import TrainedSystem


@pytest.fixture
def test(small_corpus):
    return small_corpus / "eval/test/test20-0.wav"


@pytest.fixture
def gallery(voiceprints, tmp_path):
    for name, voiceprint in voiceprints.items():
        voiceprint.save(tmp_path / f"gallery/{name}.voice")
    (tmp_path / "gallery/notes.txt").write_text("not a voiceprint")
    return tmp_path / "gallery"


def ratios(ranking):
    return {match.name: match.llr for match in ranking.matches}


def test_the_command_ranks_by_verifys_ratios(exp, verifier, voiceprints, gallery, test, command):
    tests = [test, test.with_name("test23-1.wav")]
    search = ["search", *tests, "--gallery", gallery, "--exp", exp, "--top", 4]
    for file, entry in zip(tests, json.loads(command(*search, "--json")), strict=True):
        expected = {name: verifier.verify(each, file).llr for name, each in voiceprints.items()}
        best = sorted(expected, key=expected.get, reverse=True)[:4]
        assert entry["audio"] == str(file)
        assert [(m["name"], m["llr"]) for m in entry["matches"]] == [
            (name, pytest.approx(expected[name], abs=1e-5)) for name in best
        ]
    assert f"{test}: nobody" in command(*search, "--c-fa", 1e30)


def test_a_larger_gallery_needs_more_evidence(verifier, voiceprints, test):
    voiceprints = voiceprints | {"s20": verifier.enroll(test)}
    llr = verifier.verify(voiceprints["s20"], test).llr
    just_enough = {"p_target": 0.5, "c_fa": math.exp(llr - 1)}
    assert verifier.search(test, {"a": voiceprints["s20"]}, **just_enough).speaker == "a"
    ranking = verifier.search(test, voiceprints, **just_enough)
    assert ranking.threshold == pytest.approx(llr - 1 + math.log(6))
    assert (ranking.speaker, ranking.matches[0].name) == (None, "s20")
    assert "Nobody can be accepted" in verifier.search(test, voiceprints, c_fa=1e9).notes[0]


def test_recordings_are_enrolled_by_subfolder(
    verifier, voiceprints, small_corpus, test, tmp_path, caplog
):
    for file in (small_corpus / "eval/enroll").glob("roll2[01]-*.wav"):
        (tmp_path / f"s{file.name[4:6]}").mkdir(exist_ok=True)
        shutil.copy(file, tmp_path / f"s{file.name[4:6]}")
    voiceprints["s22"].save(tmp_path / "s22")
    soundfile.write(tmp_path / "silent.wav", np.zeros(24000), 8000)
    expected = {name: voiceprints[name] for name in ("s20", "s21", "s22")}
    found = ratios(verifier.search(test, tmp_path))
    assert found == pytest.approx(ratios(verifier.search(test, expected)))
    assert "'silent' is left out" in caplog.text


def test_a_gallery_is_read_again_only_when_it_changes(exp, voiceprints, gallery, test, monkeypatch):
    calls = []

    def counted(owner, name):
        function = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given: calls.append(name) or function(*given))

    counted(Voiceprint, "load")
    counted(TrainedSystem, "represent")
    verifier = Verifier(exp)
    first = ratios(verifier.search(test, gallery, top=9))
    assert ratios(verifier.search(test, str(gallery), top=9)) == first
    assert calls == ["load"] * 6 + ["represent"] * 2
    voiceprints["s20"].save(gallery / "s21.voice", force=True)
    assert ratios(verifier.search(test, gallery))["s21"] == pytest.approx(first["s20"])


def test_an_unusable_gallery_is_refused_by_name(verifier, voiceprints, gallery, test, tmp_path):
    Voiceprint("other", voiceprints["s20"].models).save(gallery / "stranger.voice")
    with pytest.raises(SpkverError, match="'stranger' was made with another system"):
        verifier.search(test, gallery)
    (gallery / "stranger.voice").write_bytes(b"")
    with pytest.raises(SpkverError, match=r"stranger\.voice: damaged"):
        verifier.search(test, gallery)
    (tmp_path / "empty").mkdir()
    with pytest.raises(SpkverError, match="no voiceprint and no recording"):
        verifier.search(test, tmp_path / "empty")
