"""Tracking many audio files into a folder of tables and plots."""

import os
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from spkver.errors import SpkverError
from spkver.pitch.track import PitchTrack
from spkver.plugin import Tracker
from spkver.storage import atomic
from spkver.system.audio import open_recording

WORKER_START = 0.5
"""Seconds. Work is handed to workers only if it saves more than they take to start."""
SHARE = 0.2
"""Seconds of work that a worker is handed at once."""


def format_track(track: PitchTrack) -> str:
    """A header, then a tab-separated line for each frame: seconds, and Hz for each talker."""
    names = ["f0"] if track.talkers == 1 else [f"f0_{n + 1}" for n in range(track.talkers)]
    line = "%.4f" + "\t%.2f" * track.talkers + "\n"
    values = np.column_stack([track.times, track.f0]).ravel().tolist()
    return "\t".join(["time", *names]) + "\n" + line * len(track.times) % tuple(values)


def distinct(files: Sequence[Path]) -> list[Path]:
    """The files without repeats, or an error if two would be written under one name."""
    by_stem = defaultdict(list)
    for file in {os.path.normpath(file.absolute()): file for file in files}.values():
        by_stem[file.stem.casefold()].append(file)  # some file systems ignore case
    for first, *others in by_stem.values():
        if others:
            raise SpkverError(
                f"{first} and {others[0]} would both be written to {first.stem}.tsv. "
                "Rename one, or track them in two runs with different --out folders."
            )
    return [file for [file] in by_stem.values()]


@dataclass(frozen=True)
class Job:
    """What to do with each file."""

    tracker: Tracker
    out: Path
    channel: int | None = None
    plot: bool = False

    def __call__(self, files: Sequence[Path]) -> list[str]:
        """Write what can be written, and return a message for each file that cannot."""
        problems = []
        for file in files:
            try:
                self._write(file)
            except SpkverError as error:
                problems.append(str(error))
        return problems

    def _write(self, file: Path) -> None:
        recording, rate = open_recording(file, channel=self.channel), self.tracker.rate
        track = recording.tracked_by(self.tracker)
        with atomic(self.out / f"{file.stem}.tsv") as table:
            table.write_text(format_track(track), encoding="ascii")
        if self.plot:
            from spkver.pitch.plots import pitch_figure

            title = f"{file.name}, tracked by {self.tracker.name}"
            with atomic(self.out / f"{file.stem}.png") as picture:
                pitch_figure(recording.audio(rate), rate, track, title).savefig(picture)


def track_files(
    job: Job, files: Sequence[Path], jobs: int | None = None, imports: Sequence[Path] = ()
) -> Iterator[str]:
    """Do the job, and yield its messages. Workers import the plugin files `imports`.

    The first file pays for imports and the second is timed, to see whether workers would help.
    """
    yield from job(files[:1])
    start = time.perf_counter()
    for done, file in enumerate(files[1:], 1):
        yield from job([file])
        elapsed, rest = time.perf_counter() - start, files[done + 1 :]
        if elapsed > SHARE / 10 and len(rest) > 1 and len(rest) * elapsed / done > 2 * WORKER_START:
            yield from _hand_over(job, rest, int(SHARE * done / elapsed) + 1, jobs, imports)
            return


def _hand_over(
    job: Job, files: Sequence[Path], size: int, jobs: int | None, imports: Sequence[Path]
) -> Iterator[str]:
    from spkver.runner.executor import LocalExecutor, available_cores

    shares = [files[start : start + size] for start in range(0, len(files), size)]
    workers = min(jobs or available_cores(), len(shares))
    if workers == 1:
        yield from job(files)
        return
    with (
        tempfile.TemporaryDirectory() as scratch,
        LocalExecutor(workers, Path(scratch), imports) as executor,
    ):
        for problems in executor.map(job, shares, "Tracking"):
            yield from problems
