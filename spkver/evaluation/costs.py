"""Detection costs, and the presets of the public evaluations."""

import math
from dataclasses import dataclass

from spkver.errors import SpkverError


@dataclass(frozen=True)
class Cost:
    """The costs of a miss and of a false alarm. Results at several priors are averaged."""

    p_targets: tuple[float, ...] = (0.01,)
    c_miss: float = 1.0
    c_fa: float = 1.0
    equalised: bool = False
    """Whether the evaluation gives each partition of its key the same weight."""

    def __post_init__(self) -> None:
        if not (self.p_targets and all(0 < prior < 1 for prior in self.p_targets)):
            raise SpkverError("The target prior must lie between 0 and 1, such as 0.01.")
        if not (0 < self.c_miss < math.inf and 0 < self.c_fa < math.inf):
            raise SpkverError("The costs of a miss and of a false alarm must be above 0.")

    @property
    def betas(self) -> list[float]:
        """What a false-alarm rate weighs against a miss rate. Its log is the Bayes threshold."""
        return [self.c_fa * (1 - prior) / (self.c_miss * prior) for prior in self.p_targets]

    def __str__(self) -> str:
        priors = " and ".join(f"{prior:g}" for prior in self.p_targets)
        return f"Ptarget {priors}, Cmiss {self.c_miss:g}, Cfa {self.c_fa:g}"


DEFAULT_COST = Cost()
PRESETS = {
    "sre08": Cost((0.01,), c_miss=10),
    "sre10": Cost((0.001,)),
    "sre16": Cost((0.01, 0.005), equalised=True),
    "sre18": Cost((0.01, 0.005), equalised=True),
    "sre21": Cost((0.01, 0.05), equalised=True),
    "voxsrc": Cost((0.05,)),
}
