"""Files of format version 2 must open, and give the same answer, in every later release.

`experiment.tar.xz` is a whole `demo` experiment with synthetic voices, under the options in its
`config.yaml`. Never remake these files: they stand for what users have stored.
"""

import json
import tarfile
from pathlib import Path

import pytest

import spkver
from spkver.runner.staleness import status

HERE = Path(__file__).parent
SPEECH = HERE.with_name("format1") / "speech.flac"


def test_a_stored_system_and_voiceprint_give_the_stored_verdict():
    verifier = spkver.Verifier(HERE / "system.spkver")
    stored = json.loads((HERE / "verdict.json").read_text())
    for voiceprint in (HERE / "speech.voice", verifier.enroll(SPEECH, end=2.5)):
        verdict = verifier.verify(voiceprint, SPEECH)
        assert verdict.scores == pytest.approx(stored["scores"], rel=0.01, abs=0.05)
        assert verdict.llr == pytest.approx(stored["llr"], abs=0.05)


def test_a_stored_experiment_opens_and_gives_the_stored_verdict(tmp_path):
    with tarfile.open(HERE / "experiment.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    exp, stored = tmp_path / "experiment", (HERE / "experiment-verdict.json").read_text()
    verdict = spkver.Verifier(exp).verify(HERE / "experiment.voice", SPEECH)
    assert verdict.llr == pytest.approx(json.loads(stored)["llr"], abs=0.05)
    assert len(list(status(spkver.Experiment.open(exp)))) == 7
    assert len(spkver.open_store(exp / "models/ltm/eval/enroll")) == 8
