"""Fuse and calibrate: `pitch` and `cepstral` from their own subsystems, `fused` from all.

Then put the trained system in one file, for `spkver enroll` and `spkver verify`.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, FilePath

from spkver import Experiment, Options, SpkverError, Task
from spkver.stages.fusion import export, fuse
from spkver.stages.models import state_path
from spkver.system.configured import FUSIONS, check_score_name

ScoreFiles = dict[Literal["dev", "eval"], Annotated[FilePath, AfterValidator(Path.resolve)]]


class Fusion(Options):
    prior: float = Field(
        0.5, gt=0, lt=1, description="The target prior at which weights are fitted."
    )
    quality: bool = Field(True, description="Let the weights depend on quality measures.")
    external: dict[str, ScoreFiles] = Field({}, description="Other systems' score files, by name.")


OPTIONS = {"fusion": Fusion}


def plan(exp: Experiment) -> Iterator[Task]:
    options, splits, subsystems = exp.options["fusion"], exp.splits(), list(exp.system.subsystems)
    for name, files in options.external.items():
        check_score_name(name, subsystems)
        if (exp.path / "data").is_dir() and (missing := set(splits) - set(files)):
            raise SpkverError(f"Set fusion.external.{name}.{missing.pop()} to a score file.")
    for name in FUSIONS:
        if members := exp.system.members(name):
            external = options.external if name == "fused" else {}
            yield Task(
                f"fuse {name}",
                partial(fuse, exp, name, options.prior, options.quality, external),
                reads=[f"data/{split}/trials" for split in splits]
                + [f"raw/{split}/{member}" for split in splits for member in members],
                options=dict(options, external=external, members=members),
                writes=[f"fusion/{name}.json", *(f"scores/{s}/{name}.txt" for s in splits)],
            )
    yield Task(
        "export",
        partial(export, exp),
        reads=["fusion/fused.json", *map(state_path, subsystems)],
        options=exp.system.sections,
        plugins=list(filter(None, [exp.system.tracker, *exp.system.subsystems.values()])),
        writes=["system.spkver"],
    )
