"""Subtracting lines of known frequency.

A fixed notch filter rings: it spreads the speech near each line into the pauses. Here a line's
amplitude is an average over about two seconds in which the moments with least speech count most.
"""

import numpy as np

from .lines import Lines, phasors
from .spectra import moving_sum

BLOCK = 750
"""Steps of 40 ms that are cleaned at once. The other lengths here are in steps too."""
MARGIN = 75
REACH = 15
DRIFT_LAG, DRIFT_REACH = 3, 40
TINY = 1e-9


def subtract_lines(audio: np.ndarray, rate: int, hertz: np.ndarray) -> None:
    """Change `audio`, which is float32, in place."""
    lines = Lines(hertz, rate)
    block = BLOCK * lines.hop
    hum = _hum_in_block(audio, 0, lines, hertz)
    for start in range(0, len(audio), block):
        # The next block's margin reaches into this one, so it is measured before this one changes.
        next_hum = _hum_in_block(audio, start + block, lines, hertz)
        audio[start : start + block] -= hum
        hum = next_hum


def _hum_in_block(
    audio: np.ndarray, start: int, lines: Lines, hertz: np.ndarray
) -> np.ndarray | float:
    """The lines' samples in the block from `start`, or 0 if there is nothing to measure."""
    if start >= len(audio):
        return 0
    block, margin = BLOCK * lines.hop, MARGIN * lines.hop
    first = max(start - margin, 0)
    measured = lines.measure(audio[first : start + block + margin])
    if len(measured) <= DRIFT_LAG or (scale := np.abs(measured).max()) == 0:
        return 0
    amplitudes = scale * _steady_part(measured / scale, hertz)
    # The first and the last steps, and what is left over, take the nearest amplitude.
    hum = lines.render(np.pad(amplitudes, ((1, 2), (0, 0)), "edge"), first=-1)
    return hum[start - first :][: min(block, len(audio) - start)]


def _steady_part(measured: np.ndarray, hertz: np.ndarray) -> np.ndarray:
    """The lines' own share of the `measured` amplitudes, (steps, lines)."""
    change = np.abs(np.diff(measured, axis=0)).astype(float) ** 2
    change = np.pad(change, ((1, 1), (0, 0)), "edge")
    # The amplitudes change quickly wherever something other than the line is heard.
    disturbance = moving_sum(change[1:] + change[:-1], 1)
    weights = 1 / (disturbance + 0.01 * np.abs(measured) ** 2 + TINY)
    weights *= measured != 0  # digital silence says nothing of the hum around it
    drift = phasors(_clock_error(measured, weights, hertz)[:, None] * hertz)
    total, weight = weights * measured * drift.conj(), weights
    for _ in range(2):
        total, weight = moving_sum(total, REACH), moving_sum(weight, REACH)
    return total / (np.abs(weight) + TINY) * drift * (measured != 0)


def _clock_error(measured: np.ndarray, weights: np.ndarray, hertz: np.ndarray) -> np.ndarray:
    """Seconds by which the source runs ahead at each step. All lines of the mains drift as one."""
    advance = measured[DRIFT_LAG:] * measured[:-DRIFT_LAG].conj()
    trust = np.minimum(weights[DRIFT_LAG:], weights[:-DRIFT_LAG])
    advance = moving_sum(advance * trust, DRIFT_REACH)
    precision = np.abs(advance) ** 2
    turns = np.angle(advance) / (2 * np.pi * DRIFT_LAG)
    per_step = (precision * turns) @ hertz / (precision @ hertz**2 + TINY)
    return np.cumsum(np.pad(per_step, (DRIFT_LAG - 1, 1), "edge"))
