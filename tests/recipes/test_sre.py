import math
from itertools import product

import pytest

from spkver.data.datadir import load_utterances
from spkver.evaluation.costs import DEFAULT_COST
from spkver.stages.report.files import evaluate_files

PAIRS = list(product(range(6), repeat=2))


def write(file, lines):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("".join(f"{line}\n" for line in lines))


def label(model, test):
    return "target" if model == test else "nontarget"


@pytest.fixture
def sre08(record, tmp_path):
    """Speaker n is on side B of the first enrolment call, and on side A of the others."""
    root = tmp_path / "sre08"
    for n in range(6):
        record(root / f"train/data/e{n}.sph", 20 + n, n)
        record(root / f"train/data/f{n}.sph", n, 20 + n)
        record(root / f"test/data/t{n}.sph", n, 30 + n)
        record(tmp_path / f"background/{n}.sph", 40 + n, 50 + n)
    for sex, own in (("male", (0, 2, 4)), ("female", (1, 3, 5))):
        write(root / f"train/{sex}/3conv.trn", [f"{n}00 e{n}.sph:B,f{n}.sph:A" for n in own])
    write(root / "trials/3conv-short3.ndx", [f"{m}00 {'mf'[m % 2]} t{t}.sph:A" for m, t in PAIRS])
    key = [f"{m}00,t{t},a,{label(m, t)},Y,N,N,N,N,N,N,N" for m, t in reversed(PAIRS)]
    header = "model_id,segment_id,channel,trial_type," + ",".join(f"c{n}" for n in range(8))
    write(root / "keys/NIST_SRE08_3conv-short3.trial.key", [header, *key])
    return root


def test_the_ndx_generation_with_sides_and_several_segments(sre08, run_recipe, table, tmp_path):
    run_recipe("sre", "--corpus", sre08, settings=[f"sre.train={tmp_path / 'background'}"])
    enrolled = load_utterances(tmp_path / "exp/data/eval/enroll")
    first = [(u.source.path.name, u.source.channel, u.sex) for u in enrolled if u.speaker == "100"]
    assert first == [("e1.sph", 2, "f"), ("f1.sph", 1, "f")]
    assert table("data/eval/trials") == [[f"{m}00", f"t{t}:a", label(m, t)] for m, t in PAIRS]
    assert len(table("data/train/utt2spk")) == 12
    rows = zip(table("submission/eval.txt"), table("scores/eval/fused.txt"), PAIRS, strict=True)
    for (*fields, decision, score), (*_, fused), (m, t) in rows:
        assert fields == ["3conv", "n", "short3", "mf"[m % 2], f"{m}00", f"t{t}", "a"]
        assert score == fused
        assert (decision == "t") == (float(score) >= math.log(9.9))


def test_the_sre10_layout_is_read(sre08, run_recipe, table, tmp_path):
    write(sre08 / "core.trn", [f"{n}00 {'mf'[n % 2]} data/f{n}.sph:A" for n in range(6)])
    write(sre08 / "core-core.ndx", [f"{m}00 m data/t{t}.sph:B" for m, t in PAIRS])
    write(sre08 / "core.csv", [f"{m}00,t{t},b,{label(m, t)}" + ",Y" * 10 for m, t in PAIRS])
    message = run_recipe("sre", "--corpus", sre08, ok=False).stderr
    assert "several enroll lists" in message
    lists = "sre={enroll: core.trn, trials: core-*.ndx, key: core.csv, train: ../background}"
    run_recipe("sre", "--stop-stage", 0, settings=[lists])
    assert table("data/eval/trials")[1] == ["000", "t1:b", "nontarget"]
    assert {u.source.channel for u in load_utterances(tmp_path / "exp/data/eval/test")} == {2}


def test_an_empty_enrolment_list_is_refused(sre08, run_recipe):
    (sre08 / "empty.trn").touch()
    run = run_recipe("sre", "--corpus", sre08, settings=["sre.enroll=empty.trn"], ok=False)
    assert "empty.trn: the file is empty" in run.stderr


