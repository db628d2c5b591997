"""Banks of filters over a spectrum."""

import numpy as np


def filter_bank(
    hertz: np.ndarray, bands: int, low: float, high: float, knee: float = 700, flat: float = 0
) -> np.ndarray:
    """(bins, bands) weights, evenly spaced in log(1 + f / knee): the mel scale for a knee of 700.

    `flat` is the share of each slope that is cut off: 0 gives triangles, 0.5 trapezoids.
    """
    centres, step = np.linspace(
        np.log1p(low / knee), np.log1p(high / knee), bands + 2, retstep=True
    )
    triangles = 1 - np.abs(np.log1p(hertz / knee)[:, None] - centres[1:-1]) / step
    return np.clip(triangles / (1 - flat), 0, 1).astype(np.float32)
