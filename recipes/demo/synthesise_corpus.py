"""Synthesise a small telephone evaluation. No voice in it is a real person's.

Uses the `demo` options and `seed`; writes `rendered/` and `data/`.
"""

import logging
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from pydantic import Field

from spkver import Experiment, Options, SpkverError, Task
from spkver.stages.checking import checking_task
from spkver.synthesis.voices import Voice, speak

log = logging.getLogger("spkver.recipe")


class Demo(Options):
    train_speakers: int = Field(32, ge=2, le=10_000)
    dev_speakers: int = Field(16, ge=0, le=1000, description="0 leaves dev out.")
    eval_speakers: int = Field(20, ge=4, le=1000)
    sessions: int = Field(2, ge=2, le=20, description="For each speaker.")
    session_seconds: float = Field(12, ge=2, le=600, description="Also the enrolment's length.")
    test_seconds: float = Field(3, ge=0.5, le=600)


OPTIONS = {"demo": Demo}


def plan(exp: Experiment) -> Iterator[Task]:
    if exp.corpus:
        raise SpkverError("The demo makes its own corpus. For yours, use the recipe `kaldi`.")
    options = dict(exp.options["demo"], seed=exp.general.seed)
    yield Task(
        "synthesise", partial(synthesise, exp), options=options, writes=["rendered"], shared=True
    )
    yield checking_task(exp, "rendered")


def synthesise(exp: Experiment, out: Path) -> None:
    from spkver.stages.telephone import Lengths, Session, render_corpus

    log.info("The demo's voices are synthetic: its error rates say nothing about real speech.")
    demo, rng = exp.options["demo"], np.random.default_rng(exp.general.seed)
    sizes = {"train": demo.train_speakers, "dev": demo.dev_speakers, "eval": demo.eval_speakers}
    splits: dict[str, list[Session]] = {}
    for split, speakers in sizes.items():
        for number in range(speakers):
            sex = "fm"[number % 2]
            speaker, voice = f"{split}-{sex}{number:02}", Voice.draw(sex, rng)
            for day in range(demo.sessions):
                load = partial(babble, voice.on_another_day(rng), int(rng.integers(1 << 62)))
                session = Session(f"{speaker}-{day}", speaker, sex, demo.session_seconds, load)
                splits.setdefault(split, []).append(session)
    lengths = Lengths(demo.session_seconds, demo.test_seconds, train=demo.session_seconds / 2)
    render_corpus(out / "rendered", splits, lengths, exp.general.seed, exp.executor)


def babble(voice: Voice, seed: int, start: float, seconds: float) -> np.ndarray:
    return speak(voice, seconds, np.random.default_rng([seed, round(1000 * start)]))
