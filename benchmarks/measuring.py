"""What the benchmarks share: a stopwatch, a memory gauge, and plain tables."""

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
JOBS = 2


class Run(NamedTuple):
    seconds: float
    gigabytes: float
    """The peak of the resident memory of all its processes together."""
    output: str


def corpora() -> Path:
    if "SPKVER_CORPORA" not in os.environ:
        sys.exit("Set SPKVER_CORPORA to the folder for the corpora: see docs/benchmarks.md.")
    return Path(os.environ["SPKVER_CORPORA"]).expanduser().resolve()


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


def read_rows(file: Path, fields: int = 0) -> list[list[str]]:
    """The words of each line that is not a comment. The last of `fields` may hold spaces."""
    lines = file.read_text().splitlines()
    return [line.split(maxsplit=fields - 1) for line in lines if not line.startswith("#")]


def write_rows(file: Path, rows: Iterable[Sequence[object]]) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("".join(" ".join(map(str, row)) + "\n" for row in rows))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Markdown, a row at a time."""
    print(f"\n| {' | '.join(headings)} |\n|{'---|' * len(headings)}")
    for row in rows:
        print(f"| {' | '.join(map(_cell, row))} |", flush=True)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    return "" if value is None else str(value)
