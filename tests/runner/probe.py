"""A tracker and a subsystem that note each call in $PROBE_LOG, and misbehave when told to.

The file `fault` beside the log holds a fault, a step, and how many calls of that step come first.
A fault that strikes says so in the file `struck`.
"""

import os
import signal
import time
from pathlib import Path

import numpy as np

import spkver
from spkver.plugin.options import OnlyScoring


def called(step):
    log = Path(os.environ["PROBE_LOG"])
    with log.open("a") as stream:
        stream.write(f"{step} {os.getpid()}\n")
    order = (log.parent / "fault").read_text().split()
    if order and order[1] == step and log.read_text().split().count(step) > int(order[2]):
        misbehave(order[0], log.parent)


def misbehave(fault, folder):
    (folder / "struck").write_text(fault)
    if fault == "raise":
        raise ValueError("out of tune")
    if fault == "hang":
        time.sleep(600)
    if fault == "die-once":
        (folder / "fault").write_text("")
    os.kill(os.getpid(), signal.SIGKILL)


class Probe(spkver.Tracker):
    name = "probe"

    class Options(spkver.Options):
        scale: float = 1

    def track(self, audio, rate):
        called("track")
        frames = audio[: len(audio) // 80 * 80].reshape(-1, 80)
        crossings = np.count_nonzero(np.diff(frames > 0), axis=1)
        return spkver.PitchTrack(np.arange(len(frames)) / 100, self.options.scale * 9 * crossings)


def spectrum(recording):
    audio = recording.audio(8000)
    frames = audio[: len(audio) // 64 * 64].reshape(-1, 64)
    return {"bands": np.log(np.mean(np.abs(np.fft.rfft(frames * np.hanning(64))), axis=0) + 1e-6)}


class Colour(spkver.Subsystem):
    name = "colour"

    class Options(spkver.Options):
        spread: float = 1
        copies: bool = False
        power: OnlyScoring[float] = 2

    def train(self, data):
        called("train")
        data = data.copies() if self.options.copies else data
        bands = [stored.load()["bands"] for stored in data.compute(spectrum)]
        self.state = {"deviation": np.std(bands, axis=0) ** self.options.spread}

    def represent(self, recording):
        called("represent")
        return spectrum(recording)

    def enrol(self, recordings):
        called("enrol")
        return {"bands": np.mean([spectrum(one)["bands"] for one in recordings], axis=0)}

    def score(self, models, test):
        called("score")
        gaps = (np.array([m["bands"] for m in models]) - test["bands"]) / self.state["deviation"]
        return -np.log(np.mean(np.abs(gaps) ** self.options.power, axis=1) + 1e-3)


@spkver.hookimpl
def spkver_trackers():
    return [Probe]


@spkver.hookimpl
def spkver_subsystems():
    return [Colour]
