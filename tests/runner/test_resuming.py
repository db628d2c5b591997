import json
import shutil
from collections import Counter

import numpy as np
import pytest
import soundfile

from spkver.stages.launch import set_up
from spkver.system.exported import ExportedSystem


def tasks(result):
    """The tasks that a run did."""
    lines = (line for line in result.stderr.splitlines() if line.startswith("stage "))
    names = (line.split(": ", 1)[1] for line in lines)
    return [name for name in names if not name.startswith(("done in", "up to date", "reused"))]


def identity(exp):
    return ExportedSystem.load(exp).identity


def test_a_dry_run_changes_nothing(lab):
    assert "would run: not run" in lab.run("--dry-run").stdout
    assert not lab.exp.exists()


def test_only_what_a_change_touches_is_redone(resumed, reference, read_scores):
    lab = resumed
    assert "Nothing to do" in lab.run().stdout
    assert list(lab.status().values()) == ["done"] * 6 + ["not run"]

    redone = tasks(lab.run("--set", "pitch.model=gaussian"))
    assert "score gaussian" in redone
    assert "fuse cepstral" not in redone
    assert not (lab.root / "calls").read_text()
    assert not (lab.exp / "scores/eval/ltm.txt").exists()
    assert not tasks(lab.run())
    assert read_scores(lab.exp) == reference

    assert "option probe.scale" in lab.run("--set", "probe.scale=2", "--dry-run").stdout
    lab.plugin.write_text(lab.plugin.read_text() + "# edited\n")
    assert "plugin probe changed" in lab.status()["pitch"]
    assert "Run with --stage 1" in lab.run("--stage", "score", ok=False).stderr


def test_a_second_experiment_with_another_tracker_reuses_the_cepstral_work(resumed):
    resumed.run()
    result = resumed.run("--exp", resumed.root / "second", "--set", "probe.scale=2")
    assert "stage 3 (cepstral): reused from the store" in result.stderr
    assert {*(resumed.root / "calls").read_text().split()[::2]} == {"track"}


def test_a_scoring_option_only_scores_again_and_an_unused_one_changes_nothing(resumed):
    lab, before = resumed, identity(resumed.exp)
    lab.run()
    files = [(lab.exp / name).read_bytes() for name in ("config.yaml", "system.spkver")]
    result = lab.run("--set", "ivector.rank=3")
    assert "'ivector' is set, but is not part of this system" in result.stderr
    assert "Nothing to do" in result.stdout
    assert [(lab.exp / name).read_bytes() for name in ("config.yaml", "system.spkver")] == files
    redone = tasks(lab.run("--set", "colour.power=1"))
    assert redone == ["score colour", "fuse cepstral", "fuse fused", "export"]
    assert identity(lab.exp) == before


def test_a_new_subsystem_leaves_the_others_shards_alone(resumed, finished):
    resumed.run(
        "--set", "subsystems=pitch,colour,more", "--set", "more={plugin: colour, spread: 0}"
    )
    assert len(resumed.calls("train")) == 1
    assert len(resumed.calls("represent")) == len(finished.calls("represent"))


def test_a_stage_decodes_each_recording_once_for_all_its_subsystems(lab):
    """Every recording is the output of a command, which notes that it ran."""
    lab.own_corpus()
    log = lab.root / "decoded"
    for table in lab.corpus.rglob("wav.scp"):
        ids = table.read_text().split()[::2]
        lines = [f"{id} echo {id} >> {log}; cat {table.parent / id}.wav |\n" for id in ids]
        table.write_text("".join(lines))
    options = ["--allow-commands", "--set", "subsystems=colour,a,b", "--set", "colour.copies=true"]
    options += ["--set", "shard_seconds=600"]
    for spread, name in enumerate("ab", 2):
        options += ["--set", f"{name}={{plugin: colour, copies: true, spread: {spread}}}"]
    lab.run(*options, "--stop-stage", 2)
    log.write_text("")
    lab.run(*options, "--stop-stage", 3)
    counts = Counter(log.read_text().split())
    assert len(counts) == lab.utterances
    assert {count for id, count in counts.items() if not id.startswith("rain")} == {1}
    assert max(counts.values()) <= 2  # A few training recordings also serve as second talkers.


