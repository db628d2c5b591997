"""An experiment in speaker verification, as stage scripts see it."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import Field

from spkver.data.datadir import load_utterances
from spkver.data.utterance import Utterance
from spkver.errors import SpkverError, suggest
from spkver.plugin import Names
from spkver.runner.config import RunOptions
from spkver.runner.experiment import BaseExperiment
from spkver.runner.history import Results
from spkver.runner.recipe import Stage
from spkver.system.configured import System

SYSTEM_FILE = "system.spkver"
CALIBRATION = "calibration"
"""The split of altered copies of labelled trials, which only the calibration learns from."""
UNLABELLED = "unlabelled"
"""The data directory of audio like eval's, to which the subsystems are adapted."""
SIDES = ("enroll", "test")


class General(RunOptions):
    """The options outside any section."""

    subsystems: Names = Field(min_length=1)


class Experiment(BaseExperiment):
    """A folder, the recipe that fills it, and the checked configuration."""

    general_options = General
    results = Results(SYSTEM_FILE, evidence=["scores"], extras=["report", "fusion"])
    libraries = ("numpy", "scipy", "numba", "soundfile", "soxr", "scikit-learn")

    def configure(self, sections: dict[str, Any], declared: list[str]) -> None:
        instances = (k for k, s in sections.items() if isinstance(s, dict) and "plugin" in s)
        known = {*declared, *self.registry.entries, *instances}
        for name, section in sections.items():
            if name not in known:
                hint = suggest(name, [*known, *General.model_fields])
                raise SpkverError(f"Unknown option or section '{name}'. {hint}")
            if not isinstance(section, dict):
                raise SpkverError(f"'{name}' is a section of options: write {name}.OPTION=VALUE.")
        self.system = System(sections | {"subsystems": self.general.subsystems}, self.registry)
        # The options of plugins that do not run are checked too, but leave no trace.
        spare = System(sections | {"subsystems": []}, self.registry)
        for section in sorted(sections.keys() - declared - self.system.sections.keys()):
            spare.make(section)

    def plugin_sections(self) -> dict[str, Any]:
        return self.system.sections

    def splits(self) -> list[str]:
        """`dev`, unless the prepared corpus has none, and `eval`."""
        if self.ledger.contents("data/eval/trials") and not self.ledger.contents("data/dev/trials"):
            return ["eval"]
        return ["dev", "eval"]

    def sets(self) -> list[str]:
        """Every data directory of the corpus, such as `train` and `eval/test`."""
        tried = [f"{split}/{side}" for split in self.splits() for side in SIDES]
        return ["train", *tried, *self.unlabelled()]

    def unlabelled(self) -> list[str]:
        """The data directory of unlabelled audio, if the prepared corpus has one."""
        return [UNLABELLED] if self.ledger.contents(f"data/{UNLABELLED}") else []

    def all_splits(self) -> list[str]:
        """The corpus's splits, and the one that is made for the calibration."""
        return [*self.splits(), CALIBRATION]

    def is_labelled(self, split: str) -> bool:
        """Whether stage 0 has written a trial list with labels for this split."""
        name = f"data/{split}/trials"
        if not (self.ledger.contents(name) and (self.path / name).is_file()):
            return False
        with (self.path / name).open("rb") as stream:
            return len(stream.readline().split()) > 2

    def teaching_split(self) -> str:
        """The split that the calibration learns from: `dev`, or `eval` if only that has labels."""
        return next(filter(self.is_labelled, self.splits()), "")

    def fusing_stage(self) -> Stage:
        """The stage that finishes the scores and the system."""
        for stage in self.recipe.stages:
            if any(SYSTEM_FILE in task.writes for task in self.plan(stage)):
                return stage
        raise SpkverError(f"The recipe '{self.recipe.name}' has no stage that fuses scores.")

    def utterances(self, name: str) -> list[Utterance]:
        """The utterances of a data directory, such as `train`, sorted by id."""
        folder = self.path / "data" / name
        return [_located(utterance, folder) for utterance in load_utterances(folder)]


def _located(utterance: Utterance, folder: Path) -> Utterance:
    """Audio inside the experiment is listed by a relative path, so that it can move with it."""
    if utterance.source.path.is_absolute():
        return utterance
    path = Path(os.path.normpath(folder / utterance.source.path))
    return replace(utterance, source=replace(utterance.source, path=path))
