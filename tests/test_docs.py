"""The manual's commands and examples run as written, on a smaller demo."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = ["running", "formats", "configuration", "verifying", "pitch", "evaluation"]
SMALL = """
set -e
spkver() {
    if [ "$1" = run ]; then
        set -- "$@" --set "demo={train_speakers: 6, dev_speakers: 10, eval_speakers: 6}"
    fi
    "$PYTHON" -m spkver "$@"
}
"""


def blocks(page):
    return re.findall(r"```(\w+)\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def test_commands_and_examples_run(tmp_path, record, cli):
    record(tmp_path / "alice.wav", 1, seconds=8)
    record(tmp_path / "call.wav", 1, seconds=5)
    ran = 0
    for page in [*(ROOT / "docs" / f"{name}.md" for name in PAGES), ROOT / "README.md"]:
        for language, code in blocks(page):
            if language == "python":
                command = [sys.executable, "-c", code]
            elif language == "sh" and code.startswith("spkver") and "--corpus" not in code:
                command = ["sh", "-c", SMALL + code]
            else:
                continue
            environment = os.environ | {"PYTHON": sys.executable}
            result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True)
            assert result.returncode == 0, f"{page.name}:\n{code}\n{result.stderr.decode()}"
            ran += 1
    assert ran >= 12
    (tmp_path / "mine.yaml").write_text(blocks(ROOT / "docs/configuration.md")[1][1])
    assert (
        "would run" in cli("run", "demo", "--system", "mine.yaml", "--dry-run", cwd=tmp_path).stdout
    )


@pytest.mark.parametrize(
    "page",
    [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("recipes/*/*.md"))],
    ids=lambda page: str(page.relative_to(ROOT)),
)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert not [link for link in links if not (page.parent / link).exists()]
