"""Opening a recording, so that its length is known and any stretch of it can be read.

libsndfile reads most files in place. The others are decoded once, from start to end, into a
temporary store: those in a codec that cannot seek, and those that need PyAV.
"""

import os
import tempfile
import threading
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
import soundfile

from spkver.data.content import SPHERE_MAGIC, Content, damaged, read_content, truncated
from spkver.data.source import HIGHEST_RATE, LOWEST_RATE, Source
from spkver.data.truncation import is_cut_short, is_joined_wav, is_unfinished_wav
from spkver.errors import SpkverError

BLOCK_SAMPLES = 1 << 18
LONGEST_FILE_HOURS = 1000
UNKNOWN_FRAMES = 2**63 - 1
# libFLAC finds a place this far from the end several times faster than the last sample.
FLAC_TAIL_FRAMES = 4000
DECODED_IN_MEMORY_BYTES, MOST_DECODED_BYTES = 64 << 20, 8 << 30
# MP3 (with or without a tag) and Ogg. libsndfile stops at the end of the first of several joined
# streams, or where it estimates the end to be.
STREAM_MAGICS = (b"ID3", b"\xff", b"OggS")
UNCOMPRESSED = ("PCM", "ULAW", "ALAW", "FLOAT", "DOUBLE")


class Header(NamedTuple):
    seconds: float
    channels: int


