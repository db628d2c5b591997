"""Reading what format 1 stored. It has no checksums, so its values are checked instead."""

import hashlib
import json
from typing import Any

import numpy as np

from spkver.scoring.calibration import Calibration
from spkver.storage import Arrays, nest, unnest
from spkver.system.fusion import Fusion

BOUND = 12.0
"""Its number of calibration trials was not stored. This is what 160,000 nontargets support."""
LARGEST = 1e12
"""No stored number comes near it, and a flip of a high bit of an exponent goes far beyond."""


def identity(config: dict[str, Any], states: dict[str, Arrays]) -> str:
    """The name under which its voiceprints know a system."""
    digest = hashlib.sha256(json.dumps(config, sort_keys=True).encode())
    for name in sorted(states):
        for key, array in sorted(states[name].items()):
            digest.update(f"{name}/{key}".encode() + array.tobytes())
    return digest.hexdigest()


def upgrade_system(header: dict[str, Any], arrays: Arrays) -> tuple[dict[str, Any], Fusion | None]:
    """The header as it is written today, and the fusion."""
    states = {name: unnest(f"states/{name}", arrays) for name in header["subsystems"]}
    _check_range(arrays)
    for name, state in states.items():
        arrays |= nest(f"states/{name}", _supervector_additions(state))
    upgraded = header | {"identity": identity(header["config"], states)}
    if not (old := unnest("fusion", arrays)):
        return upgraded, None
    calibration = Calibration.linear(
        old["weights"], old["centres"], old["lows"], old["highs"], BOUND
    )
    if old["weights"].shape != (1 + len(header["measures"]), 1 + len(states)):
        raise ValueError("the fusion does not fit the subsystems")
    return upgraded, Fusion(header["subsystems"], header["measures"], calibration)


def _supervector_additions(state: Arrays) -> Arrays:
    """What a supervector's state lacks: its UBM saw all its features, and it knew no voices."""
    if not state.keys() >= {"ubm/means", "directions", "gains"}:
        return {}
    return {
        "feature_means": state["ubm/means"].astype(np.float32),
        "feature_deviations": np.sqrt(state["ubm/variances"]).astype(np.float32),
        "voice": np.zeros((len(state["gains"]), 0), np.float32),
    }


def upgrade_models(models: dict[str, Arrays]) -> None:
    """Mark as unknown what a voiceprint's models did not hold, and check the rest.

    Raises a ValueError if they hold what the built-in subsystems cannot have made.
    """
    for name, model in models.items():
        _check_range(model)
        if model.keys() == {"vector", "likeness", "channel"}:  # a supervector
            sound = abs(np.linalg.norm(model["channel"]) - 1) < 1e-3 and abs(model["likeness"]) <= 1
            model |= dict.fromkeys(
                ("length", "typicality", "size", "consistency"), np.array(np.nan)
            )
            model["voice"] = np.zeros(0, np.float32)
        elif model.keys() in ({"natural"}, {"slopes", "offsets"}):  # gmm-ubm
            sound, model["typicality"] = True, np.array(np.nan)
        elif model.keys() >= {"mean", "std", "halved", "whole"}:  # ltm, in log Hz
            sound = 0 < model["mean"] < 10 and 0.01 < model["std"] < 5
        else:
            sound = True
        if not sound:
            raise ValueError(f"the model of '{name}' is out of range")


def _check_range(arrays: Arrays) -> None:
    for name, array in arrays.items():
        if array.dtype.kind == "f" and not np.abs(array).max(initial=0) < LARGEST:
            raise ValueError(f"'{name}' is out of range")
