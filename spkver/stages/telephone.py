"""A telephone evaluation in the manner of NIST's of 1996, simulated from clean speech.

A model is the start of one session, through its speaker's own handset. Tests are cuts of other
sessions, in turn `matched` (that handset), `mismatched` (another) and `overlapped` (another, plus
a second talker 0 to 6 dB down). Trials are same-sex. Each training cut has a handset of its own.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import soundfile

from spkver.channels.handset import PHONE_RATE, Handset
from spkver.channels.mixing import add_at, at_peak
from spkver.data.datadir import Utterance, write_tables
from spkver.data.source import Source
from spkver.errors import SpkverError
from spkver.storage import atomic

if TYPE_CHECKING:
    from spkver.runner.executor import Executor

CONDITIONS = ("matched", "mismatched", "overlapped")


@dataclass(frozen=True)
class Session:
    """One sitting of a speaker. `load(start, seconds)` gives its clean audio at PHONE_RATE."""

    id: str
    speaker: str
    sex: str
    seconds: float
    load: Callable[[float, float], np.ndarray]


@dataclass(frozen=True)
class Lengths:
    """In seconds. A session with under half of `enroll` gives no model."""

    enroll: float
    test: float
    train: float


class _Job(NamedTuple):
    split: str
    sessions: list[Session]
    seed: tuple[int, int]


class _Cut(NamedTuple):
    part: str
    session: Session
    name: str
    condition: str
    audio: np.ndarray


def render_corpus(
    folder: Path,
    splits: Mapping[str, Sequence[Session]],
    lengths: Lengths,
    seed: int,
    executor: "Executor",
) -> None:
    """Write a prepared corpus, with a mu-law file for each speaker and relative paths to them."""
    jobs: list[_Job] = []
    for split, sessions in splits.items():
        by_speaker = defaultdict(list)
        for session in sessions:
            by_speaker[session.speaker].append(session)
        jobs += [
            _Job(split, own, (seed, len(jobs) + n)) for n, own in enumerate(by_speaker.values())
        ]
    # The second talkers of one split come from the other, so that none is a model's speaker.
    long = {name: [s for s in splits[name] if s.seconds >= lengths.test] for name in splits}
    bystanders = {"dev": long.get("eval", []), "eval": long.get("dev") or long["train"]}
    parts: dict[str, dict[Utterance, str]] = defaultdict(dict)
    render = partial(_render_speaker, folder, lengths, bystanders)
    for rendered in executor.map(render, jobs, "rendering"):
        for part, utterance, session_id in rendered:
            parts[part][utterance] = session_id
    for part, utterances in parts.items():
        write_tables(folder / part, list(utterances))
    if "train" not in parts:
        raise SpkverError(f"No training session lasts {lengths.train:g} s. Ask for shorter cuts.")
    for split in sorted(splits.keys() - {"train"}):
        sides = parts[f"{split}/enroll"], parts[f"{split}/test"]
        _write_trials(folder / split / "trials", splits[split], sides, lengths)


def _write_trials(
    path: Path,
    sessions: Sequence[Session],
    sides: Sequence[dict[Utterance, str]],
    lengths: Lengths,
) -> None:
    from spkver.data.protocol import Side, make_trials  # The workers have no need of polars.
    from spkver.data.trials import write_trials

    speakers = {session.id: session.speaker for session in sessions}
    models, tests = (
        [Side(u.id, speakers[session], session, u.sex) for u, session in side.items()]
        for side in sides
    )
    trials = make_trials(models, tests, np.random.default_rng(0))
    if not trials["target"].any():
        raise SpkverError(
            f"No speaker in {path.parent.name} has one session of {lengths.enroll / 2:g} s to "
            f"enrol and another of {lengths.test:g} s to test. Ask for shorter ones."
        )
    write_trials(path, trials)


def _render_speaker(
    folder: Path, lengths: Lengths, bystanders: Mapping[str, Sequence[Session]], job: _Job
) -> list[tuple[str, Utterance, str]]:
    """Write one speaker's file. Return each cut's data directory, utterance and session."""
    rng, speaker = np.random.default_rng(job.seed), job.sessions[0].speaker
    if job.split == "train":
        cuts = _training_cuts(job.sessions, lengths, rng)
    else:
        cuts = _trial_cuts(job, lengths, bystanders[job.split], rng)
    name, rendered = Path("audio", f"{speaker}.wav"), []
    with (
        atomic(folder / name) as temporary,
        soundfile.SoundFile(temporary, "w", PHONE_RATE, 1, "ULAW") as file,
    ):
        for part, session, cut, condition, audio in cuts:
            start = file.frames / PHONE_RATE
            file.write(audio)
            path = Path(*[".."] * len(Path(part).parts), name)
            source = Source(path, start=start, end=file.frames / PHONE_RATE)
            owner, seconds = speaker if part == "train" else cut, len(audio) / PHONE_RATE
            utterance = Utterance(cut, owner, source, seconds, session.sex, condition)
            rendered.append((part, utterance, session.id))
    return rendered


def _training_cuts(
    sessions: list[Session], lengths: Lengths, rng: np.random.Generator
) -> Iterator[_Cut]:
    for session in sessions:
        for name, speech in _pieces(session, session.load(0, session.seconds), lengths.train):
            yield _Cut("train", session, name, "", Handset.draw(rng)(speech, PHONE_RATE, rng))


def _trial_cuts(
    job: _Job, lengths: Lengths, bystanders: Sequence[Session], rng: np.random.Generator
) -> Iterator[_Cut]:
    own = Handset.draw(rng)
    conditions = islice(cycle(CONDITIONS), job.seed[1] % len(CONDITIONS), None)
    for session in job.sessions:
        whole = session.load(0, session.seconds)
        if session.seconds >= lengths.enroll / 2:
            audio = own(whole[: round(lengths.enroll * PHONE_RATE)], PHONE_RATE, rng)
            yield _Cut(f"{job.split}/enroll", session, session.id, "", audio)
        for name, speech in _pieces(session, whole, lengths.test):
            condition = next(conditions)
            audio = (own if condition == "matched" else Handset.draw(rng))(speech, PHONE_RATE, rng)
            if condition == "overlapped":
                audio = _overlap(audio, bystanders, lengths.test, rng)
            yield _Cut(f"{job.split}/test", session, name, condition, audio)


def _overlap(
    audio: np.ndarray, bystanders: Sequence[Session], seconds: float, rng: np.random.Generator
) -> np.ndarray:
    if not bystanders:
        raise SpkverError(f"No session of {seconds:g} s can be a second talker. Shorten the tests.")
    other = bystanders[int(rng.integers(len(bystanders)))]
    speech = other.load(rng.uniform(0, other.seconds - seconds), seconds)
    return at_peak(add_at(audio, Handset.draw(rng)(speech, PHONE_RATE, rng), rng.uniform(0, 6)))


def _pieces(
    session: Session, audio: np.ndarray, seconds: float
) -> Iterator[tuple[str, np.ndarray]]:
    size = round(seconds * PHONE_RATE)
    for number in range(len(audio) // size):
        yield f"{session.id}-{number:03}", audio[number * size : (number + 1) * size]
