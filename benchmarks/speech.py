"""Measure hum removal, bandwidth, speech detection and the splitting of calls.

    SPKVER_CORPORA=... python benchmarks/speech.py [--other FOLDER]... [--speech FOLDER]...

Prints Markdown tables, from the `dev` speakers of `field` and `phone`. Each `--other` folder holds
sounds that are not speech, and each `--speech` folder holds clean speech. Times are process CPU
time on one thread, the fastest of several repeats.
"""

import argparse
import sys
import time
import timeit
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

import numpy as np
import soundfile
from measuring import corpora, print_table
from threadpoolctl import threadpool_limits

from spkver.channels import responses, sounds
from spkver.channels.channel import Channel
from spkver.channels.handset import Handset
from spkver.channels.mixing import add_at, add_stretch, change_speed, rms
from spkver.data.audio import resample
from spkver.speech.band import bandwidth
from spkver.speech.detector import detect_speech
from spkver.speech.hum import find_hum, remove_hum
from spkver.speech.spectra import RATE
from spkver.speech.turns import split_talkers

sys.path.append(str(Path(__file__).parents[1] / "training" / "speechnet"))
from calls import draw_call
from labels import SPEECH, label_frames
from sources import read

RECORDINGS = 30
"""For each condition and length."""
Rows = Iterator[list[object]]


@cache
def dev_tests(corpus: str) -> dict[tuple[str, str], list[Path]]:
    """Files by condition and length."""

    def table(name: str) -> dict[str, str]:
        file = corpora() / corpus / "dev" / "test" / name
        return dict(map(str.split, file.read_text().splitlines())) if file.exists() else {}

    conditions, lengths, groups = table("utt2cond"), table("utt2length"), defaultdict(list)
    for utterance, file in table("wav.scp").items():
        groups[conditions[utterance], lengths.get(utterance, "10s")].append(Path(file))
    return {key: files[:RECORDINGS] for key, files in sorted(groups.items())}


def clean_speech(length: str) -> list[np.ndarray]:
    return [read(file) for file in dev_tests("field")["clean", length]]


def percent(flags: list) -> str:
    return f"{100 * np.mean(flags):.1f}"


def condition_rows() -> Rows:
    for (condition, length), files in (dev_tests("field") | dev_tests("phone")).items():
        if length not in ("2s", "10s", "15s"):
            continue
        lines, edges, shares, calls = [], [], [], []
        for file in files:
            audio, rate = soundfile.read(file, dtype="float32")
            hertz = find_hum(resample(audio, rate, RATE))
            audio = remove_hum(audio, rate, hertz)
            narrow = resample(audio, rate, RATE)
            speech = detect_speech(narrow)
            lines.append(len(hertz))
            edges.append(bandwidth(audio, rate, speech))
            shares.append(speech.mean())
            calls.append(split_talkers(narrow, speech)[1] > 0.5)
        band = "{:.0f} to {:.0f}".format(*np.percentile(edges, [5, 95]))
        yield [condition, length, int(np.median(lines)), band, percent(shares), percent(calls)]


def hum_rows(rng: np.random.Generator) -> Rows:
    for length in ("2s", "15s"):
        errors = []
        for speech in clean_speech(length):
            speech = remove_hum(speech, RATE, find_hum(speech))
            buzz = sounds.buzz(RATE, rng)
            noisy = add_at(speech, buzz - buzz.mean(), 15)
            error = remove_hum(noisy, RATE, find_hum(noisy)) - speech
            errors.append(20 * np.log10(rms(noisy - speech) / rms(error)))
        yield [length, *np.percentile(errors, [50, 10])]


def kept(clean: list[np.ndarray], heard: list[np.ndarray]) -> str:
    pairs = zip(map(label_frames, clean), map(detect_speech, heard), strict=True)
    return percent(
        np.concatenate([found[labels[: len(found)] == SPEECH] for labels, found in pairs])
    )


