"""Many models at once."""

from collections.abc import Iterable, Sequence

import numpy as np

from spkver.storage import Arrays


class Models(list[Arrays]):
    """A list of models that will meet many tests, and so keeps what `stack` makes of it."""

    def __init__(self, models: Iterable[Arrays]) -> None:
        super().__init__(models)
        self.stacks: Arrays = {}


def stack(models: Sequence[Arrays], name: str) -> np.ndarray:
    """Every model's array of that name, as the rows of one array. Do not write to it."""
    stacks = models.stacks if isinstance(models, Models) else {}
    if name not in stacks:
        stacks[name] = np.array([model[name] for model in models])
    return stacks[name]
