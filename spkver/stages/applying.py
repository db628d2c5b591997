"""Applying a trained system to a new trial list, without an experiment."""

import logging
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from spkver.data.recordings import read_split
from spkver.data.trials import write_scores
from spkver.errors import SpkverError
from spkver.runner.filling import Filler
from spkver.runner.fingerprint import digest
from spkver.stages.batches import Shelf, Test, plan_batches
from spkver.stages.models import by_model
from spkver.stages.workspace import (
    SHARD_SECONDS,
    as_record,
    as_voiceprint,
    cut_key,
    method_of,
    workspace,
)
from spkver.storage import Arrays
from spkver.system.cuts import Cut
from spkver.system.trained import Gallery, TrainedSystem

SCORE_LINE = re.compile(rb"\S+ \S+ -?\d+(\.\d+(e[-+]?\d+)?|e[-+]?\d+)\r?\n")
LINES_CHECKED, LONGEST_LINE = 100, 4096
log = logging.getLogger(__name__)


def score(
    split: str | Path,
    exp: str | Path,
    out: str | Path,
    *,
    jobs: int | None = None,
    cluster: str | Path | None = None,
    plugins: Sequence[str | Path] = (),
    allow_commands: bool = False,
    force: bool = False,
) -> np.ndarray:
    """Score a folder with `enroll/`, `test/` and `trials`. Return the ratios in the list's order.

    `exp` is a finished experiment or an exported system. `out` gets lines of `model test llr`;
    without `force`, it may replace only another score file. An interrupted call resumes.
    """
    exp, out = Path(exp), Path(out).absolute()
    _check_replaceable(out, force)
    system = TrainedSystem.load(exp, plugins)
    system.fusion  # noqa: B018 (refuses a system that is not calibrated, before any work)
    enrolments, utterances, trials = read_split(split, allow_commands)
    tried = set(trials["model"].unique())
    models = by_model(Cut(utterance) for utterance in enrolments if utterance.speaker in tried)
    tests = {utterance.id: Cut(utterance) for utterance in utterances}
    batches, rows = plan_batches(trials, list(models), tests, _seconds, SHARD_SECONDS)
    method = method_of(system, exp, __file__)

    with workspace(out, system, jobs, cluster) as (work, executor):
        log.info("Enrolling %d speakers.", len(models))
        voiceprints = Filler(executor, work / "unfinished", SHARD_SECONDS).fill_one(
            work / "voiceprints",
            partial(_enrol, system),
            models,
            sizes=[sum(map(_seconds, cuts)) for cuts in models.values()],
            key=lambda cuts: (method, [cut_key(cut) for cut in cuts]),
            label="Enrolling",
        )
        log.info("Scoring %d trials.", len(trials))
        shelf = Shelf(list(voiceprints.values()), partial(_gallery, system))
        enrolled = digest([method, {k: [*map(cut_key, cuts)] for k, cuts in models.items()}])
        scored = Filler(executor, work / "unfinished", shard_size=1).fill_one(
            work / "scores",
            partial(_score_batch, system, shelf),
            {batch[0].name: batch for batch in batches},
            sizes=[1] * len(batches),
            key=lambda batch: (enrolled, [(cut_key(t.item), t.models.tolist()) for t in batch]),
            label="Scoring",
        )
        ratios = np.empty(len(trials))
        ratios[rows] = np.concatenate([(batch.load() or {})["llr"] for batch in scored.values()])
        write_scores(out, trials.with_columns(score=ratios))
    return ratios


def _check_replaceable(out: Path, force: bool) -> None:
    if out.is_dir():
        raise SpkverError(f"{out} is a folder. Give --out a file name.")
    if out.exists() and not out.is_file():
        raise SpkverError(f"{out} is not an ordinary file. Give --out a file name.")
    if force or not out.exists():
        return
    with out.open("rb") as stream:
        lines = [stream.readline(LONGEST_LINE) for _ in range(LINES_CHECKED)]
    if not all(SCORE_LINE.fullmatch(line) for line in lines if line):
        raise SpkverError(
            f"{out} exists and is not a score file. Choose another --out, or replace it with "
            "--force."
        )


def _seconds(cut: Cut) -> float:
    return cut.seconds


def _enrol(system: TrainedSystem, cuts: list[Cut]) -> Arrays:
    return as_record(system.enrol([system.listen(cut.raw()) for cut in cuts]))


def _gallery(system: TrainedSystem, records: list[Arrays | None]) -> Gallery:
    return system.gallery([as_voiceprint(system, arrays) for arrays in filter(None, records)])


def _score_batch(system: TrainedSystem, shelf: Shelf[Gallery], batch: list[Test]) -> Arrays:
    ratios = []
    for test in batch:
        heard = system.listen(test.item.raw())
        represented = system.represent(heard)
        ratios += [system.score(block, heard, represented) for block in shelf.blocks(test.models)]
    return {"llr": np.concatenate(ratios)}
