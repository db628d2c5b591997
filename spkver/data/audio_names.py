"""How a command line names a recording: `FILE[:CHANNEL][@START-END]`."""

import os
import re
from pathlib import Path

from spkver.data.source import Source, side_channel
from spkver.errors import SpkverError

CHANNEL = re.compile(r"(?P<file>.+):(?P<channel>[A-Za-z]|[0-9]{1,4})", re.DOTALL)
TIME = r"(?:[0-9]{1,9}:){0,2}(?:[0-9]{1,9}(?:\.[0-9]*)?|\.[0-9]+)"
RANGE = re.compile(rf"(?P<start>{TIME})?-(?P<end>{TIME})?")


def parse_audio_name(text: str | os.PathLike[str]) -> Source:
    """Read a name such as `call.wav`, `call.wav:B`, `call.wav@12.5-40` or `call.wav:2@1:05-`.

    A channel is a letter or a number from 1. A time is seconds, m:s or h:m:s, and either end of
    the range may be left out. A file that has exactly this name is taken as it is.
    """
    text = os.fspath(text)
    name, at, times = text.rpartition("@")
    if not at or not name or os.path.lexists(text):
        return _with_channel(text)
    source = _with_channel(name)
    if match := RANGE.fullmatch(times):
        start = _seconds(match["start"] or "0")
        end = _seconds(match["end"]) if match["end"] else None
        return Source(source.path, source.channel, start=start, end=end)
    whole = _with_channel(text)
    if os.path.lexists(whole.path) or not os.path.lexists(source.path):
        return whole
    raise SpkverError(
        f"{text}: '{times}' is not a time range. Write FILE@START-END, as in "
        f"{source.path.name}@12.5-40, or with a channel, {source.path.name}:B@1:05-1:30."
    )


def format_audio_name(source: Source) -> str:
    """The name that `parse_audio_name` reads as this source."""
    channel = "" if source.channel is None else f":{source.channel}"
    if not source.start and source.end is None:
        return f"{source}{channel}"
    end = "" if source.end is None else _decimal(source.end)
    return f"{source}{channel}@{_decimal(source.start)}-{end}"


def _with_channel(name: str) -> Source:
    match = CHANNEL.fullmatch(name)
    if not match or os.path.lexists(name):
        return Source(Path(name))
    channel = match["channel"]
    return Source(Path(match["file"]), int(channel) if channel.isdigit() else side_channel(channel))


def _seconds(time: str) -> float:
    seconds = 0.0
    for field in time.split(":"):
        seconds = 60 * seconds + float(field)
    return seconds


def _decimal(seconds: float) -> str:
    return f"{seconds:.6f}".rstrip("0").rstrip(".")
