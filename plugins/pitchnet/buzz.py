"""Telling from a track that it follows mains buzz, which the network hears as a voice in pauses.

`f0` is (frames, talkers) with the lowest voice first, and `power` is (frames,).
"""

from typing import NamedTuple

import numpy as np

from spkver.pitch.frames import SILENCE

MAINS, MAINS_ERROR = (50, 60), 1.8
"""In Hz. The network reads a pitch as low as this only roughly."""
FRAMES = 10
"""It takes this many frames to show a steady pitch, or another sound."""
QUIET_SHARE = 0.2
STEADY, DIFFERENT = 0.02, 0.06
"""A pitch is the same as another within the first share, and differs beyond the second."""
LOUDER = 2.5
"""A frame with this many times the buzz's power holds another sound."""
FAINT, HELD = 10 ** (-30 / 10), 40
"""No voice holds one pitch for `HELD` frames at this share of the recording's greatest power."""


class Buzz(NamedTuple):
    pitch: float
    power: float
    fills_pauses: bool = True
    """Whether most of the quietest frames have it, and not just some."""

    @property
    def is_mains(self) -> bool:
        return any(abs(self.pitch - mains) < MAINS_ERROR for mains in MAINS)

    def alone(self, f0: np.ndarray, power: np.ndarray) -> np.ndarray:
        """The frames that have its pitch and nothing louder."""
        return (np.abs(f0 / self.pitch - 1) < DIFFERENT).any(axis=1) & (power < LOUDER * self.power)


def buzz_in_pauses(f0: np.ndarray, power: np.ndarray) -> Buzz | None:
    """The pitch that the quietest frames share, if any.

    A recording of nothing else is a held note, unless its pitch is that of the mains.
    """
    sounding = power[power > SILENCE]
    if len(sounding) < FRAMES:
        return None
    quiet_power = _ranked(sounding, QUIET_SHARE)
    quiet_f0 = f0[:, 0][power <= quiet_power]
    voiced = quiet_f0[quiet_f0 > 0]
    if len(voiced) < FRAMES:
        return None
    pitch = _ranked(voiced, 0.5)
    steady = np.count_nonzero(np.abs(voiced / pitch - 1) < STEADY)
    if steady < max(FRAMES, len(voiced) / 3):
        return None
    buzz = Buzz(pitch, quiet_power, fills_pauses=bool(steady > len(quiet_f0) / 2))
    other_sound = (power > LOUDER * buzz.power) & (
        np.abs(f0.max(axis=1) / buzz.pitch - 1) > DIFFERENT
    )
    return buzz if buzz.is_mains or np.count_nonzero(other_sound) >= FRAMES else None


def faint_buzz(f0: np.ndarray, power: np.ndarray) -> Buzz | None:
    """A pitch that is held far below the speech, even if only in a part of the recording."""
    f0 = f0[:, 0]
    (faint,) = ((power < FAINT * power.max()) & (f0 > 0)).nonzero()
    if len(faint) < HELD:
        return None
    stretches = faint[: len(faint) // HELD * HELD].reshape(-1, HELD)
    pitches = f0[stretches]
    steady = np.abs(pitches / np.median(pitches, axis=1, keepdims=True) - 1) < STEADY
    unbroken = stretches[:, -1] - stretches[:, 0] < 2 * HELD
    held = stretches[unbroken & (steady.mean(axis=1) > 0.8)].ravel()
    return Buzz(_ranked(f0[held], 0.5), _ranked(power[held], 0.5)) if len(held) else None


def _ranked(values: np.ndarray, share: float) -> float:
    """The value below which this share of the values lies."""
    rank = int(share * len(values))
    return float(np.partition(values, rank)[rank])
