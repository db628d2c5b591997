import csv
import shutil

import pytest

import spkver


def test_a_sweep_trains_once_ranks_on_dev_and_resumes(lab, read_scores):
    folder = lab.root / "sweep"
    command = ["sweep", "kaldi", "--exp", folder, "--system", lab.root / "system.yaml"]
    command += ["--plugin", lab.plugin, "--try", "colour.power=1", "--try", "colour.power=40"]
    command += ["--try", "fusion.quality=false", "--try", "fusion.quality=true"]
    table = lab.cli(*command, "--corpus", lab.corpus, env=lab.env).stdout
    assert len(lab.calls("train")) == 1
    assert len(lab.calls()) == lab.utterances
    assert len(lab.calls("score")) == 2 * len(lab.calls("represent"))

    errors = {}
    for exp in folder.glob("colour.power=*"):
        scores = read_scores(exp, split="dev")
        targets = [model[1:] == test[4:6] for model, test in scores]
        errors[exp.name.replace("+", " ")] = spkver.evaluate([*scores.values()], targets).eer
    assert len(errors) == 4
    assert len(set(errors.values())) > 1
    ranked = sorted(errors, key=table.index)
    assert [errors[label] for label in ranked] == sorted(errors.values())
    assert "not up to date" not in table
    with (folder / "compare.csv").open(encoding="utf-8-sig") as stream:
        assert errors.keys() <= {cell for row in csv.reader(stream) for cell in row}
    assert (folder / "det.png").stat().st_size
    assert "tabular" in (folder / "compare.tex").read_text()

    again = lab.cli(*command, env=lab.env)
    assert "done in" not in again.stderr
    assert again.stdout == table


@pytest.mark.parametrize(
    ("alternatives", "options", "message"),
    [
        ({"pitch.model": ["ltm", "gausian"]}, {}, "Did you mean 'gaussian'"),
        ({"pitch.model": "ltm"}, {}, "a list of the values"),
        ({"seed": range(30), "gmm-ubm.top": range(1, 30)}, {}, "870 combinations"),
        ({"seed": [1]}, {"rank_by": "err"}, "no metric 'err'"),
        ({"seed": [1]}, {"score": "fuse"}, "Did you mean 'fused'"),
    ],
)
def test_a_mistake_is_named_before_any_work(tmp_path, alternatives, options, message):
    with pytest.raises(spkver.SpkverError, match=message):
        spkver.sweep("demo", tmp_path / "sweep", alternatives, **options)
    assert not list(tmp_path.iterdir())


def test_a_sweep_never_ranks_on_eval(lab):
    lab.own_corpus()
    shutil.rmtree(lab.corpus / "dev")
    with pytest.raises(spkver.SpkverError, match="no labelled dev list"):
        spkver.sweep("kaldi", lab.root / "sweep", {"seed": [1, 2]}, corpus=lab.corpus)
