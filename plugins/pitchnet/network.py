"""The forward pass in numpy."""

from typing import NamedTuple

import numpy as np

from spkver import Arrays

BINS, BINS_PER_OCTAVE, LOWEST = 88, 24, 47.0
"""The F0 grid: quarter tones from 47 to 580 Hz."""


def to_hertz(position: np.ndarray) -> np.ndarray:
    return LOWEST * np.exp2(position / BINS_PER_OCTAVE)


def to_position(hertz: float) -> float:
    return BINS_PER_OCTAVE * np.log2(hertz / LOWEST)


def dilations(blocks: int) -> list[int]:
    """How many steps apart the three taps of each residual block are."""
    return [2 ** (block % 5) for block in range(blocks)]


class Outputs(NamedTuple):
    """For each frame. Its voices are in order of pitch, and a lone voice fills every place."""

    pitch: np.ndarray
    """(frames, talkers, BINS) logits."""
    voices: np.ndarray
    """(frames, talkers + 1) logits of the number of voices."""
    timbre: np.ndarray
    """(frames, talkers, n): vectors that lie close together for one talker. Empty for one."""


class Network:
    """The layers of training/pitchnet/model.py, under the names that torch gives them."""

    def __init__(self, weights: Arrays) -> None:
        self.weights = {name: array.astype(np.float32) for name, array in weights.items()}
        self.talkers = len(weights["pitch.bias"]) // (2 * BINS)
        self.dilations = dilations(sum(name.endswith("back.weight") for name in weights))
        self.reach = sum(self.dilations)
        """No output depends on features more than this many steps away."""

    def __call__(self, features: np.ndarray) -> Outputs:
        """From (steps, WIDTH) features. Inside, time is the last axis, so that shifts are cheap."""
        x = _relu(self._linear("first", features.T))
        for index in range(len(self.dilations)):
            x += self._block(index, x)
        x, shape = _relu(x).T, (2 * len(features), self.talkers, -1)
        pitch = self._head("pitch", x).reshape(shape)
        timbre = self._head("timbre", x).reshape(shape) if self.talkers > 1 else pitch[..., :0]
        return Outputs(pitch, self._head("count", x).reshape(len(pitch), -1), timbre)

    def _linear(self, name: str, x: np.ndarray) -> np.ndarray:
        y = self.weights[f"{name}.weight"] @ x
        y += self.weights[f"{name}.bias"][:, None]
        return y

    def _block(self, index: int, x: np.ndarray) -> np.ndarray:
        gap = self.dilations[index]
        past, now, future = self._linear(f"blocks.{index}.taps", x).reshape(3, -1, x.shape[1])
        now[:, gap:] += past[:, :-gap]
        now[:, :-gap] += future[:, gap:]
        return self.weights[f"blocks.{index}.back.weight"] @ _relu(now)

    def _head(self, name: str, x: np.ndarray) -> np.ndarray:
        y = x @ self.weights[f"{name}.weight"].T
        y += self.weights[f"{name}.bias"]
        return y


def _relu(x: np.ndarray) -> np.ndarray:
    return np.maximum(x, 0, out=x)