class InPlace(soundfile.SoundFile):
    """A recording that libsndfile reads from where it is."""

    _next_frame = 0
    # soundfile searches its tables for these each time.
    format = cached_property(soundfile.SoundFile.format.fget)
    subtype = cached_property(soundfile.SoundFile.subtype.fget)

    def seekable(self) -> bool:
        """Deny it, or soundfile seeks after each read, which is slow. `seek` still works."""
        return False

    def can_seek(self) -> bool:
        return super().seekable()

    def is_compressed(self) -> bool:
        return self.format == "FLAC" or not self.subtype.startswith(UNCOMPRESSED)

    def stretch(self, source: Source, first: int, frames: int) -> Iterator[np.ndarray]:
        """Float32 blocks of shape (frames, channels)."""
        if first != self._next_frame:
            self.seek(first)
        self._next_frame = first + frames
        holds_floats = self.holds_floats()
        while frames > 0:
            wanted = min(frames, BLOCK_SAMPLES // self.channels)
            block = self.read(wanted, dtype="float32", always_2d=True)
            if not len(block):
                raise truncated(source)
            if holds_floats:
                _check_finite(source, block)
            frames -= len(block)
            yield block

    def holds_floats(self) -> bool:
        return self.subtype in ("FLOAT", "DOUBLE")


class Decoded:
    """A whole recording as floats: in memory if it is short, or else in a nameless file."""

    def __init__(self, source: Source, blocks: Iterable[tuple[np.ndarray, int]]) -> None:
        self._store = tempfile.SpooledTemporaryFile(DECODED_IN_MEMORY_BYTES)  # noqa: SIM115
        weakref.finalize(self, self._store.close)
        self._lock = threading.Lock()
        self.frames, self.channels, self.samplerate = 0, 1, 0
        for block, rate in blocks:
            _check_finite(source, block)
            self._store.write(block.tobytes())
            self.frames += len(block)
            self.channels, self.samplerate = block.shape[1], rate
            if self._store.tell() > MOST_DECODED_BYTES:
                raise SpkverError(
                    f"{source}: over {MOST_DECODED_BYTES >> 30} GiB when decoded. "
                    "Convert it to FLAC, or split it."
                )

    def is_compressed(self) -> bool:
        return False  # any more

    def stretch(self, source: Source, first: int, frames: int) -> Iterator[np.ndarray]:
        """Float32 blocks of shape (frames, channels)."""
        frame_bytes, step = 4 * self.channels, BLOCK_SAMPLES // self.channels
        for start in range(first, first + frames, step):
            with self._lock:
                self._store.seek(start * frame_bytes)
                data = self._store.read(min(step, first + frames - start) * frame_bytes)
            yield np.frombuffer(data, np.float32).reshape(-1, self.channels).copy()


OpenAudio = InPlace | Decoded


@contextmanager
def open_audio(source: Source) -> Iterator[OpenAudio]:
    """The whole recording behind a source. Any fault in it becomes a SpkverError."""
    try:
        content = read_content(source)
        file = _open_in_place(source, content)
        if file is not None and file.can_seek():
            with file:
                _check_header(source, file)
                yield file
        else:
            if file is not None:
                file.close()
            decoded = _decode(source.recording(), source.stamp(), content, os.getpid())
            _check_header(source, decoded)
            yield decoded
    except FileNotFoundError:
        raise SpkverError(f"{source}: no such file. Correct the path.") from None
    except OSError as error:
        raise SpkverError(f"{source}: {error.strerror}. Check the path and its rights.") from None
    except soundfile.LibsndfileError as error:
        raise damaged(source, error.error_string) from None


def probe(source: Source) -> Header:
    """Check the audio behind a source, and give its length and channels."""
    with open_audio(source) as file:
        check_whole(source, file)
        return Header(file.frames / file.samplerate, file.channels)


def check_whole(source: Source, file: OpenAudio) -> None:
    """Read as little as will show that the samples are all there, and are numbers."""
    if isinstance(file, InPlace) and (file.format == "FLAC" or file.holds_floats()):
        first = 0 if file.holds_floats() else max(file.frames - FLAC_TAIL_FRAMES, 0)
        for _ in file.stretch(source, first, file.frames - first):
            pass


def _open_in_place(source: Source, content: Content) -> InPlace | None:
    """The file as libsndfile opens it, or None if it is one for PyAV."""
    if content.head.startswith(STREAM_MAGICS):
        return None
    if is_joined_wav(content):
        raise SpkverError(
            f"{source}: holds several WAV files, one after another. Join them with an audio "
            "editor or, if they are a Kaldi archive, give each one's offset in wav.scp."
        )
    try:
        file = InPlace(content.for_libsndfile())
    except soundfile.LibsndfileError as error:
        if content.head.startswith(SPHERE_MAGIC):
            raise damaged(source, error.error_string) from None
        return None
    no_length = file.frames == UNKNOWN_FRAMES or (not file.frames and is_unfinished_wav(content))
    if no_length or file.subtype.startswith("MPEG"):
        file.close()
        return None
    if is_cut_short(file, content, bool(source.command)):
        file.close()
        raise truncated(source)
    return file


# Neighbouring segments share a recording, so the last two are kept until their stamps change. A
# forked process must not share the store's file position, hence the process id.
@lru_cache(maxsize=2)
def _decode(source: Source, stamp: str, content: Content, process: int) -> Decoded:
    if (file := _open_in_place(source, content)) is not None:
        with file:
            blocks = file.stretch(source, 0, file.frames)
            return Decoded(source, ((block, file.samplerate) for block in blocks))
    from spkver.data.containers import decode

    return Decoded(source, decode(source, content))


def _check_finite(source: Source, block: np.ndarray) -> None:
    if not np.isfinite(block).all():
        raise SpkverError(f"{source}: has NaN or infinite samples. Export the audio again.")


def _check_header(source: Source, file: OpenAudio) -> None:
    if not file.frames:
        raise SpkverError(f"{source}: empty, a header with no samples. Leave it out.")
    if not LOWEST_RATE <= file.samplerate <= HIGHEST_RATE:
        raise SpkverError(
            f"{source}: a sample rate of {file.samplerate} Hz is outside "
            f"{LOWEST_RATE} to {HIGHEST_RATE} Hz. Repair its header."
        )
    if file.frames > 3600 * LONGEST_FILE_HOURS * file.samplerate:
        raise SpkverError(f"{source}: lasts over {LONGEST_FILE_HOURS} hours. Split it.")
