"""The report and `compare`, on small real runs."""

import json
import os
import re
import shutil
import subprocess

import numpy as np
import polars as pl
import pytest
import soundfile

from spkver import SpkverError, evaluate
from spkver.data.trials import join_scores, read_scores, read_trials, write_trials
from spkver.evaluation import det
from spkver.evaluation.costs import Cost
from spkver.evaluation.measure import with_speakers
from spkver.stages.report.compare import compare, describe
from spkver.testing.signals import babble

MARKUP = "<i>$\\x$&"
SYSTEM = ["--set", "subsystems=pitch,gmm-ubm", "--set", "gmm-ubm.components=8", "--jobs", 1]
SYSTEM += ["--set", "pitch.tracker=autocorr"]


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """Ten speakers, who also train, and no dev list. Names hold markup, and a test is silent."""
    root = tmp_path_factory.mktemp("corpus")
    for part, takes in (("train", [0]), ("eval/enroll", [1]), ("eval/test", [2, 3, 4, 5])):
        (root / part).mkdir(parents=True)
        tables = {"wav.scp": "", "utt2spk": "", "spk2gender": "", "utt2cond": ""}
        for speaker in range(10):
            tables["spk2gender"] += f"{MARKUP}{speaker} {'mf'[speaker % 2]}\n"
            for take in takes:
                name = f"u{speaker}-{take}"
                audio = babble(speaker, take, 1, 8000)[0] * (name != "u0-2")
                soundfile.write(root / f"{name}.wav", audio, 8000)
                tables["wav.scp"] += f"{name} {root / name}.wav\n"
                tables["utt2spk"] += f"{name} {MARKUP}{speaker}\n"
                tables["utt2cond"] += f"{name} {['plain', MARKUP][take % 2]}\n"
        for name, text in tables.items():
            (root / part / name).write_text(text)
    trials = [
        (f"{MARKUP}{model}", f"u{speaker}-{take}", model == speaker)
        for model, speaker, take in np.ndindex(10, 10, 6)
        if take > 1
    ]
    write_trials(
        root / "eval/trials", pl.DataFrame(trials, ["model", "test", "target"], orient="row")
    )
    return root


@pytest.fixture(scope="module")
def run(corpus, cli, tmp_path_factory):
    exp = tmp_path_factory.mktemp("exp") / "first"
    models = "pitch.model=ltm,gaussian"
    return exp, cli(
        "run", "kaldi", "--corpus", corpus, "--exp", exp, *SYSTEM, "--set", models
    ).stdout


def test_the_table_is_printed_and_saved_and_agrees_with_the_score_files(run):
    exp, printed = run
    assert (exp / "report/results.txt").read_text() in printed
    metrics = json.loads((exp / "report/metrics.json").read_text())["eval"]
    trials = join_scores(
        read_scores(exp / "scores/eval/pitch.txt"), read_trials(exp / "data/eval/trials")
    )
    chosen = trials.filter(
        pl.col("test").str.contains("[24]$"), pl.col("model").str.contains("[13579]$")
    )
    expected = evaluate(chosen["score"], chosen["target"])
    women = metrics["sexes"]["f"]["conditions"]["plain"]["pitch"]
    assert (women["eer"], women["cllr"], women["speakers"]) == (expected.eer, expected.cllr, 5)
    assert f"{100 * metrics['conditions']['plain']['pitch']['eer']:.2f} [" in printed
    assert metrics["all"]["fused"]["baseline"] == "cepstral"
    assert "cllr" not in metrics["all"]["ltm"]
    assert "cross-validation" in printed
    assert "training set has 10 speakers (5 women, 5 men)" in printed
    unheard = metrics["abstentions"]["ltm"]["tests"]
    assert "u0-2" in unheard
    assert f"ltm abstained on {10 * len(unheard)} eval trials" in printed
    assert "Results on eval (TAINTED)" in printed
    assert (exp / "report/det.png").read_bytes().startswith(b"\x89PNG")
    assert (exp / "report/det.pdf").read_bytes().startswith(b"%PDF")


