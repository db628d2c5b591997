"""A whole experiment and a copied recipe of the first release go on working.

`experiment.tar.xz` holds both, with synthetic voices. That release made them with `spkver init
demo recipe` and `spkver run demo`, under the options in the experiment's `config.yaml`. It then
enrolled and verified `speech.flac`. Never remake them: they stand for what users have stored.
"""

import json
import shutil
import tarfile
from pathlib import Path

import pytest
import yaml

import spkver
from spkver.runner.recipe import BUILT_IN, Recipe
from spkver.runner.staleness import status

HERE = Path(__file__).parent


@pytest.fixture
def old(tmp_path):
    with tarfile.open(HERE / "experiment.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path / "experiment"


def ratio(exp):
    voiceprint = spkver.Voiceprint.load(HERE / "experiment.voice")
    return spkver.Verifier(exp).verify(voiceprint, HERE / "speech.flac").llr


def test_it_gives_the_stored_verdict(old):
    stored = json.loads((HERE / "experiment-verdict.json").read_text())
    assert ratio(old) == pytest.approx(stored["llr"], abs=0.05)


def test_status_and_compare_work(old):
    states = [str(state) for state in status(spkver.Experiment.open(old))]
    assert len(states) == 7
    assert all("made by an earlier spkver" in state for state in states)
    other = shutil.copytree(old, old.with_name("other"))
    fused = spkver.compare([old, other])["scores"]["fused"]["all"]
    assert fused[str(old)]["eer"] == pytest.approx(0.375)


def test_a_run_keeps_its_system_results_and_voiceprints(old, caplog):
    names = ["system.spkver", "config.yaml", "scores/eval/fused.txt", "report/index.html"]
    contents, before = [(old / name).read_bytes() for name in names], ratio(old)
    demo = yaml.safe_load((old / "config.yaml").read_text())["options"]["demo"]
    settings = {"demo": demo, "subsystems": "pitch", "pitch.model": "ltm", "fusion.hours": 0.02}
    spkver.run(old.with_name("recipe"), exp=old, settings=settings, jobs=1)
    assert [(old / "history/1" / name).read_bytes() for name in names] == contents
    assert "history/1" in caplog.text
    assert [file.name for file in (old / "history").iterdir()] == ["1"]
    assert not (old / "models/supervector").exists()
    assert ratio(old) == before

    moved = shutil.copytree(old, old.parent / "far/away", copy_function=shutil.copyfile)
    shutil.rmtree(old)
    assert {str(state) for state in status(spkver.Experiment.open(moved))} == {"done"}
    settings["pitch.tracker"] = "autocorr"  # It must now find its audio in the new place.
    spkver.run(old.with_name("recipe"), exp=moved, settings=settings, jobs=1, stop_stage=1)


def test_unedited_scripts_stand_for_todays_and_edited_ones_get_the_upgrade_step(old):
    recipe = old.with_name("recipe")
    assert all(stage.script.is_relative_to(BUILT_IN) for stage in Recipe(str(recipe)).stages)
    script = recipe / "score_trials.py"
    script.write_text(script.read_text().replace("in exp.splits()", "in ['eval']"))
    with pytest.raises(spkver.SpkverError, match=r"(?s)score_trials.py.*spkver init"):
        spkver.run(recipe, exp=old)
