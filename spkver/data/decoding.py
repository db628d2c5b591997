"""Opening audio with libsndfile, and the checks that it leaves out.

libsndfile reads a WAV or SPHERE file that was cut short as if it were whole, and cannot decode
shorten, which desphere does.
"""

import io
import re
import stat
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import desphere
import numpy as np
import soundfile

from spkver.data.source import HIGHEST_RATE, LOWEST_RATE, Source
from spkver.errors import SpkverError

BLOCK_FRAMES = 1 << 18
LONGEST_FILE_HOURS = 1000
SPHERE_MAGIC, SPHERE_HEADER_BYTES = b"NIST_1A", 1024
SPHERE_LENGTH = re.compile(rb"\nsample_count -i (\d+)")
SHORT_CHUNK = re.compile(r"(?:data|SSND) : (\d+) \(should be (\d+)\)")
# A program that writes WAV to a pipe estimates the length, or declares about 2 or 4 GiB.
ESTIMATE_SLACK_BYTES, UNKNOWN_LENGTH = 64, 0x7FFF0000
# How bash reports that a program stopped reading from the one before, as `sox ... trim` does.
BROKEN_PIPE = 141
ERROR_OUTPUT_CHARACTERS = 2000


class Header(NamedTuple):
    seconds: float
    channels: int


@contextmanager
def open_audio(source: Source) -> Iterator[soundfile.SoundFile]:
    """The whole file or output behind a source. Any fault in it becomes a SpkverError."""
    try:
        content, declared_frames = _content(source)
        with soundfile.SoundFile(content) as file:
            _check_header(source, file, declared_frames)
            yield file
    except FileNotFoundError:
        raise SpkverError(f"{source}: no such file. Correct the path.") from None
    except OSError as error:
        raise SpkverError(f"{source}: {error.strerror}. Check the path and its rights.") from None
    except (soundfile.LibsndfileError, desphere.DesphereError) as error:
        reason = str(getattr(error, "error_string", error)).rstrip(".")
        raise SpkverError(
            f"{source}: not audio, or damaged or truncated ({reason}). "
            "Give a whole WAV, FLAC or SPHERE file."
        ) from None


def read_blocks(source: Source, file: soundfile.SoundFile, frames: int) -> Iterator[np.ndarray]:
    """The next `frames` frames, as float32 blocks of shape (frames, channels)."""
    while frames > 0:
        block = file.read(min(frames, BLOCK_FRAMES), dtype="float32", always_2d=True)
        if not len(block):
            if file.format == "MP3":  # its length may be an estimate
                return
            raise _truncated(source)
        if _holds_floats(file) and not np.isfinite(block).all():
            raise SpkverError(f"{source}: has NaN or infinite samples. Export the audio again.")
        frames -= len(block)
        yield block


def probe(source: Source) -> Header:
    """Check the audio behind a source, reading as little as will show that it is whole."""
    with open_audio(source) as file:
        if file.format == "FLAC":
            file.seek(file.frames - 1)
        if file.format == "FLAC" or _holds_floats(file):
            for _ in read_blocks(source, file, file.frames - file.tell()):
                pass
        return Header(file.frames / file.samplerate, file.channels)


def _holds_floats(file: soundfile.SoundFile) -> bool:
    return file.subtype in ("FLOAT", "DOUBLE")


def _truncated(source: Source) -> SpkverError:
    return SpkverError(f"{source}: truncated, shorter than its header says. Copy it again.")


def _content(source: Source) -> tuple[bytes | io.BytesIO, int]:
    """A file name or a buffer for libsndfile, and the length that a SPHERE header declares."""
    if source.command:
        return io.BytesIO(_run(source.command, source.path, source.stamp())), 0
    status = source.path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise SpkverError(f"{source}: a folder or a device, not a file. Name an audio file.")
    if not status.st_size:
        raise SpkverError(f"{source}: the file is empty. Copy it again, or leave it out.")
    with source.path.open("rb", buffering=0) as file:
        head = file.read(SPHERE_HEADER_BYTES)
    length = SPHERE_LENGTH.search(head) if head.startswith(SPHERE_MAGIC) else None
    if length and b"embedded-shorten" in head:
        return io.BytesIO(_unshorten(source.path, source.stamp())), int(length[1])
    if source.path.suffix.lower() == ".raw":  # soundfile would ask for a rate and an encoding
        raise SpkverError(f"{source}: raw samples have no header. Convert the file to WAV.")
    return bytes(source.path), int(length[1]) if length else 0


def _check_header(source: Source, file: soundfile.SoundFile, declared_frames: int) -> None:
    chunk = SHORT_CHUNK.search(file.extra_info)
    declared, present = map(int, chunk.groups()) if chunk else (0, 0)
    slack = ESTIMATE_SLACK_BYTES if source.command else 0
    if file.frames < declared_frames or present + slack < declared < UNKNOWN_LENGTH:
        raise _truncated(source)
    if not file.frames:
        raise SpkverError(f"{source}: empty, a header with no samples. Leave it out.")
    if not LOWEST_RATE <= file.samplerate <= HIGHEST_RATE:
        raise SpkverError(
            f"{source}: a sample rate of {file.samplerate} Hz is outside "
            f"{LOWEST_RATE} to {HIGHEST_RATE} Hz. Repair its header."
        )
    if file.frames > 3600 * LONGEST_FILE_HOURS * file.samplerate:
        raise SpkverError(
            f"{source}: its length is unknown or over {LONGEST_FILE_HOURS} hours. "
            "Encode it again, or split it."
        )


# Neighbouring segments share a recording, so the last one is kept until its stamp changes.
@lru_cache(maxsize=1)
def _unshorten(path: Path, stamp: str) -> bytes:
    return desphere.transcode_bytes(path.read_bytes())


@lru_cache(maxsize=1)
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
