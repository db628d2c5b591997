"""Audio as mono float32 samples, with full scale at 1, at the rate that the caller asks for."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from spkver.data.source import Source
from spkver.errors import SpkverError

__all__ = ["Source", "as_audio", "load_audio", "resample"]

LONGEST_HOURS = 6


def load_audio(source: Source | Path | str, rate: int, channel: int | None = None) -> np.ndarray:
    """Read a file, or just the stretch that a Source names. Channels count from 1."""
    from spkver.data.decoding import open_audio, read_blocks

    source = source if isinstance(source, Source) else Source(Path(source))
    if channel is not None:
        source = replace(source, channel=channel)
    with open_audio(source) as file:
        column = channel_index(source, file.channels, "with --channel 1 (in Python, channel=1)")
        first = min(round(source.start * file.samplerate), file.frames)
        last = file.frames if source.end is None else round(source.end * file.samplerate)
        frames = max(min(last, file.frames) - first, 0)
        check_length(source, frames / file.samplerate)
        if first:
            file.seek(first)
        blocks = (block[:, column] for block in read_blocks(source, file, frames))
        resampled = _resample_blocks(blocks, file.samplerate, rate)
        return _join(resampled, capacity=frames * rate // file.samplerate + 1)


def channel_index(source: Source, channels: int, remedy: str) -> int:
    """The source's column among `channels`. The remedy says how the caller's user names one."""
    if source.channel is None and channels > 1:
        raise SpkverError(f"{source}: has {channels} channels. Name the one to use {remedy}.")
    if source.channel is not None and not 1 <= source.channel <= channels:
        raise SpkverError(
            f"{source}: has no channel {source.channel}. It has {channels}, counted from 1."
        )
    return (source.channel or 1) - 1


def check_length(source: Source, seconds: float) -> None:
    if seconds > 3600 * LONGEST_HOURS:
        raise SpkverError(f"{source}: over {LONGEST_HOURS} hours at once. Cut it into segments.")


def resample(audio: np.ndarray, rate: int, new_rate: int) -> np.ndarray:
    if rate == new_rate:
        return audio
    import soxr

    return soxr.resample(audio, rate, new_rate)


def as_audio(array: ArrayLike, rate: int, new_rate: int) -> np.ndarray:
    """Check and convert samples that are already in memory. Integers are taken as PCM."""
    samples = np.asarray(array)
    if not rate > 0:
        raise SpkverError(f"The sample rate must be a positive number of hertz, not {rate}.")
    if samples.dtype.kind not in "iuf" or not samples.size or not samples.ndim:
        raise SpkverError("The audio is empty or not real numbers. Pass an array of samples.")
    if samples.size != max(samples.shape):
        raise SpkverError(
            f"Audio of shape {samples.shape} has several channels. Pass one, such as audio[:, 0]."
        )
    audio = samples.ravel().astype(np.float32, copy=False)
    if samples.dtype.kind != "f":
        # No format holds 64-bit PCM: such an array comes from a list of 16-bit values.
        full_scale = 2.0 ** (8 * samples.itemsize - 1 if samples.itemsize < 8 else 15)
        audio = audio / full_scale - (samples.dtype.kind == "u")
    if not np.isfinite(audio).all():
        raise SpkverError("The audio has NaN or infinite samples. Remove or replace them.")
    return resample(audio, rate, new_rate)


def _resample_blocks(
    blocks: Iterable[np.ndarray], rate: int, new_rate: int
) -> Iterator[np.ndarray]:
    if rate == new_rate:
        yield from blocks
        return
    import soxr

    stream = soxr.ResampleStream(rate, new_rate, 1)
    for block in blocks:
        yield stream.resample_chunk(np.ascontiguousarray(block))
    yield stream.resample_chunk(np.empty(0, np.float32), last=True)


def _join(blocks: Iterable[np.ndarray], capacity: int) -> np.ndarray:
    """Like np.concatenate, without holding the samples twice."""
    audio, filled = np.empty(capacity, np.float32), 0
    for block in blocks:
        audio[filled : filled + len(block)] = block
        filled += len(block)
    return audio[:filled]
