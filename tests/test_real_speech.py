"""Error rates on the `phone` corpus, against the paper's and the peers'."""

import json

import numpy as np
import pytest

from spkver import Verifier

CONDITIONS = ("matched", "mismatched", "overlapped")


@pytest.fixture(scope="module")
def thinned(corpora, tmp_path_factory):
    """`phone` with a quarter of its tests. Their ids are random hexadecimal numbers."""
    whole, corpus = corpora / "phone", tmp_path_factory.mktemp("real") / "phone"

    def thin(table, column):
        lines = (whole / table).read_text().splitlines(keepends=True)
        kept = (line for line in lines if line.split()[column][0] in "0123")
        (corpus / table).write_text("".join(kept))

    for split in ("dev", "eval"):
        (corpus / split / "test").mkdir(parents=True)
        (corpus / split / "enroll").symlink_to(whole / split / "enroll")
        thin(f"{split}/trials", 1)
        for table in ("wav.scp", "utt2spk", "utt2cond"):
            thin(f"{split}/test/{table}", 0)
    (corpus / "train").symlink_to(whole / "train")
    return corpus


@pytest.fixture
def results(cli, thinned):
    def run(system):
        exp, hours = thinned.parent / system, "fusion.hours=0.5"
        cli("run", "kaldi", "--corpus", thinned, "--exp", exp, "--system", system, "--set", hours)
        return json.loads((exp / "report/metrics.json").read_text())["eval"]

    return run


def within(results, name, *limits):
    eers = [100 * results["conditions"][condition][name]["eer"] for condition in CONDITIONS]
    return all(eer <= limit for eer, limit in zip(eers, limits, strict=False))


def test_the_paper_system_reproduces_the_paper(results, thinned):
    paper = results("paper")
    assert paper["trials"] == len((thinned / "eval/trials").read_text().splitlines()) > 20_000
    assert within(paper, "pitch", 33, 33)
    assert within(paper, "cepstral", 8.5, 22)


def test_the_default_system_beats_the_best_peer_and_is_calibrated(results):
    default = results("default")
    assert within(default, "fused", 4.0, 9.2, 19.1)
    assert within(default, "pitch", 17, 17)
    assert default["all"]["fused"]["cllr"] - default["all"]["fused"]["min_cllr"] <= 0.06


def test_a_system_of_synthetic_voices_does_not_accept_real_impostors(cli, corpora, tmp_path):
    """Telephone speech has the demo's own bandwidth, so only the voices give it away."""
    cli("run", "demo", "--exp", tmp_path / "exp")
    verifier, dev = Verifier(tmp_path / "exp"), corpora / "phone/dev"
    trials = map(str.split, (dev / "trials").read_text().splitlines())
    impostors = {(model, test) for model, test, label in trials if label == "nontarget"}
    models = {file.stem: verifier.enroll(file) for file in sorted(dev.glob("enroll/audio/*"))[:12]}
    accepted = [
        verifier.verify(voiceprint, file).accept
        for file in sorted(dev.glob("test/audio/*"))[:40]
        for model, voiceprint in models.items()
        if (model, file.stem) in impostors
    ]
    assert len(accepted) > 150
    assert np.mean(accepted) <= 0.01
