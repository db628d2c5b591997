"""Typed options, and the step of the work at which each one starts to act."""

from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict

Step = Literal["train", "represent", "score"]
STEPS: tuple[Step, ...] = ("train", "represent", "score")
Value = TypeVar("Value")

AfterTraining = Annotated[Value, "represent"]
"""Marks an option that training does not read, as in `top: AfterTraining[int] = 5`."""
OnlyScoring = Annotated[Value, "score"]
"""Marks an option that only `score` and `measures` read. Voiceprints outlive a change in it."""


def _as_list(value: Any) -> Any:
    return [name.strip() for name in value.split(",")] if isinstance(value, str) else value


Names = Annotated[list[str], BeforeValidator(_as_list)]
"""A list, which may also be typed as `a` or `a,b`."""


class Options(BaseModel):
    """Typed options. Give every field a default."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        defer_build=True,
        allow_inf_nan=False,
        protected_namespaces=(),
    )


def acting_on(options: BaseModel, step: Step) -> dict[str, Any]:
    """The values of the options that this step, or one before it, reads."""
    later = STEPS[STEPS.index(step) + 1 :]
    fields = type(options).model_fields
    unread = {name for name in fields if any(mark in later for mark in fields[name].metadata)}
    return options.model_dump(mode="json", exclude=unread)
