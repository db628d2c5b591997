"""Detection costs, and the presets of the public evaluations."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from spkver.errors import SpkverError, suggest


@dataclass(frozen=True)
class Cost:
    """The costs of a miss and of a false alarm. Results at several priors are averaged."""

    p_targets: tuple[float, ...] = (0.01,)
    c_miss: float = 1.0
    c_fa: float = 1.0
    partitions: tuple[str, ...] = ()
    """The columns of the evaluation's key over whose combinations it equalises the counts."""

    def __post_init__(self) -> None:
        if not (self.p_targets and all(0 < prior < 1 for prior in self.p_targets)):
            raise SpkverError("The target prior must lie between 0 and 1, such as 0.01.")
        if not (0 < self.c_miss < math.inf and 0 < self.c_fa < math.inf):
            raise SpkverError("The costs of a miss and of a false alarm must be above 0.")

    @property
    def betas(self) -> list[float]:
        """What a false-alarm rate weighs against a miss rate. Its log is the Bayes threshold."""
        return [self.c_fa * (1 - prior) / (self.c_miss * prior) for prior in self.p_targets]

    @property
    def threshold(self) -> float:
        """The log likelihood ratio from which a trial is accepted, at the first prior."""
        return math.log(self.betas[0])

    def __str__(self) -> str:
        priors = " and ".join(f"{prior:g}" for prior in self.p_targets)
        return f"Ptarget {priors}, Cmiss {self.c_miss:g}, Cfa {self.c_fa:g}"


DEFAULT_COST = Cost()
_TELEPHONE = ("num_enroll_segs", "phone_num_match", "gender")
PRESETS = {
    "sre08": Cost((0.01,), c_miss=10),
    "sre10": Cost((0.001,)),
    "sre16": Cost((0.01, 0.005), partitions=(*_TELEPHONE, "language")),
    "sre18": Cost((0.01, 0.005), partitions=(*_TELEPHONE, "source_type")),
    "sre21": Cost(
        (0.01, 0.05),
        partitions=("gender", "phone_num_match", "source_type_match", "language_match"),
    ),
    "voxsrc": Cost((0.05,)),
}


def choose_cost(
    preset: str | None = None,
    p_targets: Sequence[float] = (),
    c_miss: float | None = None,
    c_fa: float | None = None,
) -> Cost:
    """A preset, or the default, with the given values in place of its own."""
    if preset and preset.lower() not in PRESETS:
        raise SpkverError(f"There is no preset '{preset}'. {suggest(preset, PRESETS)}")
    cost = PRESETS[preset.lower()] if preset else DEFAULT_COST
    return replace(
        cost,
        p_targets=tuple(p_targets) or cost.p_targets,
        c_miss=cost.c_miss if c_miss is None else c_miss,
        c_fa=cost.c_fa if c_fa is None else c_fa,
    )
