"""Fuse and calibrate: `pitch` and `cepstral` from their own subsystems, `fused` from all.

Then put the trained system in one file, for `spkver score`, `enroll` and `verify`.
Reads `raw/` and `hearing/`; uses the `fusion` options; writes `scores/`, `fusion/` and
`system.spkver`.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, FilePath

from spkver import Experiment, Options, SpkverError, Task
from spkver.stages.fusion import export, fuse
from spkver.stages.sides import describe_trials
from spkver.system.configured import check_score_name

ScoreFiles = dict[Literal["dev", "eval"], Annotated[FilePath, AfterValidator(Path.resolve)]]


class Fusion(Options):
    prior: float = Field(
        0.5, gt=0, lt=1, description="The target prior at which weights are fitted."
    )
    quality: bool = Field(True, description="Let the weights depend on quality measures.")
    hours: float = Field(
        2.5, ge=0, le=100, description="The audio in the calibration trials; 0 makes none."
    )
    external: dict[str, ScoreFiles] = Field({}, description="Other systems' score files, by name.")


OPTIONS = {"fusion": Fusion}


def plan(exp: Experiment) -> Iterator[Task]:
    options = exp.options["fusion"]
    check_external(exp, options.external)
    yield describe_trials(exp)
    for name in exp.system.fusions:
        external = options.external if name == "fused" else {}
        yield fuse(exp, name, options.prior, options.quality, external)
    yield export(exp)


def check_external(exp: Experiment, external: dict[str, ScoreFiles]) -> None:
    for name, files in external.items():
        check_score_name(name, list(exp.system.subsystems))
        if (exp.path / "data").is_dir() and (missing := set(exp.splits()) - set(files)):
            raise SpkverError(f"Set fusion.external.{name}.{missing.pop()} to a score file.")
