"""Tracking many audio files into a folder of tables and plots."""

import io
import os
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from spkver.data.source import Source
from spkver.errors import SpkverError
from spkver.pitch.track import PitchTrack
from spkver.plugin import Tracker
from spkver.stages.pitch_formats import format_pitch_tier, format_table
from spkver.storage import atomic
from spkver.system.audio import open_recording

WORKER_START = 0.5
"""Seconds. Work is handed to workers only if it saves more than they take to start."""
SHARE = 0.2
"""Seconds of work that a worker is handed at once."""


class Item(NamedTuple):
    """Audio to track, and the name of its outputs without their suffixes."""

    source: Source
    stem: str


def name_outputs(sources: Sequence[Source]) -> list[Item]:
    """The sources without repeats, or an error if two would be written under one name.

    Outputs have their file's stem. Several parts of one file add their channel and times to it.
    """
    unique = {replace(s, path=Path(os.path.normpath(s.path.absolute()))): s for s in sources}
    parts = Counter(source.path for source in unique)
    items: dict[str, Item] = {}
    for absolute, source in unique.items():
        stem = source.path.stem + (_part_name(source) if parts[absolute.path] > 1 else "")
        key = stem.casefold()  # some file systems ignore case
        if key in items:
            raise SpkverError(
                f"{items[key].source} and {source} would both be written as '{stem}'. "
                "Rename one, or track them in two runs with different --out folders."
            )
        items[key] = Item(source, stem)
    return list(items.values())


def _part_name(source: Source) -> str:
    channel = "" if source.channel is None else f"_ch{source.channel}"
    if not source.start and source.end is None:
        return channel
    end = "end" if source.end is None else f"{source.end:.10g}"
    return f"{channel}_{source.start:.10g}-{end}"


@dataclass(frozen=True)
class Job:
    """What to do with each file."""

    tracker: Tracker
    out: Path
    table: bool = True
    pitch_tier: bool = False
    plot: bool = False
    force: bool = False

    def __call__(self, items: Sequence[Item]) -> list[str]:
        """Write what can be written, and return a message for each file that cannot."""
        problems = []
        for source, stem in items:
            try:
                outputs = self._outputs(source)
                self._write({self.out / f"{stem}{end}": data for end, data in outputs.items()})
            except SpkverError as error:
                problems.append(str(error))
        return problems

    def _outputs(self, source: Source) -> dict[str, bytes]:
        """The content of each output, by the end of its name. Times are those of the whole file."""
        recording, rate = open_recording(source), self.tracker.rate
        found, audio = recording.tracked_by(self.tracker), recording.audio(rate)
        track = PitchTrack(found.times + source.start, found.f0)
        outputs = {".tsv": format_table(track).encode()} if self.table else {}
        if self.pitch_tier:
            end = source.start + len(audio) / rate
            for talker in range(track.talkers):
                suffix = ".PitchTier" if track.talkers == 1 else f".talker{talker + 1}.PitchTier"
                outputs[suffix] = format_pitch_tier(track, talker, source.start, end).encode()
        if self.plot:
            from spkver.pitch.plots import pitch_figure

            title, picture = f"{source.path.name}, tracked by {self.tracker.name}", io.BytesIO()
            pitch_figure(audio, rate, track, title, source.start).savefig(picture, format="png")
            outputs[".png"] = picture.getvalue()
        return outputs

    def _write(self, outputs: dict[Path, bytes]) -> None:
        """Write all of one file's outputs, or none if any would replace something else."""
        for path, content in outputs.items():
            if path.is_dir():
                raise SpkverError(f"{path}: is a folder. Move it, or choose another --out.")
            if os.path.lexists(path) and not self.force and not _holds(path, content):
                raise SpkverError(
                    f"{path}: exists, and holds something else. "
                    "Choose another --out, or pass --force to replace it."
                )
        for path, content in outputs.items():
            with atomic(path) as temporary:
                temporary.write_bytes(content)


def _holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content


def track_files(
    job: Job, files: Sequence[Item], jobs: int | None = None, imports: Sequence[Path] = ()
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
    job: Job, files: Sequence[Item], size: int, jobs: int | None, imports: Sequence[Path]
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
