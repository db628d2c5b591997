import shutil
import stat
import subprocess
import sys

import numpy as np
import pytest
import soundfile

import spkver


def read(file):
    rows = map(str.split, file.read_text().splitlines())
    return {(model, test): float(score) for model, test, score in rows}


@pytest.fixture
def command(lab, finished):
    """Scoring eval with a copy of the exported system, far from its experiment."""
    system = shutil.copy(finished.exp / "system.spkver", lab.root / "far.spkver")
    options = ["--exp", system, "--out", lab.root / "out.txt", "--plugin", lab.plugin]
    return ["score", lab.corpus / "eval", *options, "--jobs", 2]


def test_an_unlabelled_list_gets_the_recipes_scores_in_its_own_order(lab, command, reference):
    lab.own_corpus()
    wanted = list(reference.expected)[::-3]
    (lab.corpus / "eval/trials").write_text("".join(f"{m} {t}\n" for m, t in wanted))
    command[1] = lab.corpus / "eval"
    lab.cli(*command, env=lab.env)
    scores = read(lab.root / "out.txt")
    assert list(scores) == wanted
    assert scores == pytest.approx({trial: reference.expected[trial] for trial in wanted}, abs=1e-3)
    assert not lab.calls("train")
    assert len(lab.calls("enrol")) == 6
    assert not list(lab.root.glob(".out.txt*"))


def test_a_killed_command_resumes_from_private_work(lab, command, reference):
    lab.fault("hang represent 3")
    with lab.start(command=command) as run:
        lab.wait_until(lab.struck)
        run.kill()
    (work,) = lab.root.glob(".out.txt*")
    assert stat.S_IMODE(work.stat().st_mode) == 0o700
    assert not (lab.root / "out.txt").exists()
    lab.fault("")
    lab.cli(*command, env=lab.env)
    assert len(lab.calls("enrol")) == 6
    assert read(lab.root / "out.txt") == pytest.approx(reference.expected, abs=1e-3)


def test_a_plain_script_can_score_and_silence_counts_for_nothing(lab, finished):
    lab.own_corpus()
    soundfile.write(lab.corpus / "eval/test/test20-0.wav", np.zeros(8000), 8000)
    (lab.root / "out.txt").write_text("an earlier 0.5\nscore file -1e-7\n")
    (lab.root / "script.py").write_text(
        "import spkver\n"
        f"exp = {str(finished.exp)!r}\n"
        "print(len(spkver.score('corpus/eval', exp, 'out.txt', plugins=['probe.py'], jobs=1)))\n"
    )
    output = subprocess.check_output([sys.executable, "script.py"], cwd=lab.root, env=lab.env)
    assert output.split() == [b"72"]
    assert read(lab.root / "out.txt")["s21", "test20-0"] == 0


@pytest.mark.parametrize("content", [b"a b target\n", b"a b 1\nc d 0\n", b"RIFF\0\0", b"notes"])
def test_a_file_that_holds_no_scores_is_not_replaced(tmp_path, content):
    (tmp_path / "out").write_bytes(content)
    with pytest.raises(spkver.SpkverError, match="--force"):
        spkver.score(tmp_path, tmp_path, tmp_path / "out")
    assert (tmp_path / "out").read_bytes() == content
