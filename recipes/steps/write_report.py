"""Measure the scores, print the table of results, and write `report/`."""

from collections.abc import Iterator
from pathlib import Path

from pydantic import Field

from spkver import Experiment, Options, Task
from spkver.evaluation.costs import choose_cost


class Report(Options):
    preset: str | None = Field(None, description="An evaluation's costs, such as sre10 or voxsrc.")
    p_target: float | None = Field(None, gt=0, lt=1, description="The target prior of the DCF.")


OPTIONS = {"report": Report}


def plan(exp: Experiment) -> Iterator[Task]:
    options = exp.options["report"]
    cost = choose_cost(options.preset, [options.p_target] if options.p_target else [])

    def report(out: Path) -> None:
        from spkver.stages.report.experiment import write_report

        print(write_report(exp, cost, out / "report"), end="", flush=True)

    yield Task(
        "report",
        report,
        reads=["data", "tracks", "models", "raw", "scores", "fusion"],
        # The page shows the whole configuration.
        options={"description": exp.recipe.description, "general": exp.general}
        | exp.system.sections
        | exp.options,
        writes=["report"],
    )
