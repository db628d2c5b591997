"""Finding the pairs of utterances that hold the same audio, in time linear in their number."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache

import numpy as np
import polars as pl

from spkver.data.audio import load_audio, resample
from spkver.data.decoding import OpenAudio
from spkver.data.fingerprint import Landmarks, agree, find_landmarks, is_steady
from spkver.data.source import Source
from spkver.data.utterance import Utterance

# Utterances are searched from end to end until these allowances are used up. Of the rest only the
# beginning is, which finds any copy, and any excerpt of one that was searched whole.
UNCOMPRESSED_HOURS, COMPRESSED_HOURS, BEGINNING_SECONDS = 10, 4, 2.5
# A landmark in more utterances than this belongs to a prompt or to hold music.
MOST_OWNERS = 64
# Neighbouring segments are often padded into each other by less than this.
LEAST_OVERLAP_SECONDS = 1.0
WINDOWS, WINDOW_SECONDS, LEAST_AGREEMENT = 4, 1.5, 0.85
# Only the low band is compared, finely sampled, so that a shift of part of a sample does no harm.
LOW_BAND_RATE, RATE = 4000, 16000

Pair = tuple[int, int]
# Takes a table with the columns first and second, and keeps the rows that are of interest.
Filter = Callable[[pl.DataFrame], pl.DataFrame]


class Fingerprints:
    """The landmarks of each source, gathered while its audio is open to be checked."""

    def __init__(self) -> None:
        self.landmarks: dict[Source, Landmarks] = {}
        self._seconds_left = {False: 3600.0 * UNCOMPRESSED_HOURS, True: 3600.0 * COMPRESSED_HOURS}

    def add(self, utterance: Utterance, file: OpenAudio) -> None:
        source, compressed = utterance.source, file.is_compressed()
        if source in self.landmarks:
            return
        if utterance.seconds <= self._seconds_left[compressed]:
            self._seconds_left[compressed] -= utterance.seconds
        else:
            source = source.excerpt(0, BEGINNING_SECONDS)
        spans = source.spans(file.frames, file.samplerate)
        blocks = (block for span in spans for block in file.stretch(source, *span))
        mono = (block[:, (source.channel or 1) - 1] for block in blocks)
        self.landmarks[utterance.source] = find_landmarks(mono, file.samplerate, utterance.seconds)


def find_duplicates(
    utterances: Sequence[Utterance], fingerprints: Fingerprints, wanted: Filter
) -> set[Pair]:
    """The wanted pairs of indices whose audio is the same, or overlaps.

    An utterance pairs with itself too.
    """
    schema = {"first": pl.UInt32, "second": pl.UInt32}
    by_name = pl.DataFrame(list(_overlaps(utterances)), schema, orient="row")
    found = set(wanted(by_name).select("first", "second").rows())
    landmarks = [fingerprints.landmarks[utterance.source] for utterance in utterances]
    suggested = wanted(_suggestions(landmarks)).sort("first", "second")
    for first, second, shift in suggested.select("first", "second", "shift").rows():
        if (first, second) not in found and _same(utterances[first], utterances[second], shift):
            found.add((first, second))
    return found


def _overlaps(utterances: Sequence[Utterance]) -> Iterator[Pair]:
    """The pairs, in both orders, that name the same stretch of one channel of one file."""
    real_path = cache(os.path.realpath)
    stretches = defaultdict(list)
    for index, utterance in enumerate(utterances):
        yield index, index
        source = utterance.source
        name = source.command or real_path(source.path.parent), source.path.name
        for start, end in _stretches(utterance):
            stretches[name, source.offset, source.channel or 1].append((start, end, index))
    for own in stretches.values():
        running: list[tuple[float, float, int]] = []
        for start, end, index in sorted(own):
            running = [other for other in running[-MOST_OWNERS:] if other[1] > start]
            for other_start, other_end, other in running:
                if _is_enough(min(end, other_end) - start, end - start, other_end - other_start):
                    yield from ((index, other), (other, index))
            running.append((start, end, index))


def _stretches(utterance: Utterance) -> list[tuple[float, float]]:
    source = utterance.source
    return (
        source.stretches() if source.marks else [(source.start, source.start + utterance.seconds)]
    )


def _is_enough(overlap: float, *lengths: float) -> bool:
    return overlap >= min(LEAST_OVERLAP_SECONDS, 0.9 * min(lengths))


def _suggestions(found: list[Landmarks]) -> pl.DataFrame:
    """Pairs that share landmarks, with the time in the first at which the second would start."""
    table = pl.DataFrame(
        {
            "key": np.concatenate([np.zeros(0, np.int64), *(own.keys for own in found)]),
            "time": np.concatenate([np.zeros(0), *(own.times for own in found)]),
            "first": np.repeat(np.arange(len(found)), [len(own.keys) for own in found]),
        },
        schema_overrides={"first": pl.UInt32},
    )
    table = table.filter(pl.col("key").is_duplicated()).unique(["key", "first"], keep="first")
    table = table.filter(pl.len().over("key") <= MOST_OWNERS)
    pairs = table.join(table.rename({"first": "second"}), on="key", suffix="_second")
    shift = (pl.col("time") - pl.col("time_second")).round(3).alias("shift")
    votes = pairs.filter(pl.col("first") != pl.col("second")).group_by("first", "second", shift)
    ranked = votes.len().sort("len", "shift", descending=True)
    return ranked.unique(["first", "second"], keep="first")


def _same(first: Utterance, second: Utterance, shift: float) -> bool:
    """Whether they agree all along their overlap. A shared ring tone agrees only at first."""
    start, end = max(shift, 0), min(first.seconds, second.seconds + shift)
    if not _is_enough(end - start, first.seconds, second.seconds):
        return False
    count = min(WINDOWS, int(np.ceil((end - start) / WINDOW_SECONDS)))
    length = min(WINDOW_SECONDS, end - start)
    verdicts = []
    for time in np.linspace(end - length, start, count):
        ours = _window(first.source, time, length)
        verdict = agree(ours, _window(second.source, time - shift, length), RATE)
        if not is_steady(ours, RATE):
            verdicts.append(verdict)
            if len(verdict) and not verdict.any():
                return False
    frames = np.concatenate([np.zeros(0, bool), *verdicts])
    return len(frames) > 0 and frames.mean() >= LEAST_AGREEMENT


def _window(source: Source, start: float, length: float) -> np.ndarray:
    low_band = load_audio(source.excerpt(max(start, 0), start + length), LOW_BAND_RATE)
    return resample(low_band, LOW_BAND_RATE, RATE)
