"""The forward pass in numpy."""

import numpy as np

from spkver import Arrays

BINS, BINS_PER_OCTAVE, LOWEST = 88, 24, 47.0
"""The F0 grid: quarter tones from 47 to 580 Hz."""


def to_hertz(position: np.ndarray) -> np.ndarray:
    return LOWEST * np.exp2(position / BINS_PER_OCTAVE)


def dilations(blocks: int) -> list[int]:
    """How many steps apart the three taps of each residual block are."""
    return [2 ** (block % 5) for block in range(blocks)]


class Network:
    """The layers of training/pitchnet/model.py, under the names that torch gives them.

    Calling it gives a state for each step, from which three heads describe the step's two frames.
    A frame has a place for each talker. Its voices are in order of pitch, and a lone voice fills
    every place.
    """

    def __init__(self, weights: Arrays) -> None:
        self.matrices = _with_biases(weights)
        self.talkers = len(weights["pitch.bias"]) // (2 * BINS)
        self.dilations = dilations(sum(name.endswith("back.weight") for name in weights))
        self.reach = sum(self.dilations)
        """No output depends on features more than this many steps away."""

    def __call__(self, features: np.ndarray) -> np.ndarray:
        """States (width + 1, steps) from features (steps, WIDTH).

        Time is the last axis, so that shifts are cheap. The last row is 1, and picks up the biases.
        """
        first = self.matrices["first"]
        x = np.empty((len(first) + 1, len(features)), np.float32)
        x[-1] = 1
        np.matmul(first[:, :-1], features.T, out=x[:-1])
        x[:-1] += first[:, -1:]
        _relu(x)
        for index in range(len(self.dilations)):
            x[:-1] += self._block(index, x)
        return _relu(x)

    def count(self, states: np.ndarray) -> np.ndarray:
        """(frames, talkers + 1) logits of the number of voices."""
        return self._head("count", states).reshape(-1, self.talkers + 1)

    def pitch(self, states: np.ndarray) -> np.ndarray:
        """(frames, talkers, BINS) logits."""
        return self._head("pitch", states).reshape(-1, self.talkers, BINS)

    def timbre(self, states: np.ndarray) -> np.ndarray:
        """(frames, talkers, n): vectors that lie close together for one talker. Empty for one."""
        frames = 2 * states.shape[1]
        if self.talkers == 1:
            return np.empty((frames, 1, 0), np.float32)
        return self._head("timbre", states).reshape(frames, self.talkers, -1)

    def _block(self, index: int, x: np.ndarray) -> np.ndarray:
        gap = self.dilations[index]
        taps = (self.matrices[f"blocks.{index}.taps"] @ x).reshape(3, -1, x.shape[1])
        # Shifting all rows as one run is quicker. What would spill into the next row is cleared.
        taps[0, :, -gap:] = taps[2, :, :gap] = 0
        past, now, future = taps.reshape(3, -1)
        now[gap:] += past[:-gap]
        now[:-gap] += future[gap:]
        return self.matrices[f"blocks.{index}.back"] @ _relu(taps[1])

    def _head(self, name: str, states: np.ndarray) -> np.ndarray:
        return states.T @ self.matrices[name].T


def _with_biases(weights: Arrays) -> Arrays:
    """Each layer's matrix in single precision, with its bias, if it has one, as a last column."""
    matrices = {}
    for layer in {name.rpartition(".")[0] for name in weights}:
        parts = [weights[name] for name in (f"{layer}.weight", f"{layer}.bias") if name in weights]
        matrices[layer] = np.column_stack(parts).astype(np.float32)
    return matrices


def _relu(x: np.ndarray) -> np.ndarray:
    # numpy compares with a row of zeros twice as fast as with a single zero.
    return np.maximum(x, np.zeros(x.shape[1], np.float32), out=x)
