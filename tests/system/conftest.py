import pytest

import spkver
from spkver import Verifier

SMALL = {"components": 32, "rank": 20, "copies": 2}
SETTINGS = {
    "subsystems": "pitch,supervector,talkers",
    "fusion.hours": 0.05,
    "contour": SMALL,
    "supervector": SMALL,
    "talkers": SMALL | {"threshold": 0},  # so that every test counts as overlapped
}


@pytest.fixture(scope="session")
def exp(tmp_path_factory, small_corpus):
    """A small experiment on synthetic voices. Copy it before changing it."""
    exp = tmp_path_factory.mktemp("system") / "exp"
    spkver.run("kaldi", corpus=small_corpus, exp=exp, settings=SETTINGS, stop_stage="fuse", jobs=2)
    return exp


@pytest.fixture(scope="session")
def verifier(exp):
    return Verifier(exp)


@pytest.fixture(scope="session")
def enrolment(small_corpus):
    return sorted((small_corpus / "eval/enroll").glob("roll20-*.wav"))


@pytest.fixture(scope="session")
def voiceprints(verifier, small_corpus):
    folder = small_corpus / "eval/enroll"
    return {f"s{n}": verifier.enroll(*sorted(folder.glob(f"roll{n}-*.wav"))) for n in range(20, 26)}


@pytest.fixture
def command(capsys):
    """Run a command in this process, and return what it printed. A refusal is raised."""
    from spkver.cli import app

    def run(*arguments):
        capsys.readouterr()
        app([*map(str, arguments)], standalone_mode=False)
        return capsys.readouterr().out

    return run
