"""Reports, figures and tables, from synthetic scores and with no run."""

import csv
import io
import json
import re
import shutil
import subprocess

import matplotlib
import numpy as np
import polars as pl
import pytest
from matplotlib import font_manager
from matplotlib.backends.backend_agg import FigureCanvasAgg

from spkver import SpkverError, evaluate, evaluate_files
from spkver.data.trials import write_scores, write_trials
from spkver.evaluation.costs import PRESETS, Cost
from spkver.evaluation.det import det_figure
from spkver.stages.report.build import Facts, build_report
from spkver.stages.report.compare_tables import as_csv, as_latex
from spkver.stages.report.experiment import BASELINES
from spkver.stages.report.lettering import Lettering
from spkver.stages.report.splits import Systems, load_split, measure_conditions, read_leaks

SEPARATIONS = {"cepstral": 2, "network": 3, "network+pitch": 5, "network+cepstra": 3, "fused": 6}
LEAK = {"kind": "audio", "splits": ["train", "eval"], "message": "<a.wav> is twice", "count": 1}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """The files of an experiment that a report reads, for 12 speakers with 8 tests each."""
    root, random = tmp_path_factory.mktemp("exp"), np.random.default_rng(0)
    rows = [(f"m{m}", f"t{s}-{n}", m == s) for m, s, n in np.ndindex(12, 12, 8)]
    trials = pl.DataFrame(rows, ["model", "test", "target"], orient="row")
    write_trials(root / "data/eval/trials", trials)
    noise = random.normal(0, 2, trials.height)
    for name, separation in SEPARATIONS.items():
        scores = noise + separation * trials["target"].to_numpy()
        write_scores(root / f"scores/eval/{name}.txt", trials.with_columns(score=scores))
    tests = {f"t{s}-{n}": n for s, n in np.ndindex(12, 8)}
    sides = {
        "models": {f"m{m}": {"speech_seconds": 30.0, "wideband": m < 6} for m in range(12)},
        "tests": {k: {"speech_seconds": n, "wideband": True} for k, n in tests.items()},
    }
    files = {
        "data/eval/test/utt2cond": "".join(f"{k} c{n % 2}\n" for k, n in tests.items()),
        "data/eval/enroll/spk2gender": "".join(f"m{m} {'mf'[m % 2]}\n" for m in range(12)),
        "data/leaks.json": json.dumps([LEAK]),
        "fusion/sides/eval.json": json.dumps(sides),
    }
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


@pytest.fixture(scope="module")
def trials(root):
    return load_split(root, "eval", list(SEPARATIONS))


@pytest.fixture(scope="module")
def report(root, trials):
    facts = Facts("exp", "Synthetic scores.", "mine", leaks={"eval": read_leaks(root, "eval")})
    return build_report(
        {"eval": trials}, Systems("fused", [*SEPARATIONS], BASELINES), Cost(), facts
    )


def test_results_are_broken_down_by_speech_and_bandwidth(report, trials):
    results = json.loads(report["metrics.json"])["eval"]
    assert list(results["model_speech"]) == ["30 s or more"]
    assert list(results["test_speech"]) == ["under 3 s", "3 to 10 s"]
    for group, chosen in [
        (results["test_speech"]["under 3 s"], pl.col("test").str.contains("-[012]$")),
        (results["bandwidth"]["both wideband"], pl.col("model").str.contains("m[0-5]$")),
    ]:
        part = trials.filter(chosen)
        passed = part["score:fused"] >= np.log(99)
        assert group["fused"]["accepted"] == pytest.approx(passed.filter(~part["target"]).mean())
        assert group["fused"]["missed"] == pytest.approx(1 - passed.filter(part["target"]).mean())


def test_each_addition_to_the_network_has_its_paired_test(report):
    measured = json.loads(report["metrics.json"])["eval"]["conditions"]["c1"]
    assert measured["network+pitch"]["paired"]["eer"]["interval"][1] < 0
    assert measured["network+pitch"]["fa_cut_at_10_miss"] > 0.3
    assert measured["network+cepstra"]["fa_cut_at_10_miss"] == 0
    assert "Adding prosody to the network" in report["results.txt"].decode()


def test_a_leak_taints_its_splits_everywhere(report, root):
    assert read_leaks(root, "dev") == []
    results = json.loads(report["metrics.json"])["eval"]
    assert (results["tainted"], results["leaks"]) == (True, [LEAK])
    assert re.search("TAINTED.*\n  <a.wav> is twice", report["results.txt"].decode())
    assert re.search("TAINTED.*\n&lt;a.wav&gt; is twice", report["index.html"].decode())


def test_the_page_opens_with_findings_and_contents_that_lead_somewhere(report, trials):
    opening, body = report["index.html"].decode().split("</nav>")
    assert f"fused is {evaluate(trials['score:fused'], trials['target']).eer:.2%}" in opening
    assert re.findall('href="#(.*?)"', opening) == re.findall('<h2 id="(.*?)"', body) != []
    assert 'alt="Tippett plot"' in body


