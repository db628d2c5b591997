"""What counts as a change in the code that computes a result."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from spkver.runner.code import code_digest

HELPER = """
from math import floor as whole

def half(x):
    return whole(x / 2)

base = 2
spare = 2
scale = half(base)
"""
ROOT = Path(__file__).parents[2]
ACTS = "\nprint(end='')\n"
SOURCE = '''
"""A module."""
from .helper import scale

def f(x: int) -> int:
    if x < 0:
        raise ValueError("negative")
    return scale * x + 1  # plus one
'''


@pytest.mark.parametrize(
    ("old", "new", "counts"),
    [
        ("A module.", "Reworded.", False),
        ("# plus one", "", False),
        ("scale * x + 1", "(scale*x) + 1", False),
        ("x: int) -> int", "x: float) -> float", False),
        ('"negative"', '"x is below zero"', False),
        ("+ 1", "+ 2", True),
        ("+ 1", "+ 1.0", True),
        ("x < 0", "x <= 0", True),
        ("    return", "        return", True),
        ("base = 2", "base = 3", True),
        ("x / 2", "x / 4", True),
        ("spare = 2", "spare = 3", False),
        ("import floor as", "import ceil as", True),
        ("unused = 2", "unused = 3", False),
    ],
)
def test_only_what_can_change_a_result_counts(tmp_path, old, new, counts):
    files = {"script.py": SOURCE, "helper.py": HELPER, "other.py": "unused = 2"}
    digests = []
    for edited in (False, True):
        for name, text in files.items():
            (tmp_path / name).write_text(text.replace(old, new) if edited else text)
        digests.append(code_digest([tmp_path / "script.py"]))
    assert (digests[0] != digests[1]) == counts


def test_an_upgrade_spoils_only_the_work_whose_code_it_changes(finished, tmp_path):
    for folder in ("spkver", "plugins", "recipes"):
        name = folder if folder == "spkver" else f"spkver_{folder}"
        shutil.copytree(ROOT / folder, tmp_path / name)

    def append(pattern, text):
        files = list(tmp_path.glob(pattern))
        assert files
        for file in files:
            file.write_text(file.read_text(encoding="utf-8") + text, encoding="utf-8")

    def stages_done():
        command = [sys.executable, "-m", "spkver", "status", finished.exp]
        output = subprocess.check_output(command, cwd=tmp_path, text=True)
        return [line.split()[1] for line in output.splitlines() if line.endswith(" done")]

    append("**/*.py", '\n# A comment.\n"""A docstring."""\n')
    for folder in ("cli", "runner", "stages/report", "testing"):
        append(f"spkver/{folder}/*.py", ACTS)
    for module in ("spkver_plugins/gct/*.py", "spkver/evaluation/bootstrap.py"):
        append(module, ACTS)
    append("spkver/pitch/*.py", "\ndef unused():\n    pass\n")
    assert stages_done() == ["data", "pitch", "pitch-model", "cepstral", "score", "fuse"]
    append("spkver/pitch/ltm.py", ACTS)
    assert stages_done() == ["data", "pitch", "cepstral"]
    append("spkver/speech/detector.py", ACTS)
    assert stages_done() == ["data"]
