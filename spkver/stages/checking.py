"""A task for the stage scripts that first make a prepared corpus inside the experiment."""

from pathlib import Path

from spkver.runner.experiment import Experiment
from spkver.runner.task import Task


def checking_task(exp: Experiment, folder: str) -> Task:
    """Check the prepared corpus that an earlier task wrote to `folder`, and make `data/`."""

    def check(out: Path) -> list[Path]:
        from spkver.data.corpus import prepare_corpus

        return prepare_corpus(exp.path / folder, out / "data")

    return Task("check", check, reads=[folder], options={"folder": exp.path}, writes=["data"])