def test_missing_audio_labels_and_training_data_are_named_together(sre08, run_recipe):
    (sre08 / "train/data/f3.sph").unlink()
    with (sre08 / "trials/3conv-short3.ndx").open("a") as file:
        file.write("000 m t0.sph:B\n")
    message = run_recipe("sre", "--corpus", sre08, ok=False).stderr
    assert "female/3conv.trn:2: there is no audio for 'f3.sph:A'" in message
    assert "3conv-short3.ndx:37: " in message
    assert "sre.train=DIR" in message


def test_the_tsv_generation_is_submitted_without_a_key(record, run_recipe, tmp_path):
    """Here dev has sides, like SRE18, and eval has none, like SRE21."""
    root = tmp_path / "sre"
    for split, first, side in (("dev", 0, "\ta"), ("eval", 10, "")):
        for n in range(6):
            record(root / f"{split}/data/enrollment/{split}e{n}.sph", first + n)
            record(root / f"{split}/data/test/{split}t{n}.flac", first + n)
            record(root / f"dev/data/unlabeled/u{n}.sph", 20 + n)
        docs, header = root / split / "docs", "modelid\tsegmentid" + "\tside" * bool(side)
        models = [f"m{n}\t{split}e{n}.sph{side}" for n in range(6)]
        write(docs / f"sre_{split}_enrollment.tsv", [header, *models])
        trials = [f"m{m}\t{split}t{t}.flac{side}" for m, t in PAIRS]
        write(docs / f"sre_{split}_trials.tsv", [header, *trials])
        key = [f"{trial}\t{label(*pair)}" for trial, pair in zip(trials, PAIRS, strict=True)]
        place = docs if split == "dev" else tmp_path
        write(place / f"sre_{split}_trial_key.tsv", [f"{header}\ttargettype", *key])
    run_recipe("sre", "--corpus", root)
    for split in ("dev", "eval"):
        lines = (tmp_path / f"exp/submission/{split}.tsv").read_text().splitlines()
        listed = (root / split / f"docs/sre_{split}_trials.tsv").read_text().splitlines()
        assert lines[0].endswith("\tLLR")
        assert [line.rpartition("\t")[0] for line in lines] == listed
    key = tmp_path / "sre_eval_trial_key.tsv"
    result = evaluate_files(tmp_path / "exp/submission/eval.tsv", key, DEFAULT_COST)
    assert result["targets"] == 6
    assert result["eer"] < 0.3
    assert len(load_utterances(tmp_path / "exp/data/unlabelled")) == 6


@pytest.mark.parametrize("named", [[], ["sre.enroll=sre24*model_key.tsv"]])
def test_the_sre24_layout_with_other_tracks_and_marks(record, run_recipe, table, tmp_path, named):
    root, header = tmp_path / "sre24", "modelid\tsegmentid"
    for n in range(2):
        for name in (f"data/enrollment/e{n}.sph", f"data/test/t{n}.flac"):
            record(root / name, n)
    record(root / "background/other.sph", 9)
    write(root / "docs/sre24_enrollment_dev_model_key.tsv", [header, "m0\te0.sph", "m1\te1.sph"])
    write(root / "docs/sre24_audio_dev_trials.tsv", [header, "m0\tt0.flac", "m1\tt0.flac"])
    write(root / "docs/sre24_visual_dev_trials.tsv", ["imageid\tsegmentid", "a.jpg\tv.mp4"])
    marks = ["segmentid\tspeaker_type\tstart\tend", "e1.sph\ttarget\t0.5\t1.25"]
    write(root / "docs/sre24_dev_enrollment_diarization.tsv", marks)
    run_recipe(
        "sre", "--corpus", root, "--stop-stage", 0, settings=["sre.train=background", *named]
    )
    assert table("data/eval/trials") == [["m0", "t0"], ["m1", "t0"]]
    assert [u.seconds for u in load_utterances(tmp_path / "exp/data/eval/enroll")] == [2, 0.75]
