"""A tracker that notes each call in $PROBE_LOG, and misbehaves as the file `fault` there says."""

import os
import signal
import time
from pathlib import Path

import numpy as np

import spkver


class Probe(spkver.Tracker):
    name = "probe"

    class Options(spkver.Options):
        scale: float = 1

    def track(self, audio, rate):
        log = Path(os.environ["PROBE_LOG"])
        with log.open("a") as stream:
            stream.write(f"{os.getpid()}\n")
        fault, _, after = (log.parent / "fault").read_text().partition(" ")
        if fault and len(log.read_text().split()) >= int(after):
            misbehave(fault, log.parent / "fault")
        frames = audio[: len(audio) // 80 * 80].reshape(-1, 80)
        crossings = np.count_nonzero(np.diff(frames > 0), axis=1)
        return spkver.PitchTrack(np.arange(len(frames)) / 100, self.options.scale * 9 * crossings)


def misbehave(fault, file):
    if fault == "raise":
        raise ValueError("out of tune")
    if fault == "hang":
        time.sleep(600)
    if fault == "die-once":
        file.write_text("")
    os.kill(os.getpid(), signal.SIGKILL)


@spkver.hookimpl
def spkver_trackers():
    return [Probe]
