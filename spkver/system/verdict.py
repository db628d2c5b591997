"""A decision on one trial, with its grounds."""

from dataclasses import dataclass

import numpy as np

from spkver.scoring.calibration import Ratios
from spkver.system.fusion import Evidence
from spkver.system.hearing import Heard
from spkver.system.steps import VOICE

MIN_SPEECH = 1.5
"""Seconds. With less, nobody is enrolled or accepted."""
UNFAMILIAR = 0.8
"""A ratio that was shrunk by a smaller factor gets a note."""


@dataclass(frozen=True)
class Verdict:
    llr: float
    """The natural log of how much likelier the recording is from this speaker than another."""
    accept: bool
    reason: str
    threshold: float
    parts: dict[str, float]
    """The `offset` and each subsystem's share, which add up to `llr`."""
    scores: dict[str, float | None]
    """Each subsystem's own score, or None if it abstained."""
    speech_seconds: float
    talkers: int
    """2 if two people seem to take turns, and otherwise 1."""
    stretches: list[tuple[float, float]]
    """The start and end, in seconds of the file, of what was scored."""
    familiarity: float
    """The factor, from 0 to 1, by which `llr` was shrunk because the audio is unfamiliar."""
    notes: list[str]


def judge(
    evidence: Evidence,
    ratios: Ratios,
    row: int,
    heard: Heard,
    threshold: float,
    start: float = 0,
    note: str = "",
) -> Verdict:
    """The verdict on one row of the evidence. `start` is where in its file the test begins."""
    scores = {name: float(values[row]) for name, values in evidence.scores.items()}
    parts = dict(zip(["offset", *scores], ratios.parts[row].tolist(), strict=True))
    llr, familiarity = float(ratios.parts[row].sum()), float(ratios.familiarity[row])
    enough = heard.speech_seconds >= MIN_SPEECH and not np.isnan([*scores.values()]).all()
    reason = f"{'above' if llr > threshold else 'not above'} the threshold"
    notes = [note] if note else []
    if familiarity < UNFAMILIAR:
        reason += ", on audio unlike the training data"
        notes.append(
            "The enrolment or the test is unlike anything that this system was trained and "
            f"calibrated on, so the ratio was shrunk to {familiarity:.0%} of its size."
        )
    if ratios.bounded[row]:
        notes.append("The ratio is near the most that the calibration trials can support.")
    stretches = heard.stretches(_chosen_voice(evidence, row, parts))
    return Verdict(
        llr=llr,
        accept=enough and llr > threshold,
        reason=reason if enough else "too little speech",
        threshold=threshold,
        parts=parts,
        scores={name: None if np.isnan(score) else score for name, score in scores.items()},
        speech_seconds=heard.speech_seconds,
        talkers=min(len(heard.voice_frames), 2),
        stretches=[(round(start + a, 3), round(start + b, 3)) for a, b in stretches],
        familiarity=familiarity,
        notes=notes,
    )


def _chosen_voice(evidence: Evidence, row: int, parts: dict[str, float]) -> int:
    """The voice that matched best for the subsystems which did most to decide."""
    votes = np.zeros(3)
    for name in evidence.scores:
        voices = evidence.measures.get(f"{name}/{VOICE}")
        if voices is not None and not np.isnan(voices[row]):
            votes[int(voices[row])] += abs(parts[name]) + 1e-9
    return int(votes.argmax())
