"""What the plugins that score supervectors have in common."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from spkver.plugin.interfaces import Scorer
from spkver.storage import Arrays

if TYPE_CHECKING:
    from spkver.parts.supervector import Supervectors


class SupervectorScorer(Scorer):
    """For a pitch model or a subsystem whose options include `SupervectorOptions`."""

    _unadapted: "Supervectors"

    @property
    def supervectors(self) -> "Supervectors":
        return self._unadapted.adapted(self.adaptation)

    def load(self, state: Arrays) -> None:
        from spkver.parts.supervector import Supervectors

        self.state, self._unadapted = state, Supervectors(self.options, state)

    def score(self, models: Sequence[Arrays], test: Arrays) -> np.ndarray:
        return self.supervectors.score(models, test)

    def measures(self, models: Sequence[Arrays], test: Arrays) -> Arrays:
        return self.supervectors.measures(models, test)

    def adapt(self, tests: Sequence[Arrays], speakers: Sequence[str] | None) -> Arrays:
        return self.supervectors.adapt(tests)

    def vector(self, test: Arrays) -> np.ndarray:
        return self.supervectors.vector(test)
