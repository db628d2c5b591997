"""What the suites of checks share."""

import time
from collections.abc import Callable

TINY_CLIPS = (1, 10, 100, 400, 1000)
"""Lengths in samples."""


def require(condition: object, problem: str) -> None:
    """An `assert` that `python -O` keeps."""
    if not condition:
        raise AssertionError(problem)


def require_real_time(work: Callable[[], object], seconds: float) -> str:
    """Time `work` on that many seconds of audio, after a first call that may compile or load."""
    work()
    start = time.process_time()
    work()
    speed = seconds / max(time.process_time() - start, 1e-6)
    require(speed >= 1, f"slower than real time: {1 / speed:.1f} s of CPU for a second of audio")
    return f"{speed:,.0f} times real time"
