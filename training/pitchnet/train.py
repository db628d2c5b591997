"""Train pitchnet's weights for one or two talkers, on one core. See docs/pitch.md."""

import time
from collections import deque
from pathlib import Path
from typing import Annotated

import numpy as np
import torch
import typer
from labels import label_speaker
from model import PitchNet, loss

from examples import Examples
from spkver.storage import save_arrays

SHAPES = {
    1: {"width": 128, "hidden": 24, "blocks": 4},
    2: {"width": 192, "hidden": 56, "blocks": 6},
}
UPDATES = {1: 14_000, 2: 20_000}
BATCH, POOL = 16, 8000
"""An update makes two new examples for each talker, and learns from BATCH of the last POOL."""
PEAK_RATE, WARM_UP = 1.6e-3, 100


def make_optimisers(model: PitchNet) -> list[torch.optim.Optimizer]:
    """Muon for the large matrices, Adam for the rest."""
    matrices, others = [], []
    for name, parameter in model.named_parameters():
        large = parameter.ndim == 2 and not name.startswith(("count", "timbre"))
        (matrices if large else others).append(parameter)
    return [
        torch.optim.Muon(matrices, weight_decay=0.03, adjust_lr_fn="match_rms_adamw"),
        torch.optim.Adam(others, betas=(0.9, 0.98), fused=True),
    ]


def batch_loss(model: PitchNet, batch: list[tuple[np.ndarray, np.ndarray]]) -> torch.Tensor:
    inputs, f0 = (torch.from_numpy(np.stack(side)) for side in zip(*batch, strict=True))
    with torch.autocast("cpu", torch.bfloat16):
        outputs = model(inputs.bfloat16())
    return loss(*outputs, f0)


def train(examples: Examples, updates: int, out: Path) -> None:
    """Write the weights so far to `out` after every twentieth of the updates."""
    torch.set_num_threads(1)
    torch.manual_seed(0)
    model = PitchNet(examples.talkers, **SHAPES[examples.talkers])
    optimisers = make_optimisers(model)
    pool = deque((examples.draw() for _ in range(50 * BATCH)), POOL)
    for part in np.array_split(np.arange(updates), min(20, updates)):
        total = 0.0
        for update in part:
            pool.extend(examples.draw() for _ in range(2 * examples.talkers))
            value = batch_loss(model, [pool[i] for i in examples.rng.choice(len(pool), BATCH)])
            model.zero_grad()
            value.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 2)
            rate = PEAK_RATE * min((update + 1) / WARM_UP, 1.2 * (1 - update / updates), 1)
            for optimiser in optimisers:
                optimiser.param_groups[0]["lr"] = float(rate)
                optimiser.step()
            total += value.item() / len(part)
        save_arrays(out, {name: x.half().numpy() for name, x in model.state_dict().items()})
        print(f"update {part[-1] + 1}: loss {total:.3f}, {time.process_time():.0f} s", flush=True)


def main(
    librispeech: Annotated[Path, typer.Argument(help="LibriSpeech, in its own layout.")],
    out: Annotated[Path, typer.Argument(help="The weights file to write.")],
    talkers: Annotated[int, typer.Option(min=1, max=2)] = 1,
    updates: Annotated[int | None, typer.Option(min=1, help=f"[default: {UPDATES}]")] = None,
) -> None:
    """Train on the speakers that speakers.txt names, and on synthetic voices."""
    speakers = []
    for name in Path(__file__).with_name("speakers.txt").read_text().split():
        if not (files := sorted(librispeech.glob(f"*/{name}/*/*.flac"))):
            raise typer.BadParameter(f"{librispeech} has no recordings of speaker {name}.")
        speakers.append(label_speaker(files))
    examples = Examples(speakers, talkers, np.random.default_rng(talkers))
    train(examples, updates or UPDATES[talkers], out)


if __name__ == "__main__":
    typer.run(main)
