"""Where a piece of audio is, and how a line of `wav.scp` says so."""

import getopt
import os
import re
import shlex
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from string import ascii_uppercase

from spkver.errors import SpkverError

LOWEST_RATE, HIGHEST_RATE = 1_000, 768_000
SHELL_SYNTAX = re.compile(r"[|;&<>`$]")
SIDE = re.compile(r"(.+):([A-Za-z])")
FLAC_LONG_FLAGS = {"decode": "-d", "stdout": "-c", "silent": "-s", "totally-silent": "-s"}


@dataclass(frozen=True, slots=True)
class Source:
    """A stretch of one channel of a file, or of what a shell command prints.

    Channels count from 1, as in sph2pipe and sox. Times are seconds, and no `end` means the end
    of the audio. With a `command`, `path` is the folder in which it runs.
    """

    path: Path
    channel: int | None = None
    command: str = ""
    start: float = 0.0
    end: float | None = None

    def __str__(self) -> str:
        return f"`{self.command}`" if self.command else str(self.path)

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


def parse_source(text: str, folders: list[Path], allow_commands: bool = False) -> Source:
    """Read what follows the id in `wav.scp`. A relative path may start from any of `folders`."""
    text = os.fsdecode(text.encode())  # File names are the table's bytes, whatever the locale.
    if not text.endswith("|"):
        if len(text) > 2 and text[0] == text[-1] and text[0] in "'\"":
            text = text[1:-1]
        if side := SIDE.fullmatch(text):
            return Source(locate(side[1], folders), side_channel(side[2]))
        return Source(locate(text, folders))
    command = text.removesuffix("|").strip()
    if source := _without_program(command, folders):
        return source
    if not allow_commands:
        raise SpkverError(
            f"`{command}` is a shell command. If you trust this file, pass --allow-commands."
        )
    return Source(Path.cwd(), command=command)


def format_source(source: Source) -> str:
    """The entry for `wav.scp`, without the times, which go in `segments`."""
    if source.command:
        return f"{source.command} |"
    if source.channel is None:
        return str(source.path)
    if source.path.suffix.lower() == ".sph":
        return f"sph2pipe -f wav -p -c {source.channel} {shlex.quote(str(source.path))} |"
    return f"{source.path}:{ascii_uppercase[source.channel - 1]}"


def locate(name: str, folders: list[Path]) -> Path:
    path = Path(os.path.expanduser(name))  # noqa: PTH111 (leaves an unknown ~name as it is)
    if path.is_absolute():
        return path
    candidates = [folder / path for folder in folders]
    first, *others = list(filter(os.path.exists, candidates)) or candidates[:1]
    for other in others:
        if not other.samefile(first):
            raise SpkverError(f"'{name}' could be {first} or {other}. Write the full path.")
    return first


def _without_program(command: str, folders: list[Path]) -> Source | None:
    """The source for a plain call of sph2pipe or flac, whose work we can do ourselves."""
    words = shell_words(command)
    unquoted = re.sub(r"'[^']*'|\"[^\"$`]*\"|^\$\{?\w+\}?/", "", command)
    if not words or SHELL_SYNTAX.search(unquoted):
        return None
    program = words[0].rpartition("/")[2]
    with suppress(getopt.GetoptError, ValueError):
        if program == "sph2pipe":
            pairs, (name,) = getopt.gnu_getopt(words[1:], "puaf:c:t:")
            flags = dict(pairs)
            start, end = flags.get("-t", ":").split(":")
            channel = int(flags["-c"]) if "-c" in flags else None
            times = float(start or 0), float(end) if end else None
            return Source(locate(name, folders), channel, "", *times)
        if program == "flac":
            pairs, (name,) = getopt.gnu_getopt(words[1:], "dcs", list(FLAC_LONG_FLAGS))
            if {FLAC_LONG_FLAGS.get(flag[2:], flag) for flag, _ in pairs} >= {"-d", "-c"}:
                return Source(locate(name, folders))
    return None
