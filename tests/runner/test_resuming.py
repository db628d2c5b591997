import json
import shutil

import numpy as np
import pytest
import soundfile


def tasks(result):
    """The tasks that a run did."""
    lines = (line.split(": ", 1)[-1] for line in result.stderr.splitlines())
    return [line for line in lines if not line.startswith(("done in", "up to date"))]


def test_only_what_a_change_touches_is_redone(lab, reference, read_scores):
    assert "would run: not run" in lab.run("--dry-run").stdout
    assert not lab.exp.exists()
    lab.run()
    assert read_scores(lab.exp) == reference
    assert "Nothing to do" in lab.run().stdout
    assert list(lab.status().values()) == ["done"] * 6 + ["not run"]

    redone = tasks(lab.run("--set", "pitch.model=gaussian"))
    assert "score gaussian eval" in redone
    assert not [task for task in redone if "track" in task or "gmm" in task or "cepstral" in task]
    assert not (lab.exp / "scores/eval/ltm.txt").exists()

    lab.plugin.write_text(lab.plugin.read_text() + "# edited\n")
    status = lab.status()
    assert "plugin probe changed" in status["pitch"]
    assert status["cepstral"] == "done"
    assert "stale" in status["score"]
    assert "option probe.scale" in lab.run("--set", "probe.scale=2", "--dry-run").stdout
    assert "Run with --stage 1" in lab.run("--stage", "score", ok=False).stderr
    redone = tasks(lab.run())
    assert "track train" in redone
    assert not [task for task in redone if "gmm" in task or "cepstral" in task]
    assert read_scores(lab.exp) == reference

    shutil.copytree(lab.exp, lab.root / "copy", copy_function=shutil.copyfile)
    assert "Nothing to do" in lab.run("--exp", lab.root / "copy").stdout


def test_damaged_outputs_and_replaced_audio_redo_only_their_shards(lab, reference, read_scores):
    lab.run()
    shard = next((lab.exp / "tracks/train").glob("*.shard"))
    shard.write_bytes(shard.read_bytes()[:100])
    (lab.exp / "scores/eval/fused.txt").unlink()
    assert "missing or damaged" in lab.status()["pitch"]
    assert tasks(lab.run()) == ["track train", "fuse fused"]
    assert len(lab.calls()) == lab.utterances + 4
    assert read_scores(lab.exp) == reference

    before, tests = read_scores(lab.exp), lab.corpus / "eval/test"
    shutil.copyfile(tests / "test25-0.wav", tests / "test20-0.wav")
    assert "test20-0.wav changed" in lab.status()["data"]
    assert not [task for task in tasks(lab.run()) if "train" in task or "dev" in task]
    assert len(lab.calls()) == lab.utterances + 8
    for (model, test), score in read_scores(lab.exp).items():
        assert score == before[model, test.replace("test20-0", "test25-0")]


def test_a_score_depends_on_neither_labels_nor_conditions_nor_other_tests(
    lab, reference, read_scores
):
    trials = [line.split()[:2] for line in (lab.corpus / "eval/trials").read_text().splitlines()]
    kept = [(model, test) for model, test in trials[::-1] if test.endswith("-1")]
    (lab.corpus / "eval/trials").write_text("".join(f"{m} {t}\n" for m, t in kept))
    tests = sorted({test for _, test in trials})
    (lab.corpus / "eval/test/utt2cond").write_text("".join(f"{t} overlapped\n" for t in tests))
    lab.run("--stop-stage", "report")
    scores = read_scores(lab.exp)
    assert list(scores) == kept
    assert scores == pytest.approx({trial: reference.expected[trial] for trial in kept}, abs=1e-6)


def test_without_dev_the_fusion_is_cross_validated_or_uncalibrated(lab, read_scores):
    shutil.rmtree(lab.corpus / "eval")
    (lab.corpus / "dev").rename(lab.corpus / "eval")
    assert "cross-validation" in lab.run("--stop-stage", 6).stdout
    trials = lab.corpus / "eval/trials"
    trials.write_text(trials.read_text().replace(" nontarget", "").replace(" target", ""))
    assert "NOT CALIBRATED" in lab.run("--stop-stage", 6).stdout
    assert np.isfinite(list(read_scores(lab.exp).values())).sum() == 200


def test_silent_and_tiny_recordings_abstain_in_the_default_system(lab, read_scores):
    soundfile.write(lab.corpus / "eval/test/test20-0.wav", np.zeros(16000), 8000)
    soundfile.write(lab.corpus / "eval/test/test21-0.wav", np.full(20, 0.1), 44100)
    soundfile.write(lab.corpus / "train/rain0-0.wav", np.zeros(16000), 8000)
    soundfile.write(lab.corpus / "train/rain1-0.wav", np.zeros(9), 8000)
    for take in (0, 1):
        soundfile.write(lab.corpus / f"eval/enroll/roll22-{take}.wav", np.zeros(800), 8000)
    subsystems = "subsystems=pitch,supervector,talkers,ivector,gmm-ubm"
    lab.run("--system", "default", "--set", subsystems, "--stop-stage", 6)
    metrics = json.loads((lab.exp / "report/metrics.json").read_text())
    assert len(metrics["eval"]["abstentions"]) == 6
    for name, abstained in metrics["eval"]["abstentions"].items():
        assert abstained == {"trials": 22, "models": ["s22"], "tests": ["test20-0", "test21-0"]}
        assert np.isfinite(list(read_scores(lab.exp, name).values())).all()
    assert read_scores(lab.exp)["s20", "test20-0"] == 0


def test_outside_scores_join_the_fusion(lab, read_scores):
    settings = []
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
        (["--set", "gmm-ubm.components=many"], "gmm-ubm.components"),
        (["--set", "seed"], "KEY=VALUE"),
        (["--stage", "scor"], "Did you mean 'score'?"),
        (["--system", "papr"], "Did you mean 'paper'?"),
    ],
)
def test_a_mistake_is_named_before_any_work(lab, args, message):
    assert message in lab.run(*args, ok=False).stderr
    assert not lab.exp.exists()


def test_a_folder_of_the_users_is_never_overwritten(lab):
    (lab.exp / "data").mkdir(parents=True)
    assert "would replace its 'data'" in lab.run(ok=False).stderr


def test_an_option_of_a_plugin_that_does_not_run_is_pointed_out(lab):
    assert "'ivector' is set, but" in lab.run("--set", "ivector.rank=3", "--dry-run").stderr
    assert not lab.run("--set", "gmm-ubm.top=3", "--dry-run").stderr
