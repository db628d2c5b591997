import json
from itertools import product

import numpy as np
import polars as pl
import pytest

from spkver import SpkverError, evaluate
from spkver.evaluation.costs import PRESETS, Cost
from spkver.stages.report.files import evaluate_files


@pytest.fixture
def sre18(tmp_path):
    """A key in the layout of SRE18, and its trials with their scores."""
    random, rows = np.random.default_rng(0), []
    for model, test in product(range(12), range(240)):
        target, video = test % 12 == model, test >= 228
        rows.append(
            {
                "modelid": f"{model}_sre18",
                "segmentid": f"s{test}.sph",
                "side": "a",
                "targettype": "target" if target else "nontarget",
                "phone_num_match": "Y" if random.random() < (0.4 if target else 0.01) else "N",
                "gender": "male" if model < 3 else "female",
                "data_source": "vast" if video else "cmn2",
                "LLR": random.normal(3 * target + 2 * (model < 3), 2),
            }
        )
    frame = pl.DataFrame(rows)
    frame.drop("LLR").write_csv(tmp_path / "key", separator="\t")
    scores = frame.select("modelid", "segmentid", "side", "LLR").reverse()
    scores.write_csv(tmp_path / "scores", separator="\t")
    return tmp_path / "scores", tmp_path / "key", frame


def test_sre18_averages_the_error_rates_of_its_partitions(sre18):
    scores, key, frame = sre18
    result = evaluate_files(scores, key, PRESETS["sre18"])
    telephone = frame.filter(data_source="cmn2")
    targets = telephone.filter(targettype="target").partition_by("gender", "phone_num_match")
    others = telephone.filter(targettype="nontarget", phone_num_match="N").partition_by("gender")
    costs = [
        np.mean([(part["LLR"] < np.log(beta)).mean() for part in targets])
        + beta * np.mean([(part["LLR"] >= np.log(beta)).mean() for part in others])
        for beta in (99, 199)
    ]
    assert result["act_dcf"] == pytest.approx(np.mean(costs))
    assert "Equalised over 4 partitions" in result["notes"][-1]
    assert "144 trials" in " ".join(result["notes"])


def test_only_the_chosen_trials_need_scores_and_kaldi_ids_may_omit_the_side(sre18):
    scores, key, frame = sre18
    men = frame.filter(gender="male")
    kaldi = men.select("modelid", pl.col("segmentid").str.strip_suffix(".sph"), "LLR")
    kaldi.write_csv(scores, separator=" ", include_header=False)
    result = evaluate_files(scores, key, Cost(), where=["Gender=Male"])
    assert result["eer"] == evaluate(men["LLR"], men["targettype"] == "target").eer
    with pytest.raises(SpkverError, match="2,160 missing trials"):
        evaluate_files(scores, key, Cost())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"where": ["gendr=male"]}, "Did you mean 'gender'"),
        ({"where": ["gender=x"]}, "no trial is left"),
        ({"where": ["gender"]}, "COLUMN=VALUE"),
        ({"partition": ["language"]}, "no column 'language'"),
    ],
)
def test_a_wrong_choice_of_trials_is_named(sre18, options, message):
    with pytest.raises(SpkverError, match=message):
        evaluate_files(*sre18[:2], Cost(), **options)


def test_intervals_do_not_depend_on_line_order(sre18):
    scores, key, frame = sre18
    first = evaluate_files(scores, key, Cost(), intervals=True)
    frame.drop("LLR").reverse().write_csv(key, separator="\t")
    second = evaluate_files(scores, key, Cost(), intervals=True)
    assert first["speakers"] == 12
    assert first["intervals"]["eer"] == second["intervals"]["eer"]


def test_the_command_prints_its_costs_and_a_paired_test(sre18, cli, tmp_path):
    scores, key, frame = sre18
    worse = pl.col("LLR") - 2 * (pl.col("targettype") == "target")
    frame.with_columns(worse).write_csv(tmp_path / "worse", separator="\t")
    text = cli("eval", scores, key, "--preset", "sre08", "--against", tmp_path / "worse").stdout
    assert "Ptarget 0.01, Cmiss 10, Cfa 1" in text
    assert "better" in text
    result = json.loads(cli("eval", scores, key, "--p-target", 0.05, "--json").stdout)
    expected = evaluate(frame["LLR"], frame["targettype"] == "target", Cost((0.05,)))
    assert (result["min_dcf"], result["targets"]) == (expected.min_dcf, 240)


def test_the_command_says_what_is_undefined(cli, tmp_path):
    (tmp_path / "scores").write_text("a b 1\n")
    (tmp_path / "key").write_text("a b target\n")
    assert "undefined" in cli("eval", "scores", "key", "--intervals", cwd=tmp_path).stdout
    (tmp_path / "key").write_text("a b\n")
    assert "no labels" in cli("eval", "scores", "key", cwd=tmp_path, ok=False).stderr
