"""The bytes behind a source: a file, a part of an archive, or what a command prints."""

import io
import re
import stat
import subprocess
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO, NamedTuple

from spkver.data.source import Source
from spkver.errors import SpkverError

HEAD_BYTES = 1024
SPHERE_MAGIC = b"NIST_1A"
SPHERE_LENGTH = re.compile(rb"\nsample_count -i (\d{1,18})")
# How bash reports that a program stopped reading from the one before, as `sox ... trim` does.
BROKEN_PIPE = 141
ERROR_OUTPUT_CHARACTERS = 2000


class Content(NamedTuple):
    """One encoded recording: a whole file or bytes in memory, its first bytes, and its size."""

    data: Path | bytes
    head: bytes
    size: int

    def open(self) -> BinaryIO:
        return io.BytesIO(self.data) if isinstance(self.data, bytes) else self.data.open("rb")

    def for_libsndfile(self) -> io.BytesIO | bytes:
        """A buffer, or the file's name, which libsndfile reads faster than an open file."""
        return io.BytesIO(self.data) if isinstance(self.data, bytes) else bytes(self.data)


def read_content(source: Source) -> Content:
    """What a decoder should read. SPHERE that was compressed with shorten comes back as WAV."""
    if source.command:
        content = in_memory(_run(source.command, source.path, source.stamp()))
    else:
        content = _from_file(source)
    if content.head.startswith(SPHERE_MAGIC) and b"embedded-shorten" in content.head:
        return in_memory(_unshorten(source.recording(), source.stamp(), content))
    return content


def sphere_length(head: bytes) -> int:
    """The count of samples in a SPHERE header, or 0 for other audio."""
    match = SPHERE_LENGTH.search(head) if head.startswith(SPHERE_MAGIC) else None
    return int(match[1]) if match else 0


def truncated(source: Source) -> SpkverError:
    return SpkverError(f"{source}: truncated, shorter than its header says. Copy it again.")


def damaged(source: Source, reason: object) -> SpkverError:
    return SpkverError(
        f"{source}: not audio, or damaged or truncated ({str(reason).rstrip('.')}). "
        "Give a whole audio file, such as WAV, FLAC, SPHERE, MP3 or M4A."
    )


def in_memory(data: bytes) -> Content:
    return Content(data, data[:HEAD_BYTES], len(data))


def _from_file(source: Source) -> Content:
    status = source.path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise SpkverError(f"{source}: a folder or a device, not a file. Name an audio file.")
    if not status.st_size:
        raise SpkverError(f"{source}: the file is empty. Copy it again, or leave it out.")
    if source.offset:
        return in_memory(_from_archive(source.recording(), source.stamp(), status.st_size))
    if source.path.suffix.lower() == ".raw":
        raise SpkverError(f"{source}: raw samples have no header. Convert the file to WAV.")
    with source.path.open("rb", buffering=0) as file:
        return Content(source.path, file.read(HEAD_BYTES), status.st_size)


# Neighbouring segments share a recording, and the search for leaks compares two. So each function
# below keeps its last two results, until a recording's stamp changes.
@lru_cache(maxsize=2)
def _from_archive(source: Source, stamp: str, archive_size: int) -> bytes:
    """The WAV file that starts at the source's offset. Its first eight bytes give its size."""
    with source.path.open("rb") as file:
        file.seek(min(source.offset, archive_size))
        head = file.read(8)
        if not head.startswith(b"RIFF"):
            raise SpkverError(
                f"{source}: no WAV file starts at byte {source.offset}. Here a number after the "
                "path is a position in a Kaldi wave archive. For a channel, write :A or :B."
            )
        size = int.from_bytes(head[4:], "little")
        if not 0 < size <= archive_size - file.tell():
            raise truncated(source)
        return head + file.read(size)


@lru_cache(maxsize=2)
def _unshorten(source: Source, stamp: str, content: Content) -> bytes:
    import desphere

    with content.open() as file:
        data = file.read()
    try:
        try:
            return desphere.transcode_bytes(data)
        except desphere.SphereHeaderError:
            if b"\nchannel_count -i 2" not in content.head:
                raise
            # Old Switchboard headers count the samples of both channels together.
            return desphere.transcode_bytes(SPHERE_LENGTH.sub(_halved, data, count=1))
    except Exception as error:  # damaged input makes desphere raise more than its own errors
        raise damaged(source, error) from None


def _halved(length: re.Match[bytes]) -> bytes:
    """The header's line with half its count, in as many digits."""
    return b"\nsample_count -i %0*d" % (len(length[1]), int(length[1]) // 2)


@lru_cache(maxsize=2)
def _run(command: str, folder: Path, stamp: str) -> bytes:
    result = subprocess.run(
        ["bash", "-o", "pipefail", "-c", command],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    if result.returncode not in (0, BROKEN_PIPE) or not result.stdout:
        outcome = f"failed with status {result.returncode}" if result.returncode else "gave nothing"
        said = result.stderr.decode(errors="replace").strip()[-ERROR_OUTPUT_CHARACTERS:]
        raise SpkverError(f"`{command}` {outcome}. Its error output: {said or '(none)'}")
    return result.stdout