def test_damaged_outputs_and_replaced_audio_redo_only_their_shards(lab, reference, read_scores):
    lab.own_corpus()
    lab.run()
    shard = next((lab.exp / "tracks/train").glob("*.shard"))
    shard.chmod(0o644)
    shard.write_bytes(shard.read_bytes()[:100])
    (lab.exp / "scores/eval/fused.txt").unlink()
    assert "missing or damaged" in lab.status()["pitch"]
    assert tasks(lab.run()) == ["find speech and track pitch"]
    assert len(lab.calls()) == lab.utterances + 4
    assert read_scores(lab.exp) == reference

    before, tests = read_scores(lab.exp), lab.corpus / "eval/test"
    shutil.copyfile(tests / "test25-0.wav", tests / "test20-0.wav")
    assert "test20-0.wav changed" in lab.status()["data"]
    represented = len(lab.calls("represent"))
    lab.run()
    assert len(lab.calls("train")) == 1
    # A shard has four tests. One that seems to have two talkers is represented three times.
    assert 4 <= len(lab.calls("represent")) - represented <= 12
    assert len(lab.calls()) == lab.utterances + 8
    for (model, test), score in read_scores(lab.exp).items():
        assert score == pytest.approx(before[model, test.replace("test20-0", "test25-0")])
    assert read_scores(lab.exp / "history/1") == before


def test_a_score_depends_on_neither_labels_nor_conditions_nor_other_tests(
    lab, reference, read_scores
):
    lab.own_corpus()
    trials = [line.split()[:2] for line in (lab.corpus / "eval/trials").read_text().splitlines()]
    kept = [(model, test) for model, test in trials[::-1] if test.endswith("-1")]
    (lab.corpus / "eval/trials").write_text("".join(f"{m} {t}\n" for m, t in kept))
    tests = sorted({test for _, test in trials})
    (lab.corpus / "eval/test/utt2cond").write_text("".join(f"{t} overlapped\n" for t in tests))
    lab.run("--stop-stage", "report")
    scores = read_scores(lab.exp)
    assert list(scores) == kept
    assert scores == pytest.approx({trial: reference.expected[trial] for trial in kept}, abs=1e-5)


def test_without_dev_the_fusion_is_cross_validated_or_uncalibrated(lab, read_scores):
    lab.own_corpus()
    shutil.rmtree(lab.corpus / "eval")
    (lab.corpus / "dev").rename(lab.corpus / "eval")
    full = ["--stop-stage", 6, "--set", "fusion.hours=0.05"]
    assert "cross-validation" in lab.run(*full).stdout
    assert (lab.exp / "data/calibration/trials").read_text()
    assert [folder.name for folder in (lab.exp / "scores").iterdir()] == ["eval"]
    trials = lab.corpus / "eval/trials"
    trials.write_text(trials.read_text().replace(" nontarget", "").replace(" target", ""))
    assert "NOT CALIBRATED" in lab.run(*full).stdout
    assert np.isfinite(list(read_scores(lab.exp).values())).sum() == 200


