"""Audio as mono float32 samples, with full scale at 1."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from numbers import Real
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from spkver.data.audio_names import format_audio_name, parse_audio_name
from spkver.data.source import HIGHEST_RATE, LOWEST_RATE, Source
from spkver.errors import SpkverError

__all__ = [
    "Audio",
    "Source",
    "as_audio",
    "format_audio_name",
    "load_audio",
    "parse_audio_name",
    "read_audio",
    "resample",
]

Audio = str | os.PathLike[str] | Source | ArrayLike

LONGEST_HOURS = 6
HIGHEST_KEPT_RATE = 48_000
MOST_CHANNELS = 64
MAX_OVERSHOOT_SECONDS = 0.5  # as in Kaldi's extract-segments
CHANNEL_REMEDY = "with --channel 1 or as FILE:1 (in Python, channel=1)"
ARRAY = Source(Path("the array"))  # how messages name samples that were passed in memory


def read_audio(
    audio: Audio,
    *,
    rate: int | None = None,
    channel: int | None = None,
    start: float = 0.0,
    end: float | None = None,
) -> tuple[np.ndarray, int]:
    """The samples of a file, a Source or an array, at their own rate, and that rate.

    Rates above 48 kHz are brought down to it. `rate` is for arrays only. Channels count from 1,
    and times are seconds. A name such as `call.wav:B@10-40`, or a Source, keeps its own channel
    and time range: the arguments are used where it has none.
    """
    if isinstance(audio, str | os.PathLike):
        audio = parse_audio_name(audio)
    source = audio if isinstance(audio, Source) else ARRAY
    if source.channel is None:
        source = replace(source, channel=channel)
    if not source.start and source.end is None:
        source = replace(source, start=start, end=end)
    if not isinstance(audio, Source):
        samples, rate = _read_array(audio, rate, source)
    elif rate is None:
        samples, rate = _read_source(source, None)
    else:
        raise SpkverError(f"{source}: a file states its own sample rate. Leave out `rate`.")
    if not len(samples):
        raise SpkverError(f"{source}: the time range holds no samples. Give a longer one.")
    return samples, rate


def load_audio(source: Source | Path | str, rate: int, channel: int | None = None) -> np.ndarray:
    """Read a file, or just the stretch that a Source names. Channels count from 1."""
    source = source if isinstance(source, Source) else Source(Path(source))
    if channel is not None:
        source = replace(source, channel=channel)
    return _read_source(source, rate)[0]


def _read_source(source: Source, rate: int | None) -> tuple[np.ndarray, int]:
    """With no rate asked for, the audio keeps its own, and the times must lie within it."""
    from spkver.data.decoding import open_audio

    with open_audio(source) as file:
        column = channel_index(source, file.channels, CHANNEL_REMEDY)
        if rate is None:
            rate = min(file.samplerate, HIGHEST_KEPT_RATE)
            source = clip_times(source, file.frames / file.samplerate)
        spans = source.spans(file.frames, file.samplerate)
        frames = sum(count for _, count in spans)
        check_length(source, frames / file.samplerate)
        blocks = (block[:, column] for span in spans for block in file.stretch(source, *span))
        capacity = frames * rate // file.samplerate + 1
        return _join(_resample_blocks(blocks, file.samplerate, rate), capacity), rate


def _read_array(array: ArrayLike, rate: int | None, part: Source) -> tuple[np.ndarray, int]:
    if rate is None:
        raise SpkverError("Samples need their rate in Hz. Pass it too, as in rate=16000.")
    samples = _from_array(array, rate, part)
    rate = round(rate)
    ((first, frames),) = clip_times(part, len(samples) / rate).spans(len(samples), rate)
    check_length(part, frames / rate)
    kept_rate = min(rate, HIGHEST_KEPT_RATE)
    return resample(samples[first : first + frames], rate, kept_rate), kept_rate


def clip_times(source: Source, seconds: float, remedy: str = "Correct the times.") -> Source:
    """Check a source's times against the audio's length. An end just past it is moved to it."""
    end = seconds if source.end is None else source.end
    if not (0 <= source.start < min(end, seconds) and end <= seconds + MAX_OVERSHOOT_SECONDS):
        raise SpkverError(
            f"The segment from {source.start:g} to {end:g} s is not within {source}, which lasts "
            f"{seconds:g} s. {remedy}"
        )
    return replace(source, end=seconds) if end > seconds else source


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
    """Check mono samples that are already in memory, and bring them to a new rate."""
    return resample(_from_array(array, rate, ARRAY), rate, new_rate)


def _from_array(array: ArrayLike, rate: int, part: Source) -> np.ndarray:
    """One channel of an array, as floats. Integers are taken as PCM."""
    if not (isinstance(rate, Real) and LOWEST_RATE <= rate <= HIGHEST_RATE):
        raise SpkverError(
            f"The sample rate must be a positive number of hertz, from {LOWEST_RATE} to "
            f"{HIGHEST_RATE}, not {rate!r}."
        )
    try:
        samples = np.asarray(array)
    except ValueError:  # rows of different lengths
        samples = np.empty(0)
    if samples.dtype.kind not in "iuf" or not samples.size or not samples.ndim:
        raise SpkverError("The audio is empty or not real numbers. Pass an array of samples.")
    samples = _one_channel(samples, part)
    with np.errstate(over="ignore"):
        audio = np.ascontiguousarray(samples, np.float32)
    if samples.dtype.kind != "f":
        # No format holds 64-bit PCM: such an array comes from a list of 16-bit values.
        full_scale = 2.0 ** (8 * samples.itemsize - 1 if samples.itemsize < 8 else 15)
        audio = audio / full_scale - (samples.dtype.kind == "u")
    if not np.isfinite(audio).all():
        raise SpkverError("The audio has NaN or infinite samples. Remove or replace them.")
    return audio


def _one_channel(samples: np.ndarray, part: Source) -> np.ndarray:
    """Time runs along the longest axis, so both (N, 2) and (2, N) have two channels."""
    time_axis = int(np.argmax(samples.shape))
    channels = np.moveaxis(samples, time_axis, -1).reshape(-1, samples.shape[time_axis])
    if len(channels) > MOST_CHANNELS or np.squeeze(samples).ndim > 2:
        raise SpkverError(
            f"An array of shape {samples.shape} is not one recording. Pass samples of shape "
            "(N,), (N, channels) or (channels, N)."
        )
    if len(channels) > 1 and part.channel is None:
        index = ", ".join(":" if axis == time_axis else "0" for axis in range(samples.ndim))
        raise SpkverError(
            f"Audio of shape {samples.shape} has several channels. Pass one, such as "
            f"audio[{index.removesuffix(', :')}], or name one with channel=1."
        )
    return channels[channel_index(part, len(channels), CHANNEL_REMEDY)]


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
