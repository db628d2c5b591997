"""Options that trackers share."""

from typing import Self

from pydantic import Field, model_validator

from spkver.plugin import Options


class PitchRange(Options):
    floor: float = Field(60, ge=40, le=400, description="The lowest F0, in Hz.")
    ceiling: float = Field(500, ge=100, le=800, description="The highest F0, in Hz.")

    @model_validator(mode="after")
    def _span_an_interval(self) -> Self:
        if self.ceiling < 1.5 * self.floor:
            raise ValueError("ceiling must be at least 1.5 times floor")
        return self
