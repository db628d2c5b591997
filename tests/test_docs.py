"""The manual is true: its examples run as written, its commands parse, and its links lead on."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import NamedTuple

import pytest
import typer

from spkver.cli import app

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("recipes/*/*.md")])
TUTORIAL = ROOT / "docs/plugins.md"  # tests/scaffold/test_tutorial.py follows it.

# A block that matches needs a download, a corpus, a cluster or a checkout, so it is only parsed.
NOT_RUNNABLE = re.compile(
    r"--corpus|corpus=|--cluster|SPKVER_CORPORA|benchmarks/|training/|examples/|"
    r"""(run |sweep |run\(")(librispeech|general)|system[ =]"?neural|onnx\.model|"""
    r"^(apt-get|git|make|pip|pytest|python3?|copy-vector) ",
    re.MULTILINE,
)
# Every process starts with this, so that the demo is small and has one worker.
SMALL_DEMO = """
import spkver.runner.run
from spkver.runner.config import merge
from spkver.runner.recipe import Recipe

def configure(recipe, system, configure=Recipe.configure):
    sizes = {"train_speakers": 6, "dev_speakers": 10, "eval_speakers": 6, "session_seconds": 6}
    small = {"demo": sizes, "fusion": {"hours": 0.02}}
    config = configure(recipe, system)
    return merge(config, small) if recipe.name == "demo" else config

Recipe.configure = configure
spkver.runner.run.available_cores = lambda: 1
"""
SHELL = (
    'set -e\nspkver() { "$PYTHON" -c "$SMALL_DEMO\nfrom spkver.cli import main; main()" "$@"; }\n'
)


class Block(NamedTuple):
    language: str
    code: str
    file: str
    """The name under which the sentence before the block says to save it, if it does."""


def blocks(page):
    parts = re.split(r"^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"), flags=re.M | re.S)
    for before, language, code in zip(parts[::3], parts[1::3], parts[2::3], strict=False):
        saved = re.search(r"Save this as\s+`(\S+)`", before.strip().split("\n\n")[-1])
        yield Block(language, code, saved[1] if saved else "")


def is_runnable(block):
    return block.language in ("sh", "python") and not NOT_RUNNABLE.search(block.code)


def name_of(page):
    return str(page.relative_to(ROOT))


def run(block, folder):
    if block.language == "python":
        command = [sys.executable, "-c", SMALL_DEMO + block.code]
    else:
        command = ["sh", "-c", SHELL + block.code]
    environment = os.environ | {"PYTHON": sys.executable, "SMALL_DEMO": SMALL_DEMO}
    environment.pop("SPKVER_STORE", None)
    result = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, f"{block.code}\n{result.stderr}"


@pytest.fixture(scope="module")
def reader(tmp_path_factory, record):
    """What the pages take for granted: a few recordings, a finished demo and a voiceprint."""
    folder = tmp_path_factory.mktemp("reader")
    for name, speaker in {"alice": 1, "bob": 2, "call": 1, "a": 3, "b": 3}.items():
        record(folder / f"{name}.wav", speaker, seconds=8)
    for speaker, take in product(range(10, 19), range(2)):
        record(folder / f"calls/speaker-{speaker}/{take}.wav", speaker, seconds=4)
    commands = "spkver run demo\nspkver enroll alice.wav --exp exp/demo --out alice.voice"
    run(Block("sh", commands, ""), folder)
    (folder / "exp/general").symlink_to("demo")  # A stand-in: the real one needs a download.
    return folder


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if page != TUTORIAL and any(map(is_runnable, blocks(page)))],
    ids=name_of,
)
def test_the_examples_run(page, reader, tmp_path):
    """Each page is followed from its top, as by someone who has read no other."""
    folder = shutil.copytree(reader, tmp_path / "reader", symlinks=True)
    for block in blocks(page):
        if block.file:
            (folder / block.file).write_text(block.code)
        elif is_runnable(block):
            run(block, folder)


def commands(page):
    """The arguments of every `spkver` command in the page's blocks."""
    for block in blocks(page):
        if block.language in ("sh", "console", ""):
            prompt = r"\$ " if block.language == "console" else r"\s*(?:\$ )?"
            for line in re.findall(rf"^{prompt}spkver (.*)", block.code.replace("\\\n", ""), re.M):
                yield shlex.split(re.split(r" [|>;&]", line)[0], comments=True)


def parse(arguments):
    """Read a command line by the command's own definitions, without running it."""
    command = typer.main.get_command(app)
    while arguments and arguments[0] in getattr(command, "commands", {}):
        command, arguments = command.commands[arguments[0]], arguments[1:]
    is_group = hasattr(command, "commands")
    assert not is_group or not arguments or arguments[0][0] == "-", f"No command {arguments[0]}"
    with suppress(typer.Exit):  # --help and --version
        command.make_context("spkver", list(arguments))


@pytest.mark.parametrize("page", [page for page in PAGES if any(commands(page))], ids=name_of)
def test_the_commands_and_their_flags_exist(page):
    for arguments in commands(page):
        parse(arguments)


@pytest.mark.parametrize(
    ("line", "complaint"),
    [("rnu demo", "No command"), ("run demo --sett a=1", "--sett"), ("score split", "exp")],
)
def test_a_wrong_command_would_be_noticed(line, complaint):
    with pytest.raises(Exception, match=complaint):
        parse(line.split())


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.M)
    titles = (re.sub(r"\]\(.*?\)", "", heading).lower() for heading in headings)
    return {re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8"))
    for file, anchor in links:
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_the_licences_name_every_dependency_that_a_user_installs():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    listed = set(re.findall(r"[\w-]+", (ROOT / "docs/licences.md").read_text(encoding="utf-8")))
    requirements = [*project["dependencies"], *extras["cluster"], *extras["praat"]]
    assert {re.match(r"[\w-]+", requirement)[0] for requirement in requirements} <= listed
