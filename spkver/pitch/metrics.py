"""Errors of pitch tracks against references.

Arrays are (frames, talkers) in Hz on the reference's frames: 0 is unvoiced, and a reference's NaN
is not scored. Rates are in percent, and NaN where there is nothing to count. The two-talker `gpe`,
`fpe` and `rmse_hz` are those of Abhijith, Ghosh and Rajgopal (2014), section 4.3.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from spkver.pitch.frames import runs
from spkver.pitch.track import PitchTrack

GROSS, FINE = 0.2, 0.05
SHORTEST_OVERLAP = 25
"""Frames of 10 ms: the paper's 250 ms."""

Pair = tuple[np.ndarray, np.ndarray]
"""A clip's reference and estimate."""


def align(reference: np.ndarray, track: PitchTrack) -> Pair:
    """Pair a table of seconds and F0 columns with the track's nearest frames.

    Talkers that the track lacks are unvoiced, and those that the reference lacks are dropped.
    """
    ref_f0 = reference[:, 1:]
    est_f0 = np.zeros_like(ref_f0)
    est_f0[:, : track.talkers] = track.at(reference[:, 0])[:, : ref_f0.shape[1]]
    return ref_f0, est_f0


def relative_error(ref_f0: np.ndarray, est_f0: np.ndarray) -> np.ndarray:
    return np.abs(est_f0 - ref_f0) / np.maximum(ref_f0, 1)


def find_overlaps(ref_f0: np.ndarray) -> np.ndarray:
    """The first and one past the last frame of each long stretch with all talkers voiced."""
    stretches = runs(np.all(ref_f0 > 0, axis=1))
    return stretches[stretches[:, 1] - stretches[:, 0] >= SHORTEST_OVERLAP]


def score_one_talker(pairs: Sequence[Pair]) -> dict[str, float]:
    """`vde` is wrong voicing, `gpe` gross errors where both are voiced, and `ffe` either."""
    ref_f0, est_f0 = (np.concatenate(side).ravel() for side in zip(*pairs, strict=True))
    scored = ~np.isnan(ref_f0)
    ref_f0, est_f0 = ref_f0[scored], est_f0[scored]
    both = (ref_f0 > 0) & (est_f0 > 0)
    gross = both & (relative_error(ref_f0, est_f0) >= GROSS)
    voicing = (ref_f0 > 0) != (est_f0 > 0)
    cents = 1200 * np.log2(est_f0[both & ~gross] / ref_f0[both & ~gross])
    return {
        "frames": len(ref_f0),
        "ffe": 100 * _mean(gross | voicing),
        "gpe": 100 * _mean(gross[both]),
        "vde": 100 * _mean(voicing),
        "fine_cents": _mean(np.abs(cents)),
    }


def score_two_talkers(pairs: Sequence[Pair]) -> dict[str, float]:
    """The paper's measures on the overlaps, and two on all frames.

    In an overlap a missing estimate is a gross error. `frame_error` counts frames with any wrong
    voicing or gross error, in the better track order for each frame; `track_error` for each clip.
    """
    stretches = [stretch for pair in pairs for stretch in _ordered_overlaps(*pair)]
    errors = np.concatenate([np.empty((0, 2)), *(relative_error(*pair) for pair in stretches)])
    rmse = np.array([np.sqrt(np.mean((est - ref) ** 2)) for ref, est in stretches])
    wrong = [_wrong_frames(*pair) for pair in pairs]
    return {
        "overlap_frames": len(errors),
        "gpe": 100 * _mean(errors >= GROSS),
        "fpe": 100 * _mean((errors >= FINE) & (errors < GROSS)),
        "rmse_hz": _mean(rmse),
        "rmse_sd_hz": float(np.sqrt(_mean((rmse - _mean(rmse)) ** 2))),
        "frame_error": 100 * _mean(np.concatenate([orders.all(axis=0) for orders in wrong])),
        "track_error": 100 * _mean(np.concatenate([min(orders, key=np.sum) for orders in wrong])),
    }


def _ordered_overlaps(ref_f0: np.ndarray, est_f0: np.ndarray) -> Iterator[Pair]:
    for start, end in find_overlaps(ref_f0):
        ref, est = ref_f0[start:end], est_f0[start:end]
        swap = np.sum((est[:, ::-1] - ref) ** 2) < np.sum((est - ref) ** 2)
        yield ref, est[:, ::-1] if swap else est


def _wrong_frames(ref_f0: np.ndarray, est_f0: np.ndarray) -> np.ndarray:
    """For each track order, the frames in which a talker's voicing or pitch is wrong."""
    scored = ~np.isnan(ref_f0).any(axis=1)
    ref, est = ref_f0[scored], est_f0[scored]
    return np.array([(relative_error(ref, e) >= GROSS).any(axis=1) for e in (est, est[:, ::-1])])


def _mean(values: np.ndarray) -> float:
    return float(np.mean(values)) if values.size else float("nan")
