import zlib

import numpy as np
import pytest
import soundfile
from spkver_recipes.demo.voices import RATE, Voice, speak

SMALL_SYSTEM = """
subsystems: [pitch]
pitch: {tracker: autocorr, model: [ltm]}
"""


@pytest.fixture(scope="session")
def record():
    """Write a file with a synthetic speaker on each channel. Even-numbered speakers are men."""

    def write(file, *speakers, seconds=2):
        rng = np.random.default_rng(zlib.crc32("/".join(file.parts[-3:]).encode()))
        voices = [Voice.draw("mf"[n % 2], np.random.default_rng(n)) for n in speakers]
        audio = np.stack([speak(voice, seconds, rng) for voice in voices], axis=1)
        file.parent.mkdir(parents=True, exist_ok=True)
        form = {"format": "NIST", "subtype": "ULAW"} if file.suffix == ".sph" else {}
        soundfile.write(file, 0.5 * audio / np.abs(audio).max(), RATE, **form)

    return write


@pytest.fixture
def run_recipe(cli, tmp_path):
    """Run a recipe into `tmp_path / "exp"`, by default with a system that is quick to train."""
    (tmp_path / "small.yaml").write_text(SMALL_SYSTEM)

    def run(recipe, *args, system=tmp_path / "small.yaml", settings=(), **options):
        sets = [word for setting in settings for word in ("--set", setting)]
        common = ["--exp", tmp_path / "exp", "--system", system, "--jobs", 1]
        return cli("run", recipe, *common, *sets, *args, **options)

    return run


@pytest.fixture
def table(tmp_path):
    """The fields of each line of a file in the experiment."""
    return lambda name: [
        line.split() for line in (tmp_path / "exp" / name).read_text().splitlines()
    ]
