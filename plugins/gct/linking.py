"""From each frame's pitches to one track for each talker. F0 is (frames, talkers); 0 is unvoiced."""

from itertools import permutations

import numpy as np

from spkver.pitch import frames, viterbi

HOME_COST, SWITCH, LEAP = 0.15, 0.1, 0.4
SMOOTH = 0.2
"""The largest change, in octaves, across a gap that is bridged."""
SHORT_GAP, LONG_GAP = 7, 18
SHORT_TAIL, LONG_TAIL = 1, 2
COINCIDENT = 0.12


def assign_talkers(f0: np.ndarray) -> np.ndarray:
    """Order each frame's pitches so that tracks are smooth and keep to a range, lowest first."""
    talkers = f0.shape[1]
    if talkers == 1 or not f0.any():
        return f0
    homes = np.quantile(f0[f0 > 0], (np.arange(talkers) + 0.5) / talkers)
    orders = np.array(list(permutations(range(talkers))))
    distance = np.abs(np.log2(np.maximum(f0, 1)[:, :, None] / homes)) * (f0 > 0)[:, :, None]
    strayed = sum(distance[:, orders[:, talker], talker] for talker in range(talkers))
    options = f0[:, orders]
    return viterbi.along(options, viterbi.best_path(options, -HOME_COST * strayed, 1, SWITCH, LEAP))


def restore_masked(f0: np.ndarray) -> np.ndarray:
    """Carry tracks on where another talker hides them.

    A voice that is weaker than another is lost briefly. One in unison with another, or at a whole
    multiple of it, shares its harmonics and is lost for longer.
    """
    restored = f0.copy()
    for talker in range(f0.shape[1] if f0.shape[1] > 1 else 0):
        track, others = f0[:, talker], np.delete(f0, talker, axis=1)
        voiced = np.flatnonzero(track)
        if not len(voiced):
            continue
        covered = others.any(axis=1)
        line = np.interp(np.arange(len(track)), voiced, track[voiced])
        hidden = _coincide(line, others)
        for start, end in frames.runs(track == 0):
            inner = start > 0 and end < len(track)
            if inner and covered[start:end].all():
                longest = LONG_GAP if hidden[start:end].mean() > 0.5 else SHORT_GAP
                if end - start <= longest and abs(np.log2(track[end] / track[start - 1])) < SMOOTH:
                    restored[start:end, talker] = line[start:end]
        for way in (slice(None), slice(None, None, -1)):
            _lengthen(restored[way, talker], others[way])
    return restored


def fill_overlaps(f0: np.ndarray, given: np.ndarray, fallback: float) -> np.ndarray:
    """Voice every talker in the `given` frames. One who is never heard there is in unison."""
    filled = f0.copy()
    for start, end in frames.runs(given):
        stretch = filled[start:end]
        heard = stretch.any(axis=0)
        for track in (stretch[:, talker] for talker in np.flatnonzero(heard)):
            voiced = np.flatnonzero(track)
            track[:] = np.interp(np.arange(end - start), voiced, track[voiced])
        stretch[:, ~heard] = stretch[:, [heard.argmax()]] if heard.any() else fallback
    return filled


def _coincide(track: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The frames in which one of `others` is close to a multiple or a fraction of `track`."""
    pitch, others = np.maximum(track, 1)[:, None], np.where(others > 0, others, np.nan)
    ratio = np.maximum(pitch / others, others / pitch)
    return (np.abs(ratio - np.rint(ratio)) < COINCIDENT).any(axis=1)


def _lengthen(track: np.ndarray, others: np.ndarray) -> None:
    """Hold the last pitch of each voiced run, in place, for as long as it could be hidden."""
    at = frames.runs(track > 0)[:, 1]
    for step in range(LONG_TAIL):
        at = at[at < len(track)]
        at = at[(track[at] == 0) & others[at].any(axis=1)]
        if step >= SHORT_TAIL:
            at = at[_coincide(track[at - 1], others[at])]
        track[at] = track[at - 1]
        at = at + 1