def test_any_score_files_get_a_report_that_agrees_with_eval(root, tmp_path):
    files = [root / "scores/eval/network+pitch.txt", root / "data/eval/trials"]
    against = root / "scores/eval/network.txt"
    result = evaluate_files(*files, against=against, report=str(tmp_path))
    results = json.loads((tmp_path / "metrics.json").read_text())["eval"]
    assert list(results["conditions"]) == ["c0", "c1"]
    assert results["all"]["network+pitch"]["eer"] == result["eer"]
    assert results["all"]["network+pitch"]["baseline"] == "network"


def test_a_keys_own_columns_give_conditions_and_odd_scores_still_draw(tmp_path):
    (tmp_path / "scores").write_text("m a inf\nm b -inf\nm c 0\nm d 0\n")
    key = "model,test,label,gender,room\nm,a,1,F,x\nm,b,0,F,x\nm,c,1,F,\nm,d,0,F,y\n"
    (tmp_path / "key").write_text(key)
    files = tmp_path / "scores", tmp_path / "key", PRESETS["sre16"]
    for _ in range(2):  # A report may replace its like.
        evaluate_files(*files, report=tmp_path / "out", by="Room")
    results = json.loads((tmp_path / "out/metrics.json").read_text())["eval"]
    assert (list(results["conditions"]), list(results["sexes"])) == (["x", "y"], ["f"])
    (tmp_path / "index.html").write_text("mine")
    with pytest.raises(SpkverError, match="did not write it"):
        evaluate_files(*files, report=tmp_path)
    assert (tmp_path / "index.html").read_text() == "mine"


@pytest.mark.parametrize("names", [["pitch", "cepstral", "fused"], ["_a", "W" * 90, *"bcdefghij"]])
def test_nothing_in_a_det_plot_is_cut_off_or_covers_the_axes(names):
    curves = dict.fromkeys(names, (np.array([0.0, 1, 2, 3]), np.array([False, True] * 2)))
    with matplotlib.rc_context(Lettering([]).style()):
        figure = det_figure({"title " * 30: curves}, Cost(), "A long caption. " * 12)
        FigureCanvasAgg(figure).draw()
        boxes = [k.get_tightbbox() for k in [*figure.axes, *figure.legends, *figure.texts]]
    assert [k.get_text().replace("\n", "") for k in figure.legends[0].get_texts()] == names
    for box, below in zip(boxes, [*boxes[1:], None], strict=True):
        assert figure.bbox.contains(*box.min)
        assert figure.bbox.contains(*box.max)
        assert below is None or below.y1 <= box.y0


def test_a_name_with_no_font_gets_a_substitute(monkeypatch):
    monkeypatch.setattr(font_manager, "findSystemFonts", list)
    lettering = Lettering(["安静 room", "Ærø тихо"])
    assert lettering.name("安静 room", "condition 1") == "condition 1 (U+5B89 U+9759 room)"
    assert lettering.name("Ærø тихо", "condition 2") == "Ærø тихо"


def test_an_installed_font_supplies_what_the_usual_one_lacks(monkeypatch):
    font = font_manager.findfont("STIXGeneral")
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: [__file__, font])
    lettering = Lettering(["\u1d81"])
    assert (lettering.families[-1], lettering.missing) == ("STIXGeneral", set())


@pytest.fixture(scope="module")
def comparison(trials):
    labels = ['=1+1,"a"', "[x] 50%_$&#{\\input}~^<|>--"]
    named = trials.rename(
        {"score:fused": f"score:{labels[0]}", "score:network": f"score:{labels[1]}"}
    )
    named = named.with_columns(condition=pl.lit("*") + pl.col("condition"))
    return {
        "experiments": labels,
        "scores": {"fused": measure_conditions(named, labels, Cost(), {labels[1]: labels[0]})},
        "tainted": {labels[1]: ["two\n\\lines"]},
        "ranked_by": None,
    } | {"split": "dev", "cost": "", "notes": []}


def test_names_stay_text_in_csv(comparison):
    first, second = list(csv.DictReader(io.StringIO(as_csv(comparison).decode())))[-2:]
    assert (first["experiment"], first["tainted"]) == ('\'=1+1,"a"', "False")
    assert (second["experiment"], second["tainted"]) == (comparison["experiments"][1], "True")
    assert float(second["eer_change"]) == pytest.approx(float(second["eer"]) - float(first["eer"]))


def test_names_stay_text_in_latex(comparison):
    escaped = r"{[}x{]} 50\%\_\$\&\#\{\textbackslash{}input\}\textasciitilde{}"
    assert escaped in as_latex(comparison)
    assert "\n\\lines" not in as_latex(comparison)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles(comparison, tmp_path):
    text = rf"\documentclass{{article}}\begin{{document}}{as_latex(comparison)}\end{{document}}"
    (tmp_path / "a.tex").write_text(text)
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "a.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
