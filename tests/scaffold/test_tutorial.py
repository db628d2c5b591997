"""Follow docs/plugins.md as a plugin author would."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from spkver import SpkverError
from spkver.scaffold.package import write_package

PAGE = (Path(__file__).parents[2] / "docs/plugins.md").read_text(encoding="utf-8")
# The commands run as written, but on a smaller demo and system, and install into `site`.
SHELL = """
set -e
small="--jobs 1 --set demo.train_speakers=8 --set demo.dev_speakers=0 --set demo.eval_speakers=6"
small="$small --set demo.session_seconds=4 --set demo.test_seconds=2 --set gmm-ubm.components=8"
small="$small --set subsystems=pitch,gmm-ubm --set pitch.tracker=autocorr --set pitch.model=ltm"
spkver() {
    if [ "$1" = run ]; then shift; set -- run $small "$@"; fi
    case "$*" in run*quick.py*) set -- "$@" --jobs 2 ;; esac
    "$PYTHON" -m spkver "$@"
}
pip() { "$PYTHON" -m pip "$@" --quiet --no-index --no-deps --no-build-isolation --target site; }
"""


def test_the_tutorial_runs_as_written(tmp_path):
    examples = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
    for name, code in zip(["quick.py", "loudness.py", "test_quick.py"], examples, strict=True):
        (tmp_path / name).write_text(code)
    script = SHELL + "".join(re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL))
    script += '"$PYTHON" -m pytest -q -k "not speed" test_quick.py mine quartiles\nspkver plugins\n'
    environment = os.environ | {"PYTHON": sys.executable, "PYTHONPATH": str(tmp_path / "site")}
    result = subprocess.run(
        ["sh", "-c", script], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert result.stdout.count("passed every check") == 4
    assert re.search(r"pitch\.tracker +\S+ +quick", result.stdout)
    assert "mine: tracker, from spkver-mine 0.1.0" in result.stdout
    assert "mine.voicing=0.5" in result.stdout
    results = json.loads((tmp_path / "exp/quick/report/metrics.json").read_text())["eval"]["all"]
    assert results["quartiles"]["eer"] < 0.5
    assert results["spectrum"]["eer"] < 0.5
    fusion = json.loads((tmp_path / "exp/loudness/fusion/fused.json").read_text())
    assert "loudness" in fusion["weights"]


@pytest.mark.parametrize("name", ["2fast", "a b", "ltm", "fused", "here"])
def test_a_name_that_cannot_work_is_refused_before_anything_is_written(tmp_path, name):
    (tmp_path / "here").mkdir()
    with pytest.raises(SpkverError):
        write_package(tmp_path / name, "tracker", {"ltm"})
    assert list(tmp_path.rglob("*")) == [tmp_path / "here"]


def test_a_failed_check_says_why_and_fails_the_command(tmp_path, cli):
    tracker = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)[0]
    (tmp_path / "quick.py").write_text(tracker.replace("rate / lags", "16000 / lags"))
    result = cli("plugins", "check", "quick", "--plugin", tmp_path / "quick.py", ok=False)
    assert "FAILED  tones: on a steady 90 Hz" in result.stdout
    assert "ok      silence" in result.stdout


def test_the_list_reports_a_broken_plugin_beside_the_others(tmp_path, cli):
    (info := tmp_path / "broken-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: broken\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[spkver]\nbroken = no_such_module\n")
    listing = cli("plugins", env=os.environ | {"PYTHONPATH": str(tmp_path)}).stdout
    assert "broken (broken): failed to load: ModuleNotFoundError" in listing
    assert "autocorr: tracker" in listing