def test_the_page_is_self_contained_and_ids_stay_text(run):
    page = (run[0] / "report/index.html").read_text()
    assert "<i>" not in page
    assert "&lt;i&gt;" in page
    assert set(re.findall(r'(?:src|href)="(\w+)', page)) == {"data"}
    assert page.count("<img") == 5
    assert 'class="ids">u0-2' in page


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_a_browser_shows_ids_as_text(run, tmp_path):
    command = [
        "chromium",
        "--headless",
        *["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"],
        *["--disable-background-networking", "--disable-component-update"],
        *(["--no-sandbox"] if os.geteuid() == 0 else []),  # It will not start as root otherwise.
        f"--user-data-dir={tmp_path}",
        "--dump-dom",
    ]
    page = (run[0] / "report/index.html").as_uri()
    dom = subprocess.run([*command, page], capture_output=True, text=True, check=True).stdout
    assert '<td class="text">&lt;i&gt;$\\x$&amp;</td>' in dom


def test_compare_pairs_experiments_and_shows_what_differs(run, corpus, cli):
    first, second = run[0], shutil.copytree(run[0], run[0].with_name("second"))
    cli("run", "kaldi", "--corpus", corpus, "--exp", second, *SYSTEM, "--set", "pitch.model=ltm")
    comparison = json.loads(cli("compare", first, second, "--json").stdout)
    assert comparison["differences"]["pitch.model"] == [["ltm", "gaussian"], ["ltm"]]
    assert comparison["notes"] == []
    unchanged = comparison["scores"]["cepstral"]["all"][str(second)]["paired"]["eer"]
    assert unchanged == {"difference": 0, "interval": [0, 0], "p_value": 1}

    leak = {"kind": "audio", "splits": ["eval"], "message": "a.wav is twice", "count": 1}
    (second / "data/leaks.json").write_text(json.dumps([leak]))
    out, eers = second / "tables", comparison["scores"]["pitch"]["all"]
    worst, best = sorted(eers, key=lambda path: -eers[path]["eer"])
    ranked = compare([worst, best], ["pitch"], labels=["worst", "best"], rank_by="eer", out=out)
    assert ranked["experiments"] == ["best", "worst"]
    assert ranked["scores"]["pitch"]["all"]["worst"]["baseline"] == "best"
    assert "is TAINTED: a.wav is twice" in describe(ranked)
    assert {path.suffix for path in out.iterdir()} == {".json", ".csv", ".tex", ".png", ".pdf"}
    with pytest.raises(SpkverError, match="did not write it"):
        compare([first, second], out=first / "report")

    for file in [second / "data/eval/trials", *(second / "scores/eval").iterdir()]:
        file.write_text("".join(file.read_text().splitlines(keepends=True)[1:]))
    text = describe(compare([first, second], ["fused"], "eval", Cost()))
    assert "has other trials" in text
    assert "is not up to date" in text
    with pytest.raises(SpkverError, match="no dev scores"):
        compare([first, second], ["fused"], "dev", Cost())


def test_an_unlabelled_list_still_gets_a_report(corpus, cli, tmp_path):
    blind = shutil.copytree(corpus, tmp_path / "corpus")
    write_trials(blind / "eval/trials", read_trials(blind / "eval/trials").drop("target"))
    printed = cli("run", "kaldi", "--corpus", blind, "--exp", tmp_path / "exp", *SYSTEM).stdout
    assert "400 eval trials have no labels" in printed
    assert "no labels" in (tmp_path / "exp/report/index.html").read_text()
    assert (tmp_path / "exp/report/det.png").exists()


@pytest.mark.parametrize("sessions", [2, 3])
def test_speakers_are_recovered_when_no_trial_stays_within_a_session(sessions):
    rows = [
        (f"{a}-{i}", f"{b}-{j}", a == b)
        for a, i, b, j in np.ndindex(6, sessions, 6, sessions)
        if (a, i) != (b, j)
    ]
    trials = with_speakers(pl.DataFrame(rows, ["model", "test", "target"], orient="row"))
    assert trials["model_speaker"].n_unique() == 6
    assert trials["target"].equals(trials["model_speaker"] == trials["test_speaker"])


def test_normal_scores_make_a_straight_det_curve():
    labels = np.arange(40_000) % 2 == 0
    scores = np.random.default_rng(0).normal(2 * labels)
    figure = det.det_figure({"all": {"fused": (scores, labels)}}, Cost())
    x, y = figure.axes[0].lines[0].get_data()
    inside = (np.abs(x) < 2.3) & (np.abs(y) < 2.3)
    assert (x + y)[inside] == pytest.approx(-2, abs=0.1)
