"""Each test stands for a way in which a run could lose a user's work."""

import itertools
import json
import os
import shutil
from pathlib import Path

import pytest
import yaml

from spkver import SpkverError


def kept_systems(exp):
    return [file.read_text() for file in sorted(exp.glob("history/*/system.spkver"))]


def test_a_rerun_without_a_setting_keeps_the_earlier_results_and_says_so(toy, caplog):
    toy.run(size=2)
    config = (toy.exp / "config.yaml").read_text()
    toy.run()
    kept = toy.exp / "history" / "1"
    for name in ("system.spkver", "scores/all.txt", "report/page.txt"):
        assert (kept / name).read_text() == "lala 0"
        assert (toy.exp / name).read_text() == "la 0"
    assert (kept / "config.yaml").read_text() == config
    assert "toy.size was 2 and is now 1" in caplog.text
    assert str(kept) in caplog.text


def test_another_corpus_or_a_changed_file_keeps_the_earlier_system(toy, caplog):
    toy.run()
    toy.corpus.write_text("lo!")
    toy.run()
    assert f"{toy.corpus} changed" in caplog.text
    toy.corpus = toy.root / "other.txt"
    toy.corpus.write_text("li")
    toy.run()
    assert f"is now {toy.corpus}" in caplog.text
    assert kept_systems(toy.exp) == ["la 0", "lo! 0"]


def test_changed_code_keeps_the_earlier_system(toy, caplog):
    toy.run()
    script = toy.recipe / "learn.py"
    script.write_text(script.read_text().replace("() * toy.size", "().upper() * toy.size"))
    toy.run()
    assert "script learn.py changed" in caplog.text
    assert kept_systems(toy.exp) == ["la 0"]


def test_results_are_kept_once_and_only_if_they_change(toy):
    toy.run()
    os.utime(toy.corpus, (1, 1))
    toy.run()
    assert toy.trainings() == 2
    assert not (toy.exp / "history").exists()
    for size in (2, 1, 2, 1):
        toy.run(size=size)
    assert kept_systems(toy.exp) == ["la 0", "lala 0"]


def test_a_system_is_kept_with_its_own_configuration_after_a_run_that_stopped_early(toy):
    toy.run(size=2)
    toy.run(size=3, stop_stage=0)
    toy.run(size=4)
    config = yaml.safe_load((toy.exp / "history/1/config.yaml").read_text())
    assert config["options"]["toy"]["size"] == 2


@pytest.mark.parametrize("where", ["scores/all.txt", "system.spkver", "report/page.txt"])
def test_a_failed_run_leaves_the_configuration_and_loses_no_system(toy, where):
    toy.run()
    config = (toy.exp / "config.yaml").read_bytes()
    with pytest.raises(SpkverError, match="asked to fail"):
        toy.run(size=2, fail=where)
    assert (toy.exp / "config.yaml").read_bytes() == config
    toy.run(size=3)
    assert (toy.exp / "history/1/scores/all.txt").read_text() == "la 0"
    assert kept_systems(toy.exp) == ["la 0", "lala 0"][: 1 + where.startswith("report")]


def test_a_first_run_that_fails_can_be_asked_for_its_status(toy):
    with pytest.raises(SpkverError, match="asked to fail"):
        toy.run(fail="scores/all.txt")
    assert toy.status(toy.exp) == ["done", "not run"]


def test_the_users_own_files_survive(toy, caplog):
    toy.run(stop_stage=0)
    mine = ["data/notes.txt", "data/lists/mine", "report/talk.tex", "scores/theirs.txt"]
    for name in [*mine, "report/page.txt", "data/words"]:
        (toy.exp / name).parent.mkdir(exist_ok=True)
        (toy.exp / name).write_text("mine")
    toy.run(size=2)
    toy.run(size=3)
    assert [(toy.exp / name).read_text() for name in mine] == ["mine"] * 4
    for name in ("report/page.txt", "data/words"):
        assert (toy.exp / "history/yours/1" / name).read_text() == "mine"
    assert "history/yours/1/data/words" in caplog.text


def test_a_folder_of_the_users_is_never_taken_over(toy):
    (toy.exp / "data").mkdir(parents=True)
    with pytest.raises(SpkverError, match="would replace its 'data'"):
        toy.run()


def test_a_crash_at_any_change_to_the_files_loses_nothing(toy, monkeypatch):
    toy.run()
    shutil.copytree(toy.root / "exp", toy.root / "start")

    class Crash(BaseException):
        pass

    def crashing(original, changes, last):
        def change(*arguments, **options):
            if next(changes) >= last:
                raise Crash
            return original(*arguments, **options)

        return change

    for last in itertools.count(0, 2):
        shutil.rmtree(toy.root / "exp")
        shutil.copytree(toy.root / "start", toy.root / "exp")
        with monkeypatch.context() as patch:
            changes = itertools.count()
            for name in ("replace", "rename", "unlink"):
                patch.setattr(Path, name, crashing(getattr(Path, name), changes, last))
            try:
                toy.run(size=2)
                break
            except Crash:
                pass
        toy.run(size=2)
        assert toy.status(toy.exp) == ["done", "done"]
        assert (toy.exp / "report/page.txt").read_text() == "lala 0"
        assert (toy.exp / "history/1/scores/all.txt").read_text() == "la 0"
        assert kept_systems(toy.exp) == ["la 0"]
    assert last > 30


def test_a_voiceprint_outlives_a_rerun_that_trains_another_system(resumed):
    lab, voice = resumed, resumed.root / "speaker.voice"
    audio = lab.corpus / "eval/enroll/roll20-0.wav"
    common = ["--exp", lab.exp, "--plugin", lab.plugin]
    lab.cli("enroll", audio, "--out", voice, *common, env=lab.env)

    def ratio():
        return json.loads(lab.cli("verify", voice, audio, "--json", *common, env=lab.env).stdout)

    before = ratio()["llr"]
    message = lab.run("--set", "colour.spread=0.5").stderr
    assert "colour.spread was 1.0 and is now 0.5" in message
    assert ratio()["llr"] == before
