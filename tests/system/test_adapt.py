import re
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile
import yaml

import spkver
from spkver import SpkverError, Verifier
from spkver.cepstral.adaptation import common_directions
from spkver.data.recordings import read_recordings
from spkver.scoring.normalise import unit
from spkver.stages.adaptation_data import plan_adaptation
from spkver.stages.adapting import describe_item, sample_of
from spkver.synthesis.voices import RATE, Voice, speak
from spkver.system.adapting import adapt_system
from spkver.system.trained import TrainedSystem

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def calls(tmp_path_factory):
    """Folders of twelve synthetic speakers, whose recordings all share a flutter and an echo."""
    folder, rng = tmp_path_factory.mktemp("calls"), np.random.default_rng(0)
    for speaker in range(12):
        (folder / f"s{speaker}").mkdir()
        voice = Voice.draw("mf"[speaker % 2], np.random.default_rng(100 + speaker))
        for take in range(3):
            audio = speak(voice, 4, rng)
            audio *= 1 + 0.6 * np.sin(2 * np.pi * 19 * np.arange(len(audio)) / RATE)
            audio += 0.8 * np.roll(audio, RATE // 25)
            soundfile.write(folder / f"s{speaker}/{take}.wav", audio / np.abs(audio).max(), RATE)
    return folder


def listen_to(system, plan):
    return sample_of(system, plan, [describe_item(system, item) for item in plan.items])


@pytest.fixture(scope="module")
def sample(verifier, calls):
    return listen_to(verifier.system, plan_adaptation(calls, unlabelled=False))


def with_calibration(system, **correction):
    fusion = replace(system.fusion, calibration=system.fusion.calibration.corrected(**correction))
    return TrainedSystem(replace(system.exported, fusion=fusion))


def test_unlabelled_audio_makes_impostors_less_alike(verifier, sample):
    system = verifier.system
    adapted, report = adapt_system(system, replace(sample, speakers=None, target=None))
    assert report.changed
    assert adapted.identity == system.identity
    before, after = (
        sample.evidence(each).scores["supervector"] for each in (system, TrainedSystem(adapted))
    )
    assert after[~sample.target].mean() < before[~sample.target].mean() - 1
    assert after[sample.target].mean() > after[~sample.target].mean() + 1


def test_adapted_scores_are_those_of_explicitly_projected_vectors(verifier, sample):
    plain = verifier.system.subsystems["supervector"].supervectors
    plain.options = plain.options.model_copy(update={"discount": 0})
    tests = [test.tests["supervector"] for test in sample.tests]
    models = [sample.voiceprints[place].models["supervector"] for place in range(len(tests))]
    vectors = np.array([*map(plain.vector, tests)])
    directions, shares = common_directions(vectors)
    projected = unit(vectors - vectors @ directions.T * shares @ directions)
    change = plain.adapted(plain.adapt(tests)).score(models, tests[0]) - plain.score(
        models, tests[0]
    )
    assert shares[0] > 0.2
    expected = 100 * (projected @ projected[0] - vectors @ vectors[0])
    np.testing.assert_allclose(change, expected, atol=0.1)


def test_labels_repair_a_wrong_calibration(verifier, sample):
    system = with_calibration(verifier.system, scale=1, shift=6)
    adapted, report = adapt_system(system, sample)
    assert report.figures["after"].cllr < 0.75 * report.figures["before"].cllr
    new = TrainedSystem(adapted)
    measured = spkver.evaluate(new.fusion.llr(sample.evidence(new)), sample.target)
    assert measured.cllr < 0.75 * report.figures["before"].cllr


def test_a_change_that_is_no_better_is_not_made(verifier, sample, monkeypatch):
    monkeypatch.setattr("spkver.system.sample.adapt_subsystem", lambda *_: {})
    monkeypatch.setattr("spkver.system.adapting.recalibrate", lambda c, *_: c.corrected(1, 30))
    adapted, report = adapt_system(verifier.system, sample)
    assert adapted is verifier.system.exported
    assert "unchanged" in str(report)


def test_labels_that_name_no_speakers_are_refused(verifier, sample):
    takes = np.random.default_rng(0).permutation(sample.speakers)
    mixed = replace(sample, speakers=takes, target=np.equal(*takes[sample.pairs].T))
    with pytest.raises(SpkverError, match="Check that the labels"):
        adapt_system(verifier.system, mixed)


@pytest.mark.parametrize(
    ("takes", "unlabelled", "message"),
    [(12, True, "one or two speakers"), (12, False, "only 1"), (3, True, "only 3 of the")],
)
def test_one_speaker_is_refused(verifier, record, tmp_path, takes, unlabelled, message):
    for take in range(takes):
        record(tmp_path / f"ann/{take}.wav", 21, seconds=4)
    sample = listen_to(verifier.system, plan_adaptation(tmp_path, unlabelled))
    with pytest.raises(SpkverError, match=message):
        adapt_system(verifier.system, sample)


def test_a_splits_own_trials_are_used_unless_it_is_unlabelled(small_corpus):
    plan = plan_adaptation(small_corpus / "dev", unlabelled=False)
    found = {
        (plan.items[model].cuts[0].speaker, plan.items[test].cuts[0].name, target)
        for (model, test), target in zip(plan.pairs, plan.target, strict=True)
    }
    rows = map(str.split, (small_corpus / "dev/trials").read_text().splitlines())
    assert found == {(model, test, label == "target") for model, test, label in rows}
    np.testing.assert_equal(np.equal(*plan.speakers[plan.pairs].T), plan.target)
    blind = plan_adaptation(small_corpus / "dev", unlabelled=True)
    assert (len(blind.items), blind.target, blind.speakers) == (40, None, None)


def test_a_recipe_adapts_to_its_corpus_unlabelled_audio(
    exp, small_corpus, calls, read_scores, tmp_path
):
    corpus, adapted = tmp_path / "corpus", exp.with_name("adapted")  # It shares the training.
    corpus.mkdir()
    for part in ("train", "dev", "eval"):
        (corpus / part).symlink_to(small_corpus / part)
    (corpus / "unlabelled").symlink_to(calls)
    options = yaml.safe_load((exp / "config.yaml").read_text())["options"]
    settings = {key: options[key] for key in ("supervector", "fusion")}
    settings["subsystems"] = "supervector"
    spkver.run("kaldi", corpus=corpus, exp=adapted, settings=settings, stop_stage="fuse", jobs=1)
    assert Verifier(adapted).system.exported.adaptations["supervector"]
    before, after = (read_scores(each, "supervector") for each in (exp, adapted))
    assert after != pytest.approx(before, abs=0.1)
    ratios = spkver.score(corpus / "eval", adapted, tmp_path / "scores", jobs=1)
    assert ratios == pytest.approx(list(read_scores(adapted).values()), abs=1e-3)


def test_only_force_replaces_other_content(exp, calls, tmp_path):
    for other in (exp / "system.spkver", calls / "s0/0.wav"):
        out = shutil.copy(other, tmp_path / "out")
        with pytest.raises(SpkverError, match="--force"):
            spkver.adapt(calls, exp, out, unlabelled=True, jobs=1)
        assert out.read_bytes() == other.read_bytes()


def test_the_manuals_examples_run(exp, calls, voiceprints, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("spkver.runner.run.available_cores", lambda: 1)
    Verifier(exp).export("exp/general/system.spkver")
    shutil.copytree(calls, "calls")
    shutil.copy(calls / "s0/0.wav", "call.wav")
    voiceprints["s20"].save("alice.voice")
    shutil.copy(calls / "s0/1.wav", "alice.wav")
    page = (ROOT / "docs/adapting.md").read_text(encoding="utf-8")
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", page, re.DOTALL):
        if language == "python":
            exec(code, {})
        for line in code.splitlines() if language == "sh" else []:
            command(*shlex.split(line, comments=True)[1:])
    systems = exp, "adapted.spkver"
    before, after = (Verifier(each).verify("alice.voice", "call.wav") for each in systems)
    assert after.scores["supervector"] != before.scores["supervector"]
    assert len(np.load("calls.npz")) == len(read_recordings(calls))
