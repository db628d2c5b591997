"""Which frames hold speech, by a small convolutional network. training/speechnet trains it."""

from functools import cache
from pathlib import Path

import numpy as np

from spkver.storage import load_arrays

from .features import FRAMES_PER_STEP, PEAK_REACH, features
from .spectra import HOP, moving_sum

WEIGHTS = Path(__file__).with_name("speechnet.safetensors")
DILATIONS = (1, 2, 4, 8, 16, 3)
"""How many steps apart the three taps of each residual block are."""
REACH = sum(DILATIONS) + PEAK_REACH + 4
"""No output depends on audio more than this many steps away."""
BLOCK = 640
"""Steps that are analysed at once, so that memory is bounded."""
THRESHOLD = -1.5
"""The log-odds above which a frame is speech, if sure speech is within NEAR frames of it."""
SURE, SURE_REACH, NEAR = 2.0, 10, 150
"""Sure speech has mean log-odds above SURE, over SURE_REACH frames on either side."""


def detect_speech(audio: np.ndarray) -> np.ndarray:
    """A flag for each 10 ms frame of audio at 8 kHz."""
    odds = speech_log_odds(audio).astype(float)
    sure = moving_sum(odds, SURE_REACH) > SURE * (2 * SURE_REACH + 1)
    return (odds > THRESHOLD) & (moving_sum(sure.astype(int), NEAR) > 0)


def speech_log_odds(audio: np.ndarray) -> np.ndarray:
    """The network's output for each frame. Blocks overlap, so that their seams leave no trace."""
    frames = len(audio) // HOP
    steps = -(-frames // FRAMES_PER_STEP)
    odds = np.empty((steps, FRAMES_PER_STEP), np.float32)
    for start in range(0, steps, BLOCK):
        first, stop = max(start - REACH, 0), min(start + BLOCK + REACH, steps)
        outputs = run_network(_weights(), features(audio, first, stop))
        odds[start : start + BLOCK] = outputs[start - first :][:BLOCK]
    return odds.ravel()[:frames]


def run_network(weights: dict[str, np.ndarray], inputs: np.ndarray) -> np.ndarray:
    """(steps, FRAMES_PER_STEP) log-odds, by the layers of training/speechnet/model.py."""

    def linear(name: str, x: np.ndarray) -> np.ndarray:
        y = x @ weights[f"{name}.weight"]
        y += weights[f"{name}.bias"]
        return y

    x = np.maximum(linear("first", inputs), 0)
    for index, gap in enumerate(DILATIONS):
        past, now, future = x @ weights[f"blocks.{index}.taps"]
        now[gap:] += past[:-gap]
        now[:-gap] += future[gap:]
        now += weights[f"blocks.{index}.bias"]
        x += np.maximum(now, 0, out=now) @ weights[f"blocks.{index}.back"]
    return linear("last", np.maximum(x, 0))


@cache
def _weights() -> dict[str, np.ndarray]:
    return {name: array.astype(np.float32) for name, array in load_arrays(WEIGHTS).items()}
