"""Reading a user's `.f0` file: a line of seconds and Hz for each frame."""

import math
import re
from pathlib import Path

import numpy as np

from spkver import SpkverError
from spkver.data.tables import read_lines

FORM = (
    "Each line should be `<seconds> <Hz>`, with decimal points; 0 is unvoiced, nan is not scored."
)
LONGEST_STEP = 0.05
LOWEST, HIGHEST = 20, 2000
MAX_BYTES = 100 << 20
NUMBER_FIRST = re.compile(r'[\s",;]*[-+.]?\d')


def read_reference(file: Path, times: np.ndarray) -> np.ndarray:
    """The F0 of the nearest frame to each time, and NaN where the file has none near."""
    if file.stat().st_size > MAX_BYTES:
        raise SpkverError(f"{file}: a reference may have at most {MAX_BYTES >> 20} MB. Split it.")
    rows: list[tuple[float, float]] = []
    for place, line in read_lines(file):
        fields = re.findall(r'[^\s,;"]+', line)
        if not fields or line[0] == "#" or not (rows or NUMBER_FIRST.match(line)):
            continue  # an empty row, a comment or a header
        try:
            seconds, hertz = map(float, fields)
        except ValueError:
            raise SpkverError(f"{place}: expected two numbers, not '{line[:80]}'. {FORM}") from None
        if not (rows[-1][0] if rows else -math.inf) < seconds < math.inf:
            raise SpkverError(f"{place}: the times must increase. {FORM}")
        if not (hertz == 0 or math.isnan(hertz) or LOWEST <= hertz <= HIGHEST):
            raise SpkverError(f"{place}: {fields[1]} is not {LOWEST} to {HIGHEST} Hz. {FORM}")
        rows.append((seconds, hertz))
    if len(rows) < 2:
        raise SpkverError(f"{file}: has fewer than two frames. {FORM}")
    known, f0 = np.array(rows).T
    step = np.median(np.diff(known))
    if step > LONGEST_STEP:
        raise SpkverError(
            f"{file}: frames are {step:g} s apart; the most is {LONGEST_STEP}. {FORM}"
        )
    nearest = np.searchsorted((known[1:] + known[:-1]) / 2, times)
    return np.where(np.abs(known[nearest] - times) < 0.75 * step, f0[nearest], np.nan)
