"""What the calibration knows of each side of a trial, whatever the subsystems are.

A side is a vector: the seconds of speech, the bandwidth in Hz, the probability of a second
talker, and then the description of the acoustics.
"""

from collections.abc import Sequence

import numpy as np

from spkver.cepstral.acoustics import BANDS, COLOUR, DEPTH
from spkver.plugin.recording import WIDEBAND_HERTZ
from spkver.storage import Arrays
from spkver.system.hearing import Heard

SECONDS, BANDWIDTH, TWO_TALKERS, ACOUSTICS = 0, 1, 2, slice(3, None)
UNKNOWN = np.full(3 + 2 * BANDS, np.nan, np.float32)
PREFIX = "sides"
TOLERANCES = {
    f"{PREFIX}/{side}_{end}_typicality": tolerance
    for side in ("model", "test")
    for end, tolerance in (("treble", 1.4), ("bass", 4.0))
}
"""A system that has only met telephone speech is unfamiliar with anything wider, at either end."""
SPECTRAL = [f"{PREFIX}/colour_gap", *(name for name in TOLERANCES if "bass" in name)]
"""Measures that say something of the voice's spectrum, and so stay out of the `pitch` score."""


def describe_side(recordings: Sequence[Heard]) -> np.ndarray:
    """Of one test, or of all of a model's recordings. It reads no audio."""
    seconds = np.array([heard.speech_seconds for heard in recordings])
    hearings = [heard.hearing for heard in recordings]
    rows = [np.r_[h["bandwidth"], h["two_talkers"], h["acoustics"]] for h in hearings]
    return np.r_[seconds.sum(), np.average(rows, 0, seconds + 1e-9)].astype(np.float32)


def summarise_side(side: np.ndarray) -> dict[str, float | bool]:
    wideband = bool(side[BANDWIDTH] > WIDEBAND_HERTZ)
    return {"speech_seconds": round(float(side[SECONDS]), 2), "wideband": wideband}


def side_measures(models: np.ndarray, tests: np.ndarray) -> Arrays:
    """(trials,) measures, from each trial's two sides: (trials, size) twice."""
    measures = {"two_talkers": tests[:, TWO_TALKERS]}
    for name, sides in (("model", models), ("test", tests)):
        measures[f"{name}_length"] = np.log(sides[:, SECONDS] + 0.1)
        measures[f"{name}_band"] = np.clip(sides[:, BANDWIDTH], 4000, 7000)
        measures[f"{name}_depth"] = sides[:, ACOUSTICS][:, DEPTH].mean(axis=1)
        colour = sides[:, ACOUSTICS][:, COLOUR]
        measures[f"{name}_bass_typicality"] = colour[:, 2:6].mean(axis=1) - colour[:, 0]
        measures[f"{name}_treble_typicality"] = -np.clip(sides[:, BANDWIDTH] / 1000 - 4, 0, 1)
    gaps = models[:, ACOUSTICS] - tests[:, ACOUSTICS]
    for name, part in (("depth_gap", DEPTH), ("colour_gap", COLOUR)):
        measures[name] = np.log(np.mean(gaps[:, part] ** 2, axis=1) + 0.01)
    return {f"{PREFIX}/{name}": values for name, values in measures.items()}
