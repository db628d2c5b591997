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

    supervectors: "Supervectors"

    def load(self, state: Arrays) -> None:
        from spkver.parts.supervector import Supervectors

        self.state, self.supervectors = state, Supervectors(self.options, state)

    def score(self, models: Sequence[Arrays], test: Arrays) -> np.ndarray:
        return self.supervectors.score(models, test)

    def measures(self, models: Sequence[Arrays], test: Arrays) -> Arrays:
        return self.supervectors.measures(models, test)
