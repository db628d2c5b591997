import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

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
