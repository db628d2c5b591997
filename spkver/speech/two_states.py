"""The best sequence of choices between two states."""

import numpy as np


def best_path(log_odds: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """The flags that maximise `log_odds` where set, less `costs` where neighbours differ.

    With two states, Viterbi's algorithm needs only the lead of one over the other.
    """
    leads, limits, carried = [], [*costs.tolist(), 0.0], 0.0
    for own, limit in zip(log_odds.tolist(), limits, strict=True):
        leads.append(lead := own + carried)
        carried = limit if lead > limit else -limit if lead < -limit else lead
    # A chunk whose lead is worth a change is settled. Any other follows the next settled one.
    settled = np.flatnonzero(np.abs(leads) >= limits)
    return np.array(leads)[settled].repeat(np.diff(settled, prepend=-1)) > 0
