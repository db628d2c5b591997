"""What the benchmarks share: running a command with a stopwatch and a memory gauge."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

SPKVER = [sys.executable, "-m", "spkver"]


class Run(NamedTuple):
    seconds: float
    gigabytes: float
    """The peak of the resident memory of all its processes together."""
    output: str


def corpora() -> Path:
    if "SPKVER_CORPORA" not in os.environ:
        sys.exit("Set SPKVER_CORPORA to the folder that holds `phone`: see docs/benchmarks.md.")
    return Path(os.environ["SPKVER_CORPORA"])


def measure(*command: object, poll: float = 0.25) -> Run:
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        started, peak = time.perf_counter(), 0
        process = psutil.Popen(list(map(str, command)), stdout=out, stderr=errors)
        while True:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            with suppress(psutil.TimeoutExpired):
                status = process.wait(poll)
                break
        seconds = time.perf_counter() - started
        out.seek(0)
        errors.seek(0)
        if status:
            sys.exit(f"{command} failed:\n{errors.read()[-2000:]}")
        return Run(seconds, peak / 1e9, out.read())


def fastest(*command: object, repeats: int = 5) -> float:
    """Seconds, for a short command."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        subprocess.run(list(map(str, command)), capture_output=True, check=True)
        times.append(time.perf_counter() - started)
    return min(times)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Markdown, a row at a time."""
    print(f"\n| {' | '.join(headings)} |\n|{'---|' * len(headings)}")
    for row in rows:
        cells = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)
