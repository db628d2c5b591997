import os
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import settings

from spkver.synthesis.voices import RATE, Voice, speak

settings.register_profile("quick", max_examples=30, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared():
    """The folder of reference files and tools beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("needs the reference files in ../shared")
    return folder


@pytest.fixture(scope="session")
def corpora():
    """The rendered corpora of real speech."""
    if not Path(os.environ.get("SPKVER_CORPORA", ""), "phone").is_dir():
        pytest.skip("needs real speech: set SPKVER_CORPORA to the rendered corpora")
    return Path(os.environ["SPKVER_CORPORA"])


@pytest.fixture(scope="session")
def cli():
    """Run the command as a user would. With `ok=False` it must fail, and without a traceback."""

    def run(*args, ok=True, **options):
        command = [sys.executable, "-m", "spkver", *map(str, args)]
        result = subprocess.run(command, capture_output=True, text=True, **options)
        assert (result.returncode == 0) == ok, result.stderr
        assert "Traceback" not in result.stderr
        return result

    return run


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


@pytest.fixture(scope="session")
def small_corpus(tmp_path_factory, record):
    """A prepared corpus of synthetic voices with relative paths. Copy it before changing it."""
    root = tmp_path_factory.mktemp("corpus")

    def data_dir(name, speakers, takes, seconds):
        owners = {f"{name[-4:]}{n}-{take}": n for n in speakers for take in range(takes)}
        for key, n in owners.items():
            record(root / name / f"{key}.wav", n, seconds=seconds)
        (root / name / "wav.scp").write_text("".join(f"{k} {k}.wav\n" for k in owners))
        (root / name / "utt2spk").write_text("".join(f"{k} s{n}\n" for k, n in owners.items()))
        return owners

    data_dir("train", range(8), 2, 5)
    for split, speakers in (("dev", range(10, 20)), ("eval", range(20, 26))):
        data_dir(f"{split}/enroll", speakers, 2, 4)
        tests = data_dir(f"{split}/test", speakers, 2, 4)
        trials = [
            f"s{m} {key} {'target' if m == n else 'nontarget'}\n"
            for m in speakers
            for key, n in tests.items()
        ]
        (root / split / "trials").write_text("".join(trials))
    return root


@pytest.fixture(scope="session")
def read_scores():
    def read(exp, name="fused", split="eval"):
        rows = map(str.split, (exp / "scores" / split / f"{name}.txt").read_text().splitlines())
        return {(model, test): float(score) for model, test, score in rows}

    return read
