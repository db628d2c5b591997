"""The speech detector in torch. spkver/speech/detector.py runs the same layers in numpy."""

import torch
from torch import nn
from torch.nn.functional import pad, relu

from spkver.speech.detector import DILATIONS
from spkver.speech.features import FRAMES_PER_STEP, WIDTH

CHANNELS, HIDDEN = 48, 24


def random_matrix(*shape: int, gain: float = 1) -> nn.Parameter:
    return nn.Parameter(gain * torch.randn(shape) / shape[-2] ** 0.5)


class Linear(nn.Module):
    """Its weight is (inputs, outputs), as numpy multiplies it."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = random_matrix(inputs, outputs, gain=0.7)
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x @ self.weight + self.bias


class Block(nn.Module):
    """Looks `gap` steps back and ahead, and adds what it finds to its input."""

    def __init__(self, gap: int) -> None:
        super().__init__()
        self.gap = gap
        self.taps = random_matrix(3, CHANNELS, HIDDEN, gain=0.7)
        self.bias = nn.Parameter(torch.zeros(HIDDEN))
        self.back = random_matrix(HIDDEN, CHANNELS, gain=0.3)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        past, now, future = (x @ tap for tap in self.taps)
        past = pad(past, (0, 0, self.gap, -self.gap))
        future = pad(future, (0, 0, -self.gap, self.gap))
        return x + relu(past + now + future + self.bias) @ self.back


class SpeechNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first = Linear(WIDTH, CHANNELS)
        self.blocks = nn.Sequential(*map(Block, DILATIONS))
        self.last = Linear(CHANNELS, FRAMES_PER_STEP)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        """From (batch, steps, WIDTH) features to (batch, frames) log-odds."""
        return self.last(relu(self.blocks(relu(self.first(inputs))))).flatten(1)
