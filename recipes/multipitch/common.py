"""What this recipe's stages share: the trackers, and the layout of the mixtures."""

from pathlib import Path
from typing import Any

import numpy as np

from spkver import Experiment, SpkverError, Tracker

KINDS = ("close", "separated")
"""The scored folders of `mixtures/`. The folder `train` is never scored."""
MODES = ("given", "found")
"""Whether the tracker is told where both talkers are voiced."""


def make_tracker(exp: Experiment, section: str, **trained: Any) -> Tracker:
    """The tracker that a section configures, set to follow two talkers."""
    if "talkers" not in exp.system.make(section, Tracker).Options.model_fields:
        raise SpkverError(
            f"The tracker '{section}' has no option 'talkers', so it cannot follow two. "
            "Remove it from multipitch.trackers."
        )
    return exp.system.make(section, Tracker, talkers=2, **trained)


def trackers(exp: Experiment) -> dict[str, Tracker]:
    return {name: make_tracker(exp, name) for name in exp.options["multipitch"].trackers}


def mixtures(exp: Experiment, kind: str) -> list[Path]:
    return sorted((exp.path / "mixtures" / kind).glob("*.wav"))


def load_reference(audio: Path) -> np.ndarray:
    """The seconds and F0 columns that this recipe wrote beside an audio file."""
    return np.loadtxt(audio.with_suffix(".f0"), ndmin=2)


def save_clip(file: Path, audio: np.ndarray, rate: int, f0: np.ndarray) -> None:
    """Write audio, and beside it its F0 (frames, talkers) every 10 ms."""
    import soundfile

    from spkver.channels.mixing import at_peak
    from spkver.pitch.frames import FRAME_RATE

    soundfile.write(file, at_peak(audio), rate)
    table = np.column_stack([np.arange(len(f0)) / FRAME_RATE, f0])
    np.savetxt(file.with_suffix(".f0"), table, "%.3f", "\t")