def test_silent_and_tiny_recordings_abstain_in_the_default_system(lab, read_scores):
    lab.own_corpus()
    soundfile.write(lab.corpus / "eval/test/test20-0.wav", np.zeros(16000), 8000)
    soundfile.write(lab.corpus / "eval/test/test21-0.wav", np.full(20, 0.1), 44100)
    soundfile.write(lab.corpus / "train/rain0-0.wav", np.zeros(16000), 8000)
    soundfile.write(lab.corpus / "train/rain1-0.wav", np.zeros(9), 8000)
    for take in (0, 1):
        soundfile.write(lab.corpus / f"eval/enroll/roll22-{take}.wav", np.zeros(800), 8000)
    subsystems = "subsystems=pitch,supervector,talkers,ivector,gmm-ubm"
    lab.run(
        "--system", "default", "--set", subsystems, "--set", "fusion.hours=0", "--stop-stage", 6
    )
    metrics = json.loads((lab.exp / "report/metrics.json").read_text())
    assert len(metrics["eval"]["abstentions"]) == 6
    for name, abstained in metrics["eval"]["abstentions"].items():
        assert abstained == {"trials": 22, "models": ["s22"], "tests": ["test20-0", "test21-0"]}
        assert np.isfinite(list(read_scores(lab.exp, name).values())).all()
    assert read_scores(lab.exp)["s20", "test20-0"] == 0


def test_outside_scores_join_the_fusion(resumed, read_scores):
    lab, settings = resumed, []
    for split in ("dev", "eval"):
        text = (lab.corpus / split / "trials").read_text()
        lines = text.replace("nontarget", "0").replace("target", "1").splitlines()
        (lab.root / split).write_text("\n".join(reversed(lines)))
        settings += ["--set", f"fusion.external.oracle.{split}={lab.root / split}"]
    lab.run(*settings)
    assert all((s > 0) == (m[1:] == t[4:6]) for (m, t), s in read_scores(lab.exp).items())
    (lab.root / "eval").write_text("\n".join(lines[1:]))
    assert "missing" in lab.run(*settings, ok=False).stderr


def test_a_copied_recipe_runs_an_added_stage(lab, cli):
    cli("init", "kaldi", lab.root / "mine")
    (lab.root / "mine/recipe.yaml").write_text("stages: {data: prepare_data.py, count: count.py}")
    (lab.root / "mine/count.py").write_text(
        "from spkver import Task\n"
        "def plan(exp):\n"
        "    def count(out):\n"
        "        sizes = exp.executor.map(lambda u: u.seconds, exp.utterances('train'))\n"
        "        (out / 'seconds').write_text(str(round(sum(sizes))))\n"
        "    yield Task('count', count, reads=['data/train'], writes=['seconds'])\n"
    )
    cli("run", lab.root / "mine", "--corpus", lab.corpus, "--exp", lab.exp)
    assert (lab.exp / "seconds").read_text() == "80"
    script = lab.root / "mine/count.py"
    script.write_text(script.read_text().replace("u.seconds", "u.minutes"))
    assert "script count.py changed" in lab.status()["count"]
    assert "count.py:5" in cli("run", lab.root / "mine", "--exp", lab.exp, ok=False).stderr


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--set", "pitch.traker=autocorr"], "Did you mean 'tracker'?"),
        (["--set", "pich.tracker=autocorr"], "Did you mean 'pitch'?"),
        (["--set", "pitch.tracker=autocor"], "Did you mean 'autocorr'?"),
        (["--set", "harmonic.rank=3"], "Did you mean 'harmonics'?"),
        (["--set", "ivector.rnak=3"], "Did you mean 'rank'?"),
        (["--set", "colour.power=many"], "colour.power"),
        (["--set", "seed"], "KEY=VALUE"),
        (["--stage", "scor"], "Did you mean 'score'?"),
        (["--system", "papr"], "Did you mean 'paper'?"),
    ],
)
def test_a_mistake_is_named_before_any_work(lab, args, message):
    assert message in lab.run(*args, ok=False).stderr
    assert not lab.exp.exists()


def test_options_that_the_recipe_does_not_use_are_pointed_out(tmp_path, caplog):
    settings = {"supervector.rank": 3, "gct-published.preset": "published", "seed": 1}
    set_up("multipitch", tmp_path, tmp_path / "exp", "default", settings, [], False)
    assert caplog.messages == ["note: 'supervector' is set, but is not part of this system."]
