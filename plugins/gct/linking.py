"""From each frame's pitches to a track for each talker. F0 is (frames, talkers); 0 is unvoiced."""

from itertools import permutations

import numpy as np

from spkver.pitch import frames, viterbi

HOME_COST, SWITCH, LEAP = 0.08, 0.1, 0.4
SMOOTH = 0.2
"""The largest change, in octaves, across a gap that is bridged."""
SHORT_GAP, LONG_GAP = 5, 18
SHORT_TAIL, LONG_TAIL = 1, 2
"""In frames. The long ones apply where two talkers' harmonics coincide."""
COINCIDENT = 0.12
BLIP = 6
"""A run this short, all under another voice, is more often a leftover of that voice."""


def assign_talkers(f0: np.ndarray) -> np.ndarray:
    """Order each frame's pitches so that tracks are smooth and keep to a range, lowest first."""
    talkers = f0.shape[1]
    if talkers == 1 or not f0.any():
        return f0
    homes = np.quantile(f0[f0 > 0], (np.arange(talkers) + 0.5) / talkers).astype(f0.dtype)
    orders = np.array(list(permutations(range(talkers))))
    distance = np.abs(np.log2(np.maximum(f0, 1)[:, :, None] / homes)) * (f0 > 0)[:, :, None]
    strayed = distance[:, orders, np.arange(talkers)].sum(axis=2)
    options = f0[:, orders]
    return viterbi.along(options, viterbi.best_path(options, -HOME_COST * strayed, 1, SWITCH, LEAP))


def restore_masked(f0: np.ndarray) -> np.ndarray:
    """Carry tracks on where another talker hides them, and drop their stray runs.

    A voice that is weaker than another is lost briefly. One in unison with another, or at a whole
    multiple of it, shares its harmonics and is lost for longer.
    """
    restored = f0.copy()
    for talker in np.flatnonzero(f0.any(axis=0)) if f0.shape[1] > 1 else ():
        track, others = restored[:, talker], np.delete(f0, talker, axis=1)
        _bridge(track, others)
        _lengthen(track, others)
        _lengthen(track[::-1], others[::-1])
        for start, end in frames.runs(track > 0):
            if end - start <= BLIP and others[start:end].any(axis=1).all():
                track[start:end] = 0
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


def _bridge(track: np.ndarray, others: np.ndarray) -> None:
    """Draw a line, in place, across each short gap in which another talker is voiced."""
    voiced, covered = np.flatnonzero(track), others.max(axis=1) > 0
    line = np.interp(np.arange(len(track)), voiced, track[voiced])
    hidden = _coincide(line, others)
    for start, end in frames.runs(track == 0):
        if start > 0 and end < len(track) and covered[start:end].all():
            longest = LONG_GAP if hidden[start:end].mean() > 0.5 else SHORT_GAP
            if end - start <= longest and abs(np.log2(track[end] / track[start - 1])) < SMOOTH:
                track[start:end] = line[start:end]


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
