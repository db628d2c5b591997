"""Decoding, with PyAV, what libsndfile cannot read or would cut short.

FFmpeg gets an open file and never a name. It may use only the formats listed here, none of which
refers to other files, and no protocol. So it cannot follow a playlist or an address.
"""

from collections.abc import Iterator
from itertools import chain, groupby
from types import SimpleNamespace
from typing import Any, BinaryIO

import av
import numpy as np

from spkver.data.content import Content, damaged, in_memory, truncated
from spkver.data.ogg import ends_within_a_page, split_chain
from spkver.data.source import Source
from spkver.data.truncation import is_cut_wav, is_unfinished_wav
from spkver.errors import SpkverError

FORMATS = "aac,ac3,aiff,amr,ape,asf,au,avi,caf,eac3,flac,flv,matroska,mov,mp3,mpegts,ogg,w64,wav,wv"
RESTRICTIONS = {"format_whitelist": FORMATS, "protocol_whitelist": "none"}
STATE_THEIR_DURATION = {"ape", "asf", "flac", "matroska", "mp4", "wv"}
# A codec pads or trims the ends, so the audio may be this much shorter than declared.
PADDING_SECONDS = 0.15
XING_FRAME_BYTES = 500
# In a pause, AMR sends 20 ms packets of at most this size, which FFmpeg does not decode.
AMR_PAUSE_BYTES, AMR_PACKETS_PER_SECOND = 7, 50


def decode(source: Source, content: Content) -> Iterator[tuple[np.ndarray, int]]:
    """All the audio, as float32 blocks of shape (frames, channels), each with the rate.

    Files that were joined end to end may differ in format. All get the first one's.
    """
    frames = (frame for part in _parts(source, content) for frame in _frames(source, part))
    try:
        first = None
        for _, alike in groupby(frames, _format_of):
            frame = next(alike)
            first = first or frame
            resampler = av.AudioResampler("flt", first.layout, first.rate)
            for each in chain([frame], alike, [None]):  # None asks for what is left
                yield from map(_block, resampler.resample(each))
    except (av.FFmpegError, ValueError) as error:
        raise damaged(source, getattr(error, "strerror", error)) from None


def _parts(source: Source, content: Content) -> list[Content]:
    if not content.head.startswith(b"OggS"):
        return [content]
    with content.open() as file:
        parts = split_chain(file.read())
    if any(map(ends_within_a_page, parts)):
        raise damaged(source, "it ends in the middle of a page")
    return [in_memory(part) for part in parts]


def _frames(source: Source, content: Content) -> Iterator[Any]:
    """The decoded frames of the one audio track. Raises if they end too early."""
    with content.open() as file, _open(file, is_unfinished_wav(content)) as container:
        track = _audio_track(source, container)
        # A packet that is not whole may be the end of a pipe, unless the header counted them.
        packets_are_counted = track.frames or "mp4" in container.format.name
        reached, audio_bytes, decoded, skipped = 0.0, 0, 0, 0
        for packet in container.demux():
            reached = max(reached, _end_time(packet))
            if packet.stream.index != track.index:
                continue
            if packet.is_corrupt and packets_are_counted:
                raise truncated(source)
            audio_bytes += packet.size
            try:
                yield from _decode_packet(packet, track.codec_context)
                decoded += 1
            except av.InvalidDataError:
                # Between joined MP3 files lie their tags, which are not audio.
                if container.format.name != "mp3":
                    raise
                skipped += 1
        if skipped > decoded:
            raise damaged(source, "most of it cannot be decoded")
        if _is_cut_short(content, container, track, reached, audio_bytes):
            raise truncated(source)


def _open(file: BinaryIO, ignore_length: bool) -> Any:
    """The file's name is hidden, so that only its content decides the format."""

    def seek(offset: int, whence: int) -> int:
        try:
            return file.seek(offset, whence)
        except (OSError, ValueError, OverflowError):  # a damaged header points outside the file
            return -1

    nameless: Any = SimpleNamespace(read=file.read, seek=seek, tell=file.tell)
    options = RESTRICTIONS | ({"ignore_length": "1"} if ignore_length else {})
    return av.open(nameless, "r", container_options=options)


def _is_cut_short(
    content: Content, container: Any, track: Any, reached: float, audio_bytes: int
) -> bool:
    """FFmpeg gives a duration even where it can only estimate one from the file's size."""
    formats = set(container.format.name.split(","))
    if "wav" in formats:
        return is_cut_wav(content)
    seconds = (container.duration or 0) / av.time_base
    if reached + PADDING_SECONDS >= seconds:
        return False
    if "mp3" in formats:
        # An estimate accounts for the bytes that are there, and a Xing header for more.
        declared_bytes = seconds * (track.codec_context.bit_rate or 0) / 8
        has_header = bool(track.start_time)
        return has_header and declared_bytes > 1.01 * audio_bytes + XING_FRAME_BYTES
    return bool(formats & STATE_THEIR_DURATION)


def _end_time(packet: Any) -> float:
    if packet.pts is None:
        return 0.0
    return float((packet.pts + (packet.duration or 0)) * packet.time_base)


def _decode_packet(packet: Any, codec: Any) -> list[Any]:
    if codec.name.startswith("amr") and 0 < packet.size <= AMR_PAUSE_BYTES:
        return [_pause(codec.sample_rate)]
    return packet.decode()


def _audio_track(source: Source, container: Any) -> Any:
    tracks = [stream for stream in container.streams.audio if stream.codec_context]
    if not tracks:
        raise damaged(source, "it has no audio track in a known codec")
    if len(tracks) > 1:
        raise SpkverError(f"{source}: has {len(tracks)} audio tracks. Export the one to use.")
    return tracks[0]


def _pause(rate: int) -> Any:
    silence = np.zeros((1, rate // AMR_PACKETS_PER_SECOND), np.float32)
    frame = av.AudioFrame.from_ndarray(silence, "fltp", "mono")
    frame.sample_rate = rate
    return frame


def _format_of(frame: Any) -> tuple[str, str, int]:
    return frame.format.name, frame.layout.name, frame.sample_rate


def _block(frame: Any) -> tuple[np.ndarray, int]:
    return frame.to_ndarray().reshape(frame.samples, -1), frame.sample_rate
