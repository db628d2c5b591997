"""A short, seeded run of the targets in fuzz_audio.py."""

import runpy
from pathlib import Path

import numpy as np
import pytest

TARGETS = runpy.run_path(str(Path(__file__).with_name("fuzz_audio.py")))["TARGETS"]
WORDS = [b"\0", b"\xff\xff\xff\x7f", b"nan", b"inf", b"-", b"1e999", b":", b"~", b"\\", b"'", b"|"]


def mutate(seed, rng):
    """Change a few places, most of them near the start, where the headers are."""
    data = bytearray(seed)
    for _ in range(rng.integers(1, 4)):
        place = rng.integers(min(len(data), rng.choice([64, 256, 9999])))
        word = WORDS[rng.integers(len(WORDS))] if rng.random() < 0.5 else rng.bytes(1)
        data[place : place + len(word)] = word
    return bytes(data)


@pytest.mark.parametrize("target", TARGETS)
def test_damaged_input_gets_a_result_or_a_clear_refusal(target, tmp_path):
    read, make_seeds = TARGETS[target]
    rng, seeds = np.random.default_rng(0), make_seeds()
    assert sum(read(seed, tmp_path) for seed in seeds) >= len(seeds) - (target == "audio")
    accepted = [read(mutate(seeds[n % len(seeds)], rng), tmp_path) for n in range(400)]
    assert 0 < sum(accepted) < len(accepted)
