import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

SYSTEM = """
subsystems: [pitch, gmm-ubm]
shard_seconds: 16
pitch: {tracker: probe, model: ltm}
gmm-ubm: {components: 8, sample_passes: 3}
"""


class Lab:
    """A corpus, an experiment and the `probe` tracker, in one folder."""

    utterances = 80

    def __init__(self, root, cli):
        self.root, self.cli = root, cli
        self.exp, self.corpus, self.plugin = root / "exp", root / "corpus", root / "probe.py"
        self.env = os.environ | {"PROBE_LOG": str(root / "calls")}
        self.args = ["run", "kaldi", "--corpus", self.corpus, "--exp", self.exp, "--jobs", 2]
        self.args += ["--system", root / "system.yaml", "--plugin", self.plugin, "--stop-stage", 5]

    def prepare(self, corpus):
        shutil.copytree(corpus, self.corpus)
        shutil.copy(Path(__file__).with_name("probe.py"), self.plugin)
        (self.root / "system.yaml").write_text(SYSTEM)
        (self.root / "calls").touch()
        self.fault("")
        return self

    def run(self, *args, **options):
        return self.cli(*self.args, *args, env=self.env, **options)

    def start(self, *args):
        command = [sys.executable, "-m", "spkver", *map(str, [*self.args, *args])]
        return subprocess.Popen(
            command, env=self.env, stderr=subprocess.PIPE, text=True, start_new_session=True
        )

    def fault(self, text):
        (self.root / "fault").write_text(text)

    def calls(self):
        return (self.root / "calls").read_text().split()

    def status(self):
        lines = self.cli("status", self.exp).stdout.splitlines()
        return dict(line.split(maxsplit=2)[1:] for line in lines)

    @staticmethod
    def wait_until(condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline, "gave up waiting"
            time.sleep(0.02)


@pytest.fixture
def lab(tmp_path, cli, small_corpus):
    return Lab(tmp_path, cli).prepare(small_corpus)


@pytest.fixture(scope="session")
def reference(tmp_path_factory, cli, small_corpus, read_scores):
    """The fused scores of an undisturbed run on one worker."""
    lab = Lab(tmp_path_factory.mktemp("reference"), cli).prepare(small_corpus)
    lab.run("--jobs", 1)
    return pytest.approx(read_scores(lab.exp), abs=1e-6)
