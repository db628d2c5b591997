"""Who is who, from a key alone."""

import numpy as np
import polars as pl
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

FEWEST_RIVALS = 4


def trial_speakers(
    model: np.ndarray, test: np.ndarray, target: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The speaker of each trial's model and of its test, as integers.

    `model` and `test` are (trials,) indices. What a chain of target trials joins is one speaker.
    """
    test = test.astype(np.int64) + int(model.max()) + 1
    size = int(test.max()) + 1
    links = np.ones(np.count_nonzero(target), bool)
    graph = coo_array((links, (model[target], test[target])), shape=(size, size))
    _, speaker = connected_components(graph, directed=False)
    model, test = speaker[model], speaker[test]
    whole = _join_halves(model, test)
    return whole[model], whole[test]


def _join_halves(model: np.ndarray, test: np.ndarray) -> np.ndarray:
    """A new number for each speaker, the same for two that are halves of one.

    With two sessions, each tested against the other's model, no target trial joins the two models.
    Such halves never meet in a nontarget trial, and they alone meet exactly the same rivals.
    """
    size = int(max(model.max(), test.max())) + 1
    pairs = np.minimum(model, test).astype(np.int64) * size + np.maximum(model, test)
    low, high = np.divmod(pl.Series(pairs[model != test]).unique().to_numpy(), size)
    own, rival = np.r_[low, high], np.r_[high, low]
    # A sum of random numbers stands for a set of rivals.
    rivals = np.zeros(size, np.int64)
    np.add.at(rivals, own, np.random.default_rng(0).integers(1 << 62, size=size)[rival])
    _, first, kind, count = np.unique(rivals, True, True, True)
    halves = (count[kind] == 2) & (np.bincount(own, minlength=size) >= FEWEST_RIVALS)
    return np.where(halves, first[kind], np.arange(size))
