"""Train the trackers that can be trained, on mixtures that are never scored.

Such a tracker has a method `train(mixtures)`, which takes pairs of audio and F0 (frames, 2) and
returns options.

Reads `mixtures/train/`; uses `multipitch.trackers`; writes `models/<tracker>.json`.
"""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import Field, field_validator

from spkver import Experiment, Names, Options, Task

from .common import load_reference, mixtures, trackers


class Multipitch(Options):
    trackers: Names = Field(["gct-tvgmm"], min_length=1, description="Plugins, or sections.")

    @field_validator("trackers")
    @classmethod
    def _can_name_folders(cls, names: list[str]) -> list[str]:
        if any("/" in name or name.startswith(".") for name in names):
            raise ValueError("a name may not hold a slash or start with a dot")
        return names


OPTIONS = {"multipitch": Multipitch}


def plan(exp: Experiment) -> Iterator[Task]:
    for name, tracker in trackers(exp).items():
        if hasattr(tracker, "train"):
            model = f"models/{name}.json"
            work = partial(train, exp, tracker, model)
            yield Task(
                name,
                work,
                reads=["mixtures/train"],
                options={"set": sorted(tracker.options.model_fields_set)},
                plugins=[tracker],
                writes=[model],
            )


def train(exp: Experiment, tracker: Any, model: str, out: Path) -> None:
    """Options that the user has set are kept."""
    from spkver.data.audio import load_audio

    files = mixtures(exp, "train")
    trained = tracker.train((load_audio(f, tracker.rate), load_reference(f)[:, 1:]) for f in files)
    chosen = tracker.options.model_fields_set
    options = {key: value for key, value in trained.items() if key not in chosen}
    (out / model).write_text(json.dumps(options, indent=1), encoding="utf-8")
