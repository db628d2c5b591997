"""The network in torch, and its loss. Activations are (clips, steps, channels)."""

import torch
from spkver_plugins.pitchnet.features import WIDTH
from spkver_plugins.pitchnet.network import BINS, BINS_PER_OCTAVE, LOWEST, dilations
from torch import Tensor, nn
from torch.nn import functional

TIMBRE = 8
"""The length of the vector by which the two-talker network tells voices apart."""


class Block(nn.Module):
    """A residual convolution over three steps, `dilation` apart."""

    def __init__(self, width: int, hidden: int, dilation: int) -> None:
        super().__init__()
        self.dilation = dilation
        self.taps, self.back = nn.Linear(width, 3 * hidden), nn.Linear(hidden, width, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        past, now, future = self.taps(x).chunk(3, dim=-1)
        past = functional.pad(past, (0, 0, self.dilation, -self.dilation))
        future = functional.pad(future, (0, 0, -self.dilation, self.dilation))
        return x + self.back((past + now + future).relu())


class PitchNet(nn.Module):
    def __init__(self, talkers: int, width: int, hidden: int, blocks: int) -> None:
        super().__init__()
        self.talkers = talkers
        self.first = nn.Linear(WIDTH, width)
        self.blocks = nn.Sequential(*(Block(width, hidden, gap) for gap in dilations(blocks)))
        self.pitch = nn.Linear(width, 2 * talkers * BINS)
        self.count = nn.Linear(width, 2 * (talkers + 1))
        self.timbre = nn.Linear(width, 2 * talkers * TIMBRE) if talkers > 1 else None

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor | None]:
        """The pitch, count and timbre of the plugin's `Network`, for each clip."""
        x = self.blocks(self.first(x).relu()).relu()
        shape = len(x), 2 * x.shape[1], self.talkers, -1
        timbre = self.timbre(x).view(shape) if self.timbre else None
        return self.pitch(x).view(shape), self.count(x).view(*shape[:2], -1), timbre


def pitch_loss(logits: Tensor, f0: Tensor) -> Tensor:
    """Cross-entropy against a narrow bell round each true F0; (n, BINS) and (n,)."""
    position = (BINS_PER_OCTAVE * torch.log2(f0 / LOWEST)).clamp(0, BINS - 1)[:, None]
    near = (position.round() + torch.arange(-2, 3)).clamp(0, BINS - 1)
    bell = (-0.5 * ((near - position) / 0.65) ** 2).softmax(dim=1)
    return -(logits.float().log_softmax(dim=1).gather(1, near.long()) * bell).sum()


def timbre_loss(timbre: Tensor, owner: Tensor, heard: Tensor) -> Tensor:
    """Each voice's timbre should be nearer to its own talker's mean than to the other's."""
    timbre, owner, heard = timbre.float().flatten(1, 2), owner.flatten(1), heard.flatten(1)
    member = functional.one_hot(owner, 2) * heard[..., None].float()
    means = member.mT @ timbre / (member.sum(dim=1)[..., None] + 1e-3)
    logits = timbre @ means.mT - 0.5 * means.square().sum(dim=-1)[:, None]
    both = (member.sum(dim=1) > 0).all(dim=1)
    apart = -(logits.log_softmax(dim=-1) * member)[both].sum()
    return apart + 0.02 * ((timbre - member @ means).square().sum(dim=-1) * heard).sum()


def loss(pitch: Tensor, count: Tensor, timbre: Tensor | None, f0: Tensor) -> Tensor:
    """The loss per frame. `f0` is (clips, frames, talkers); a lone voice is both low and high."""
    sure, voiced = ~f0.isnan().any(dim=-1), f0 > 0
    low, low_owner = torch.where(voiced, f0, torch.inf).min(dim=-1)
    high, high_owner = torch.where(voiced, f0, 0).max(dim=-1)
    heard = sure & voiced.any(dim=-1)
    truth = torch.stack([low, high][: f0.shape[-1]], dim=-1)
    total = pitch_loss(pitch[heard].flatten(0, 1), truth[heard].flatten()) / f0.shape[-1]
    counts = voiced.sum(dim=-1)
    total += 2 * functional.cross_entropy(count[sure].float(), counts[sure], reduction="sum")
    if timbre is not None:
        owner = torch.stack([low_owner, high_owner], dim=-1)
        total += 0.3 * timbre_loss(timbre, owner, heard[..., None].expand_as(owner))
    return total / sure.numel()
