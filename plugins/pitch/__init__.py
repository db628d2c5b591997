"""The `pitch` subsystem: a tracker with its pitch models, each of which gives its own score."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from pydantic import Field

import spkver
from spkver import PitchModel, Subsystem, hookimpl
from spkver.parts.pitch_subsystem import PitchSubsystem
from spkver.plugin.options import Step


class Pitch(PitchSubsystem):
    """Prosody alone: the tracks of `tracker`, scored by each pitch model in `model`."""

    name = "pitch"

    class Options(spkver.Options):
        tracker: str = Field("pitchnet", description="The tracker that stage 1 runs.")
        model: spkver.Names = Field(
            ["ltm"], min_length=1, description="One pitch model or several."
        )

    def options_for(self, step: Step) -> dict[str, Any]:
        """None: they only choose the tracker and the model, whose own options count."""
        return {}

    def connect(self, name: str, make: Callable[..., Any]) -> dict[str, Subsystem]:
        parts: dict[str, Subsystem] = {}
        for section in self.options.model:
            part = parts[section] = Pitch(tracker=self.options.tracker, model=[section])
            part.model = make(section, PitchModel)
            part.neutral, part.weight = part.model.neutral, part.model.weight
        return parts


@hookimpl
def spkver_subsystems() -> list[type[Subsystem]]:
    return [Pitch]
