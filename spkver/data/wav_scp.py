"""How a line of `wav.scp` says where a piece of audio is."""

import getopt
import os
import re
import shlex
from contextlib import suppress
from pathlib import Path
from string import ascii_uppercase

from spkver.data.source import Source, locate, shell_words, side_channel
from spkver.errors import SpkverError

SHELL_SYNTAX = re.compile(r"[|;&<>`$]")
# Text in quotes, and a variable that starts the program's path, as in $KALDI_ROOT/tools/sph2pipe.
HARMLESS_TO_SHELL = re.compile(r"'[^']*'|\"[^\"$`]*\"|^\$\{?\w+\}?/")
# A backslash that escapes nothing is Windows' separator of folders.
WINDOWS_SEPARATOR = re.compile(r"""\\(?![\s'"()&;])""")
SIDE = re.compile(r"(.+):([A-Za-z])")
OFFSET = re.compile(r"(.+):([0-9]{1,18})")
FLAC_LONG_FLAGS = {"decode": "-d", "stdout": "-c", "silent": "-s", "totally-silent": "-s"}
FFMPEG_WITHOUT_EFFECT = re.compile(
    r" -(?:v|loglevel) \w+| -(?:acodec|c:a) pcm_s16le| -(?:nostdin|hide_banner|vn|y)(?= )"
)


def parse_source(text: str, folders: list[Path], allow_commands: bool = False) -> Source:
    """Read what follows the id in `wav.scp`. A relative path may start from any of `folders`."""
    text = os.fsdecode(text.encode())  # File names are the table's bytes, whatever the locale.
    if not text.endswith("|"):
        return _file(text, folders)
    command = text.removesuffix("|").strip()
    source = _without_program(command, folders)
    if "\\" in command and not (source and os.path.exists(source.path)):  # noqa: PTH110
        source = _without_program(WINDOWS_SEPARATOR.sub("/", command), folders) or source
    if source:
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
        return str(source)
    if source.path.suffix.lower() == ".sph" or source.channel > len(ascii_uppercase):
        return f"sph2pipe -f wav -p -c {source.channel} {shlex.quote(str(source.path))} |"
    return f"{source}:{ascii_uppercase[source.channel - 1]}"


def _file(text: str, folders: list[Path]) -> Source:
    """`path`, or `archive:offset`, each perhaps with `:A` or `:B` after it."""
    if len(text) > 2 and text[0] == text[-1] and text[0] in "'\"":
        text = text[1:-1]
    channel = None
    if side := SIDE.fullmatch(text):
        text, channel = side[1], side_channel(side[2])
    archive = OFFSET.fullmatch(text)
    if archive and not os.path.exists(locate(text, folders)):  # noqa: PTH110 (any name is safe)
        return Source(locate(archive[1], folders), channel, offset=int(archive[2]))
    return Source(locate(text, folders), channel)


def _without_program(command: str, folders: list[Path]) -> Source | None:
    """The source for a plain call of sph2pipe, flac or ffmpeg, whose work we can do ourselves."""
    words = shell_words(command)
    if not words or SHELL_SYNTAX.search(HARMLESS_TO_SHELL.sub("", command)):
        return None
    program = re.split(r"[/\\]", words[0])[-1].lower().removesuffix(".exe")
    readers = {"sph2pipe": _sph2pipe, "flac": _flac, "ffmpeg": _ffmpeg}
    if program in readers:
        with suppress(getopt.GetoptError, ValueError):
            return readers[program](words[1:], folders)
    return None


def _sph2pipe(arguments: list[str], folders: list[Path]) -> Source:
    pairs, (name,) = getopt.gnu_getopt(arguments, "puaf:c:t:")
    flags = dict(pairs)
    start, end = flags.get("-t", ":").split(":")
    channel = int(flags["-c"]) if "-c" in flags else None
    path = locate(name, folders)
    return Source(path, channel, start=float(start or 0), end=float(end) if end else None)


def _flac(arguments: list[str], folders: list[Path]) -> Source | None:
    pairs, (name,) = getopt.gnu_getopt(arguments, "dcs", list(FLAC_LONG_FLAGS))
    flags = {FLAC_LONG_FLAGS.get(flag[2:], flag) for flag, _ in pairs}
    return Source(locate(name, folders)) if flags >= {"-d", "-c"} else None


def _ffmpeg(arguments: list[str], folders: list[Path]) -> Source | None:
    """Only a call that changes nothing but the format, as Kaldi's VoxCeleb2 scripts write it."""
    position = arguments.index("-i")
    _, name = arguments[position : position + 2]
    others = " ".join(["", *arguments[:position], *arguments[position + 2 :]])
    is_plain = FFMPEG_WITHOUT_EFFECT.sub("", others) in (" -f wav -", " -f wav pipe:1")
    return Source(locate(name, folders)) if is_plain and "://" not in name else None
