"""Who is who, from a key alone."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components


def trial_speakers(
    model: np.ndarray, test: np.ndarray, target: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The speaker of each trial's model and of its test, numbered from 0.

    `model` and `test` are (trials,) indices. What a chain of target trials joins is one speaker.
    """
    test = test.astype(np.int64) + int(model.max()) + 1
    size = int(test.max()) + 1
    links = np.ones(np.count_nonzero(target), bool)
    graph = coo_array((links, (model[target], test[target])), shape=(size, size))
    _, speaker = connected_components(graph, directed=False)
    return speaker[model], speaker[test]
