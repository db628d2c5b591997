"""A short, seeded run of fuzz_stored.py."""

import runpy
from itertools import islice
from pathlib import Path

OUTCOMES = runpy.run_path(str(Path(__file__).with_name("fuzz_stored.py")))["outcomes"]


def test_a_damaged_file_gets_a_bounded_verdict_or_a_clear_refusal(tmp_path):
    seen = set(islice(OUTCOMES(tmp_path), 200))
    assert seen >= {(kind, n, False) for kind in ("system", "voiceprint") for n in (1, 2)}