def kept_rows(folders: list[Path], music: np.ndarray | None, rng: np.random.Generator) -> Rows:
    clean = clean_speech("15s")
    channels = {
        "clean": lambda x: x,
        "handset": lambda x: Handset.draw(rng)(x, RATE, rng),
        "room": lambda x: Channel(RATE, room=responses.room(RATE, rng))(x, rng),
        "GSM": lambda x: Channel(RATE, codec="gsm")(x, rng),
        "pink noise at 0 dB": lambda x: add_at(x, sounds.pink_noise(len(x), rng), 0),
        "second talker at 3 dB": lambda x: add_stretch(x, clean[rng.integers(len(clean))], 3, rng),
    }
    if music is not None:
        channels["first --other at 5 dB"] = lambda x: add_stretch(x, music, 5, rng)
    for name, channel in channels.items():
        yield [name, kept(clean, [channel(x) for x in clean])]
    fast = [change_speed(x, 1.45) for x in clean]
    yield ["1.45 times as fast and high", kept(fast, fast)]
    for folder in folders:
        recordings = read_folder(folder)
        yield [folder.name, kept(recordings, recordings)]


@cache
def read_folder(folder: Path) -> list[np.ndarray]:
    """The first minute of up to 100 files."""
    files = sorted(file for file in folder.iterdir() if file.suffix in (".wav", ".ogg", ".mp3"))
    return [read(file, 60) for file in files[:100]]


def other_rows(folders: list[Path]) -> Rows:
    for folder in folders:
        found = [detect_speech(audio) for audio in read_folder(folder)]
        flags = np.concatenate(found)
        yield [folder.name, len(flags) / 6000, 60 * flags.mean(), max(map(np.sum, found)) / 100]


def call_rows(rng: np.random.Generator) -> Rows:
    readers = clean_speech("45s")
    for name, talkers, apart in (("one", 1, False), ("two", 2, False), ("two, apart", 2, True)):
        for seconds in (4, 10, 30):
            split, purity = [], []
            for _ in range(60):
                chosen = rng.choice(len(readers), talkers, replace=False)
                call = draw_call([readers[i] for i in chosen], seconds, rng, apart)
                speech = detect_speech(call.audio)
                found, probability = split_talkers(call.audio, speech)
                agreement = np.mean(found[speech] == call.talkers[speech])
                split.append(probability > 0.5)
                purity.append(max(agreement, 1 - agreement))
            yield [name, seconds, percent(split), percent(purity) if talkers == 2 else ""]


def time_rows(rng: np.random.Generator) -> Rows:
    jobs = defaultdict(list)
    for file in dev_tests("field")["clean", "15s"][:20]:
        wide, rate = soundfile.read(file, 160_000, dtype="float32")
        audio = resample(wide, rate, RATE)
        speech, buzzing = detect_speech(audio), add_at(audio, sounds.buzz(RATE, rng), 15)
        jobs["find_hum"].append((find_hum, audio))
        jobs["remove_hum at 16 kHz"].append((remove_hum, wide, rate, find_hum(audio)))
        jobs["bandwidth at 16 kHz"].append((bandwidth, wide, rate, speech))
        jobs["detect_speech"].append((detect_speech, audio))
        jobs["split_talkers"].append((split_talkers, audio, speech))
        jobs["find_hum, with a buzz"].append((find_hum, buzzing))
        jobs["remove_hum at 16 kHz, with a buzz"].append(
            (remove_hum, wide, rate, find_hum(buzzing))
        )
    for name, calls in jobs.items():
        timers = [timeit.Timer(partial(*call), timer=time.process_time) for call in calls]
        yield [name, 1000 * np.mean([min(timer.repeat(10, 1)) for timer in timers])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--other", type=Path, action="append", default=[])
    parser.add_argument("--speech", type=Path, action="append", default=[])
    args, rng = parser.parse_args(), np.random.default_rng(0)
    music = np.concatenate(read_folder(args.other[0])) if args.other else None
    with threadpool_limits(1):
        headings = ["condition", "length", "median lines", "bandwidth", "speech %", "two talkers %"]
        print_table(headings, condition_rows())
        print_table(["length", "median cut in buzz, dB", "10th percentile"], hum_rows(rng))
        print_table(["speech", "kept %"], kept_rows(args.speech, music, rng))
        print_table(
            ["sounds", "minutes", "s a minute", "most in a file, s"], other_rows(args.other)
        )
        print_table(["talkers", "seconds", "two talkers %", "purity %"], call_rows(rng))
        print_table(["function", "ms for 10 s"], time_rows(rng))


if __name__ == "__main__":
    main()
