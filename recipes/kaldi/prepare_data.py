"""Check the corpus and, unless it is a prepared one, make its splits and trials.

Reads `--corpus`; uses the `protocol` options if it has no trials; writes `data/`.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from spkver import Experiment, Options, SpkverError, Task
from spkver.data.datadir import is_prepared_corpus


class Protocol(Options):
    enroll_sessions: int = Field(3, ge=1, description="The most sessions in one model.")
    impostors: int = Field(100, ge=1, description="The most nontarget trials for one test.")
    channel: int | None = Field(None, ge=1, description="Which to use in plain folders, from 1.")
    rotations: int | None = Field(None, ge=2, description="Test the speakers in this many groups.")
    rotation: int = Field(1, ge=1, description="Which of those groups to test, from 1.")
    seed: int = Field(0, ge=0, description="Deals the speakers. The run's own seed does not.")

    @model_validator(mode="after")
    def check_rotation(self) -> Self:
        if self.rotation > (self.rotations or 1):
            raise ValueError(
                f"rotation {self.rotation} needs protocol.rotations to be at least {self.rotation}"
            )
        return self


OPTIONS = {"protocol": Protocol}


def plan(exp: Experiment) -> Iterator[Task]:
    options = {"corpus": exp.require_corpus(), "allow_commands": exp.allow_commands}
    if is_prepared_corpus(exp.require_corpus()):
        if exp.options["protocol"].model_dump(exclude_defaults=True):
            raise SpkverError("A prepared corpus has its own trials: remove the protocol options.")
        work = partial(check, exp)
    else:
        options |= dict(exp.options["protocol"])
        work = partial(make_protocol, exp)
    # What a command prints may depend on the folder that it is run in.
    yield Task("check", work, options=options, writes=["data"], shared=not exp.allow_commands)


def check(exp: Experiment, out: Path) -> list[Path]:
    from spkver.data.corpus import prepare_corpus

    return prepare_corpus(exp.require_corpus(), out / "data", exp.allow_commands)


def make_protocol(exp: Experiment, out: Path) -> list[Path]:
    from spkver.data.checking import CHANNEL_REMEDY
    from spkver.data.corpus import write_corpus
    from spkver.data.folders import divide, folder_entries, scan
    from spkver.data.problems import Place, Problems
    from spkver.data.protocol import Rotation
    from spkver.data.splits import Split
    from spkver.data.tables import FORMS, read_entries

    corpus, protocol, problems = exp.require_corpus(), exp.options["protocol"], Problems()
    watched = [corpus / table for table in FORMS]
    if (corpus / "wav.scp").exists():
        entries, remedy = read_entries(corpus, problems, exp.allow_commands), CHANNEL_REMEDY
    else:
        tree, remedy = scan(corpus), "with --set protocol.channel=1"
        entries = folder_entries(corpus, tree.audio, problems, protocol.channel)
        watched += tree.folders
    train = entries
    splits: dict[str, Split] = {}
    with problems.at(Place(corpus)):
        sizes = protocol.enroll_sessions, protocol.impostors
        rotation = Rotation(protocol.rotation, protocol.rotations) if protocol.rotations else None
        train, splits = divide(entries, corpus, *sizes, protocol.seed, rotation)
    return watched + write_corpus(out / "data", train, splits, problems, remedy)
