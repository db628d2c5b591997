"""A pitch track as text: our own table, and Praat's PitchTier."""

import numpy as np

from spkver.pitch.track import PitchTrack


def format_table(track: PitchTrack) -> str:
    """A header, then a tab-separated line for each frame: seconds, and Hz for each talker."""
    names = ["f0"] if track.talkers == 1 else [f"f0_{n + 1}" for n in range(track.talkers)]
    line = "%.4f" + "\t%.2f" * track.talkers + "\n"
    values = np.column_stack([track.times, track.f0]).ravel().tolist()
    return "\t".join(["time", *names]) + "\n" + line * len(track.times) % tuple(values)


def format_pitch_tier(track: PitchTrack, talker: int, start: float, end: float) -> str:
    """One talker's voiced frames in Praat's text format. The tier spans `start` to `end` s."""
    voiced = track.f0[:, talker] > 0
    points = zip(track.times[voiced].tolist(), track.f0[voiced, talker].tolist(), strict=True)
    lines = [
        'File type = "ooTextFile"',
        'Object class = "PitchTier"',
        "",
        f"xmin = {start:.4f}",
        f"xmax = {end:.4f}",
        f"points: size = {np.count_nonzero(voiced)}",
    ]
    for number, (seconds, hertz) in enumerate(points, 1):
        lines += [f"points [{number}]:", f"    number = {seconds:.4f}", f"    value = {hertz:.2f}"]
    return "\n".join(lines) + "\n"
