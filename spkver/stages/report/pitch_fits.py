"""A few enrolled speakers' pitch, and the densities of the models that were fitted to it."""

import numpy as np

from spkver.pitch.ltm import LTM
from spkver.plugin import Arrays
from spkver.runner.shards import open_store
from spkver.stages.experiment import Experiment

HERTZ = np.geomspace(40, 600, 241)
SHOWN = 6
Fits = dict[str, tuple[np.ndarray, np.ndarray, dict[str, np.ndarray]]]


def pitch_fits(exp: Experiment) -> Fits:
    """By title: a speaker's voiced F0, `HERTZ`, and each model's density of log F0 there."""
    if not (names := exp.system.members("pitch")):
        return {}
    tracks = open_store(exp.path / "tracks/eval/enroll")
    stores = {name: open_store(exp.path / "models" / name / "eval/enroll") for name in names}
    utterances = exp.utterances("eval/enroll")
    speakers = sorted({u.speaker for u in utterances})
    fits: Fits = {}
    for speaker in speakers[:: max(len(speakers) // SHOWN, 1)][:SHOWN]:
        stored = (tracks[u.id].load() or {} for u in utterances if u.speaker == speaker)
        own = [track["f0"][:, 0] for track in stored]
        title, densities = speaker[-30:], {}
        for name, store in stores.items():
            model, kind = store[speaker].load(), exp.system.subsystems[name].author.name
            if model and kind == "ltm":
                ltm = LTM(*(float(model[field]) for field in LTM._fields))
                densities[name] = ltm.density(np.log(HERTZ))
                title += f": {ltm.halved:.0%} halved, {ltm.doubled:.0%} doubled"
            elif model and kind == "gaussian":
                densities[name] = _normal_in_hertz(model)
        if (f0 := np.concatenate(own)).any():
            fits[title] = f0[f0 > 0], HERTZ, densities
    return fits


def _normal_in_hertz(model: Arrays) -> np.ndarray:
    z = (HERTZ - model["mean"]) / model["std"]
    return HERTZ * np.exp(-0.5 * z**2) / (model["std"] * np.sqrt(2 * np.pi))
