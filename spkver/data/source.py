"""Where a piece of audio is."""

import math
import os
import re
import shlex
from dataclasses import dataclass, replace
from pathlib import Path
from string import ascii_uppercase

from spkver.errors import SpkverError

LOWEST_RATE, HIGHEST_RATE = 1_000, 768_000
DRIVE = re.compile(r"[A-Za-z]:[/\\]")


@dataclass(frozen=True, slots=True)
class Source:
    """A stretch of one channel of a file, or of what a shell command prints.

    Channels count from 1, as in sph2pipe and sox. Times are seconds, and no `end` means the end
    of the audio. With a `command`, `path` is the folder in which it runs. An `offset` is the
    byte at which the recording starts in a Kaldi wave archive. With `marks`, the audio is only
    those (start, end) stretches, joined; they are in order, and count from the recording's start.
    """

    path: Path
    channel: int | None = None
    command: str = ""
    start: float = 0.0
    end: float | None = None
    offset: int = 0
    marks: tuple[tuple[float, float], ...] = ()

    def __str__(self) -> str:
        if self.command:
            return f"`{self.command}`"
        return f"{self.path}:{self.offset}" if self.offset else str(self.path)

    def recording(self) -> "Source":
        """All of the recording, with every channel."""
        return Source(self.path, command=self.command, offset=self.offset)

    def stretches(self, length: float = math.inf) -> list[tuple[float, float]]:
        """The start and end of each part of the audio, in a recording of this length."""
        end = length if self.end is None else min(self.end, length)
        marks = self.marks or ((self.start, end),)
        clipped = ((max(first, self.start), min(last, end)) for first, last in marks)
        return [(first, last) for first, last in clipped if first < last]

    def spans(self, frames: int, rate: int) -> list[tuple[int, int]]:
        """The first frame and the frame count of each stretch, in a recording of `frames`."""
        times = self.stretches(frames / rate)
        edges = [(round(start * rate), round(end * rate)) for start, end in times]
        return [(first, last - first) for first, last in edges]

    def excerpt(self, start: float, end: float) -> "Source":
        """The part between two times, which count from the first sample of this source's audio."""
        return replace(self, start=self._in_recording(start), end=self._in_recording(end))

    def _in_recording(self, time: float) -> float:
        last = self.start
        for first, last in self.stretches():
            if time <= last - first:
                return first + time
            time -= last - first
        return last

    def files(self) -> list[Path]:
        """The files that the audio comes from; for a command, those that it names."""
        if not self.command:
            return [self.path]
        named = (self.path / word for word in shell_words(self.command))
        return [path for path in named if os.path.isfile(path)]  # noqa: PTH113 (any word is safe)

    def stamp(self) -> str:
        """Sizes and modification times, which change when the audio is replaced."""
        return ",".join(f"{s.st_size}:{s.st_mtime_ns}" for s in map(Path.stat, self.files()))


def shell_words(command: str) -> list[str]:
    if not re.search(r"""['"\\]""", command):
        return command.split()  # shlex would take most of the time on a long table
    try:
        return shlex.split(command)
    except ValueError:
        return []


def side_channel(side: str) -> int:
    """NIST's side A is channel 1, and B is channel 2."""
    return ascii_uppercase.index(side.upper()) + 1


def locate(name: str, folders: list[Path]) -> Path:
    """Find a file from any of `folders`. Windows' backslashes are tried as separators too."""
    path = _from_folders(name, folders)
    if "\\" in name and not os.path.exists(path):  # noqa: PTH110 (any name is safe)
        path = _from_folders(name.replace("\\", "/"), folders)
    if DRIVE.match(name) and not os.path.exists(path):  # noqa: PTH110
        raise SpkverError(
            f"'{name}' is on a Windows drive. Write the file's path on this machine, or a "
            "relative one."
        )
    return path


def _from_folders(name: str, folders: list[Path]) -> Path:
    path = Path(os.path.expanduser(name))  # noqa: PTH111 (leaves an unknown ~name as it is)
    if path.is_absolute():
        return path
    candidates = [folder / path for folder in folders]
    first, *others = list(filter(os.path.exists, candidates)) or candidates[:1]
    for other in others:
        if not other.samefile(first):
            raise SpkverError(f"'{name}' could be {first} or {other}. Write the full path.")
    return first
