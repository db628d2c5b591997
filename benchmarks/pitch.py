"""Score and time every installed tracker, and the peers, on the pitch sets.

    SPKVER_CORPORA=... python benchmarks/pitch.py [--only NAME]... [--repeats N]

Prints Markdown tables. Every tracker has its default options and one thread. The peers search
60 to 500 Hz: Praat's "To Pitch (ac)" through parselmouth, RAPT from pysptk, and SwiftF0 with
confidence 0.5 as its voicing threshold. A peer that is not installed is left out.

Errors are on the files as they are, which a spkver tracker gets resampled to its own rate. Times
are process CPU time on samples in memory at 8 kHz, the fastest of the repeats, after a warm-up.
"""

import argparse
import os
import sys
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import numpy as np
import soundfile
from threadpoolctl import threadpool_limits

from spkver import PitchTrack, SpkverError, Tracker
from spkver.data.audio import resample
from spkver.pitch.metrics import align, score_one_talker, score_two_talkers
from spkver.plugin.registry import Registry

Method = Callable[[np.ndarray, int], PitchTrack]
Clip = tuple[np.ndarray, int, np.ndarray]
FLOOR, CEILING, TIMED_RATE = 60, 500, 8000
SETS = ("arctic", "librispeech")
CONDITIONS = ("clean", "phone", "noisy")
MIXTURES = ("mixed-close", "mixed-separated")
MEASURES = ("gpe", "fpe", "rmse_hz", "frame_error", "track_error")


def praat() -> Method:
    import parselmouth

    def track(audio: np.ndarray, rate: int) -> PitchTrack:
        pitch = parselmouth.Sound(audio, rate).to_pitch_ac(0.01, FLOOR, pitch_ceiling=CEILING)
        return PitchTrack(pitch.xs(), pitch.selected_array["frequency"])

    return track


def rapt() -> Method:
    import pysptk

    def track(audio: np.ndarray, rate: int) -> PitchTrack:
        f0 = pysptk.rapt(audio * 32767, rate, rate // 100, FLOOR, CEILING)
        return PitchTrack(np.arange(len(f0)) / 100 + 0.01, f0)  # the offset at which it does best

    return track


def swift() -> Method:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    from swift_f0 import SwiftF0

    model = SwiftF0(threads=1)

    def track(audio: np.ndarray, rate: int) -> PitchTrack:
        pitch = model.detect(audio, rate, FLOOR, CEILING)
        return PitchTrack(pitch.timestamps, np.where(pitch.confidence >= 0.5, pitch.pitch_hz, 0))

    return track


def plugin(kind: type[Tracker], **options: int) -> Method:
    tracker = kind(**options)
    return lambda audio, rate: tracker.track(resample(audio, rate, tracker.rate), tracker.rate)


def methods(talkers: int, only: list[str] | None) -> dict[str, Method]:
    """Praat and RAPT always run, as the yardsticks of time."""
    makers: dict[str, Callable[[], Method]] = {"Praat": praat}
    if talkers == 1:
        makers |= {"RAPT": rapt, "SwiftF0": swift}
    for name, entry in sorted(Registry().entries.items()):
        if issubclass(entry.plugin, Tracker):
            if "talkers" in entry.plugin.Options.model_fields:
                makers[name] = partial(plugin, entry.plugin, talkers=talkers)
            elif talkers == 1:
                makers[name] = partial(plugin, entry.plugin)
    ready = {}
    for name, make in makers.items():
        if not only or name in (*only, "Praat", "RAPT"):
            try:
                method = make()
                method(np.sin(np.arange(TIMED_RATE, dtype=np.float32) / 8) / 2, TIMED_RATE)
                ready[name] = method
            except (ImportError, SpkverError, ValueError) as error:
                print(f"Leaving out {name}: {error}", file=sys.stderr)
    return ready


@cache
def read_clips(folder: Path) -> list[Clip]:
    files = sorted(folder.glob("*.wav"))
    return [(*soundfile.read(f, dtype="float32"), np.loadtxt(f.with_suffix(".f0"))) for f in files]


def errors(method: Method, folder: Path) -> dict[str, float]:
    pairs = [align(truth, method(audio.copy(), rate)) for audio, rate, truth in read_clips(folder)]
    return (score_two_talkers if folder.name in MIXTURES else score_one_talker)(pairs)


def speeds(all_methods: dict[str, Method], folder: Path, repeats: int) -> dict[str, float]:
    """Times real time. The methods take turns, so that a drift of the machine's speed hits all."""
    clips = [resample(audio, rate, TIMED_RATE) for audio, rate, _ in read_clips(folder)]
    seconds = sum(map(len, clips)) / TIMED_RATE
    best = dict.fromkeys(all_methods, 0.0)
    for _ in range(repeats):
        for name, method in all_methods.items():
            start = time.process_time()
            for audio in clips:
                method(audio, TIMED_RATE)
            best[name] = max(best[name], seconds / (time.process_time() - start))
    return best


def print_row(*cells: object) -> None:
    texts = [f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells]
    print("| " + " | ".join(texts) + " |", flush=True)


def print_head(title: str, *columns: str) -> None:
    print(f"\n{title}\n")
    print_row("tracker", *columns)
    print("|---" * (len(columns) + 1) + "|")


def print_speeds(title: str, speed: dict[str, float], yardstick: str) -> None:
    print_head(title, "times real time", f"CPU time against {yardstick}'s")
    for name, value in speed.items():
        print_row(name, f"{value:,.0f}", speed.get(yardstick, np.nan) / value)


def one_talker(root: Path, trackers: dict[str, Method], repeats: int) -> None:
    for name in SETS:
        print_head(f"One talker, {name}: `ffe` in %", *CONDITIONS, "fine error on clean, cents")
        for tracker, method in trackers.items():
            scores = [errors(method, root / name / condition) for condition in CONDITIONS]
            print_row(tracker, *(score["ffe"] for score in scores), scores[0]["fine_cents"])
    speed = speeds(trackers, root / "arctic" / "phone", repeats)
    print_speeds("One talker: speed on arctic/phone", speed, "RAPT")


def two_talkers(root: Path, trackers: dict[str, Method], repeats: int) -> None:
    for name in SETS:
        print_head(f"Two talkers, {name}: mean (close / separated). Praat follows one", *MEASURES)
        for tracker, method in trackers.items():
            close, apart = (errors(method, root / name / mixture) for mixture in MIXTURES)
            pairs = [(close[measure], apart[measure]) for measure in MEASURES]
            print_row(tracker, *(f"{(a + b) / 2:.1f} ({a:.1f} / {b:.1f})" for a, b in pairs))
    speed = speeds(trackers, root / "librispeech" / "mixed-close", repeats)
    print_speeds("Two talkers: speed on librispeech/mixed-close", speed, "Praat")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", action="append", metavar="NAME", help="a tracker to run")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    root = Path(os.environ.get("SPKVER_CORPORA", ""), "pitch").expanduser()
    if not (root / "arctic").is_dir():
        sys.exit("Set SPKVER_CORPORA to the folder that holds pitch/arctic and pitch/librispeech.")
    for talkers, report in ((1, one_talker), (2, two_talkers)):
        trackers = methods(talkers, args.only)
        with threadpool_limits(1):
            report(root, trackers, args.repeats)


if __name__ == "__main__":
    main()
