import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

import spkver
from spkver.runner.staleness import status

SYSTEM = """
subsystems: [pitch, colour]
shard_seconds: 16
pitch: {tracker: probe, model: ltm}
fusion: {hours: 0}
"""
TOY_RECIPE = "stages: {learn: learn.py, finish: finish.py}\noptions: {subsystems: [gmm-ubm]}\n"
TOY_LEARN = """
import os
from pathlib import Path

import numpy as np

from spkver import Options, Task
from spkver.storage import save_arrays


class Toy(Options):
    size: int = 1
    offset: int = 0
    fail: str = ""


OPTIONS = {"toy": Toy}


def plan(exp):
    toy = exp.options["toy"]

    def learn(out):
        with Path(os.environ["TOY_LOG"]).open("a") as log:
            log.write("learn\\n")
        (out / "data").mkdir(exist_ok=True)
        (out / "data" / "words").write_text(exp.corpus.read_text() * toy.size)
        save_arrays(out / "data" / "state.safetensors", {"ones": np.ones(1000 * toy.size)})
        return [exp.corpus]

    options = {"size": toy.size, "corpus": exp.corpus}
    yield Task("learn", learn, options=options, writes=["data"], shared=True)
"""
TOY_FINISH = """
from spkver import Task


def plan(exp):
    toy = exp.options["toy"]

    def writing(path):
        def write(out):
            assert toy.fail != path, "asked to fail"
            words = (exp.path / "data/words").read_text()
            (out / path).write_text(f"{words} {toy.offset}")
            print(f"made {path}")

        options = {"offset": toy.offset}
        return Task(path, write, reads=["data"], options=options, writes=[path])

    yield from map(writing, ["scores/all.txt", "system.spkver", "report/page.txt"])
"""


class Lab:
    """A corpus, an experiment and the plugins of `probe.py`, in one folder."""

    utterances = 80

    def __init__(self, root, cli, corpus):
        self.root, self.cli = root, cli
        self.exp, self.corpus, self.plugin = root / "exp", corpus, root / "probe.py"
        self.env = os.environ | {"PROBE_LOG": str(root / "calls")}
        shutil.copy(Path(__file__).with_name("probe.py"), self.plugin)
        (self.root / "system.yaml").write_text(SYSTEM)
        (self.root / "calls").touch()
        self.fault("")

    @property
    def args(self):
        places = ["--corpus", self.corpus, "--exp", self.exp, "--system", self.root / "system.yaml"]
        return ["run", "kaldi", *places, "--plugin", self.plugin, "--jobs", 2, "--stop-stage", 5]

    def own_corpus(self):
        """From now on, use a copy of the corpus that may be changed."""
        self.corpus = Path(shutil.copytree(self.corpus, self.root / "corpus"))

    def run(self, *args, **options):
        return self.cli(*self.args, *args, env=self.env, **options)

    def start(self, *args, command=None):
        words = [sys.executable, "-m", "spkver", *map(str, command or [*self.args, *args])]
        return subprocess.Popen(
            words, env=self.env, stderr=subprocess.PIPE, text=True, start_new_session=True
        )

    def fault(self, text):
        (self.root / "fault").write_text(text)
        (self.root / "struck").write_text("")

    def struck(self):
        return (self.root / "struck").read_text()

    def calls(self, step="track"):
        """The process that made each call of a step."""
        lines = map(str.split, (self.root / "calls").read_text().splitlines())
        return [int(process) for name, process in lines if name == step]

    def status(self):
        lines = self.cli("status", self.exp).stdout.splitlines()
        return dict(line.split(maxsplit=2)[1:] for line in lines)

    @staticmethod
    def wait_until(condition):
        deadline = time.monotonic() + 200
        while not condition():
            assert time.monotonic() < deadline, "gave up waiting"
            time.sleep(0.02)


class Toy:
    """A recipe of plain text files, which runs in this process in a few milliseconds."""

    def __init__(self, root):
        self.root, self.recipe, self.corpus = root, root / "recipe", root / "corpus.txt"
        self.exp, self.store = root / "exp" / "a", root / "exp" / ".spkver-store"
        self.recipe.mkdir()
        files = {"recipe.yaml": TOY_RECIPE, "learn.py": TOY_LEARN, "finish.py": TOY_FINISH}
        for name, text in files.items():
            (self.recipe / name).write_text(text)
        self.corpus.write_text("la")
        (root / "toy.log").touch()

    def run(self, name="a", store=None, stop_stage=None, **options):
        settings = {f"toy.{key}": value for key, value in options.items()}
        where = {"corpus": self.corpus, "exp": self.root / "exp" / name, "store": store}
        return spkver.run(self.recipe, settings=settings, stop_stage=stop_stage, **where)

    def trainings(self):
        return len((self.root / "toy.log").read_text().split())

    @staticmethod
    def status(exp):
        return [str(state) for state in status(spkver.Experiment.open(exp))]


@pytest.fixture(autouse=True)
def no_named_store(monkeypatch):
    monkeypatch.delenv("SPKVER_STORE", raising=False)


@pytest.fixture
def toy(tmp_path, monkeypatch):
    monkeypatch.setenv("TOY_LOG", str(tmp_path / "toy.log"))
    return Toy(tmp_path)


@pytest.fixture
def lab(tmp_path, cli, small_corpus):
    return Lab(tmp_path, cli, small_corpus)


@pytest.fixture(scope="session")
def finished(tmp_path_factory, cli, small_corpus):
    """A lab after an undisturbed run on one worker. Copy its experiment before changing it."""
    lab = Lab(tmp_path_factory.mktemp("reference"), cli, small_corpus)
    lab.run("--jobs", 1)
    return lab


@pytest.fixture
def resumed(lab, finished):
    """A lab that starts with a copy of the finished experiment, and no store."""
    shutil.copytree(finished.exp, lab.exp, copy_function=shutil.copyfile)
    return lab


@pytest.fixture(scope="session")
def reference(finished, read_scores):
    """The fused scores of the undisturbed run."""
    return pytest.approx(read_scores(finished.exp), abs=1e-5)
