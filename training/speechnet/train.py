"""Train the speech detector's weights, on one core. See docs/methods-speech.md."""

import time
from pathlib import Path
from typing import Annotated

import numpy as np
import torch
import typer
from labels import SPEECH, UNSURE
from model import SpeechNet
from music import Band
from sources import read, read_all, read_readers
from torch.nn.functional import binary_cross_entropy_with_logits

from examples import Examples
from spkver.storage import save_arrays

SOUNDS = ("clock", "dog", "fire", "waves")
BATCH, PEAK_RATE, WARM_UP = 32, 4e-3, 50
NO_TALK_WEIGHT = 2.0
"""An error counts this much more in an example that has no speech at all."""


def load_sources(librispeech: Path, sounds: Path, share: Path) -> Examples:
    readers = read_readers(librispeech)
    recordings = [
        [read(sounds / f"{name}.opus") for name in SOUNDS],
        read_all(share, "sonic-pi/samples/*.flac"),
        read_all(share, "scummvm/drascula/audio/*.ogg", seconds=90),
    ]
    rng = np.random.default_rng(0)
    return Examples(readers, recordings, Band(share / "sounds/sf2/FluidR3_GM.sf2", rng), rng)


def loss(odds: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    speech = labels == SPEECH
    weights = (labels != UNSURE) * torch.where(speech.any(1, keepdim=True), 1, NO_TALK_WEIGHT)
    return binary_cross_entropy_with_logits(odds, speech.float(), weights)


def train(inputs: np.ndarray, labels: np.ndarray, updates: int, out: Path) -> None:
    """Write the weights so far to `out` after every tenth of the updates."""
    torch.set_num_threads(1)
    torch.manual_seed(0)
    model, rng = SpeechNet(), np.random.default_rng(0)
    optimiser = torch.optim.AdamW(
        model.parameters(), betas=(0.9, 0.98), weight_decay=0.05, fused=True
    )
    for part in np.array_split(np.arange(updates), min(10, updates)):
        total = 0.0
        for update in part:
            batch = rng.integers(len(inputs), size=BATCH)
            odds = model(torch.from_numpy(inputs[batch]).float())
            value = loss(odds, torch.from_numpy(labels[batch]))
            model.zero_grad()
            value.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
            rate = PEAK_RATE * min((update + 1) / WARM_UP, 1.4 * (1 - update / updates), 1)
            optimiser.param_groups[0]["lr"] = float(rate)
            optimiser.step()
            total += value.item() / len(part)
        save_arrays(out, {name: x.half().numpy() for name, x in model.state_dict().items()})
        print(f"update {part[-1] + 1}: loss {total:.4f}, {time.process_time():.0f} s", flush=True)


def main(
    librispeech: Annotated[Path, typer.Argument(help="LibriSpeech, in its own layout.")],
    sounds: Annotated[Path, typer.Argument(help=f"A folder with an .opus for each of {SOUNDS}.")],
    out: Annotated[Path, typer.Argument(help="The weights file to write.")],
    share: Annotated[Path, typer.Option(help="Where Debian's data is.")] = Path("/usr/share"),
    examples: Annotated[int, typer.Option(min=1)] = 30_000,
    updates: Annotated[int, typer.Option(min=1)] = 12_000,
) -> None:
    """Draw the examples, and then learn from them."""
    source = load_sources(librispeech, sounds, share)
    inputs, labels = zip(*(source.draw() for _ in range(examples)), strict=True)
    train(np.stack(inputs), np.stack(labels), updates, out)


if __name__ == "__main__":
    typer.run(main)
