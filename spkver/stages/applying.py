"""Applying a trained system to a new trial list, without an experiment."""

import logging
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from spkver.data.recordings import read_split
from spkver.data.trials import write_scores
from spkver.errors import SpkverError
from spkver.runner.code import code_digest
from spkver.runner.executor import Executor
from spkver.runner.filling import Filler
from spkver.runner.fingerprint import checksum, digest
from spkver.runner.run import locked, make_executor
from spkver.runner.staleness import plugin_fingerprint
from spkver.stages.batches import Shelf, Test, plan_batches
from spkver.stages.experiment import SYSTEM_FILE
from spkver.stages.models import by_model
from spkver.storage import Arrays, nest, unnest
from spkver.system.cuts import Cut
from spkver.system.trained import Gallery, TrainedSystem
from spkver.system.voiceprint import Voiceprint

SHARD_SECONDS = 200
"""The audio in one unit of parallel, resumable work."""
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
    method = _method(system, exp / SYSTEM_FILE if exp.is_dir() else exp)

    with _workspace(out, system, jobs, cluster) as (work, executor):
        log.info("Enrolling %d speakers.", len(models))
        voiceprints = Filler(executor, work / "unfinished", SHARD_SECONDS).fill_one(
            work / "voiceprints",
            partial(_enrol, system),
            models,
            sizes=[sum(map(_seconds, cuts)) for cuts in models.values()],
            key=lambda cuts: (method, [_cut_key(cut) for cut in cuts]),
            label="Enrolling",
        )
        log.info("Scoring %d trials.", len(trials))
        shelf = Shelf(list(voiceprints.values()), partial(_gallery, system))
        enrolled = digest([method, {k: [*map(_cut_key, cuts)] for k, cuts in models.items()}])
        scored = Filler(executor, work / "unfinished", shard_size=1).fill_one(
            work / "scores",
            partial(_score_batch, system, shelf),
            {batch[0].name: batch for batch in batches},
            sizes=[1] * len(batches),
            key=lambda batch: (enrolled, [(_cut_key(t.item), t.models.tolist()) for t in batch]),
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


@contextmanager
def _workspace(
    out: Path, system: TrainedSystem, jobs: int | None, cluster: str | Path | None
) -> Iterator[tuple[Path, Executor]]:
    """A private folder beside `out`, which lasts until the work has succeeded; and workers."""
    work = out.with_name(f".{out.name}.unfinished")
    work.mkdir(mode=0o700, parents=True, exist_ok=True)
    work.chmod(0o700)
    imports = system.configured.registry.files
    with locked(work, f"Another command is writing {out}", "--out"):
        try:
            with make_executor(jobs, cluster, work / "scratch", imports, work / "log") as executor:
                yield work, executor
        except SpkverError as error:
            raise SpkverError(f"{error}\nFinished work is kept in {work}.") from error
        shutil.rmtree(work, ignore_errors=True)


def _method(system: TrainedSystem, file: Path) -> str:
    """All but the recordings that the results depend on."""
    configured = system.configured
    plugins = [*filter(None, [configured.tracker]), *configured.subsystems.values()]
    parts = plugin_fingerprint(plugins, None, configured.registry)
    return digest([checksum(file), code_digest([Path(__file__)]), parts])


def _seconds(cut: Cut) -> float:
    return cut.seconds


def _cut_key(cut: Cut) -> Any:
    return cut.name, cut.utterance.source, cut.utterance.stamp


def _enrol(system: TrainedSystem, cuts: list[Cut]) -> Arrays:
    voiceprint = system.enrol([system.listen(cut.raw()) for cut in cuts])
    arrays = {"side": voiceprint.side}
    for name, model in voiceprint.models.items():
        arrays |= nest(f"models/{name}", model)
    return arrays


def _gallery(system: TrainedSystem, records: list[Arrays | None]) -> Gallery:
    voiceprints = []
    for arrays in filter(None, records):
        models = {name: unnest(f"models/{name}", arrays) for name in system.subsystems}
        made = {name: model for name, model in models.items() if model}
        voiceprints.append(Voiceprint(system.identity, made, arrays["side"]))
    return system.gallery(voiceprints)


def _score_batch(system: TrainedSystem, shelf: Shelf[Gallery], batch: list[Test]) -> Arrays:
    ratios = []
    for test in batch:
        heard = system.listen(test.item.raw())
        represented = system.represent(heard)
        ratios += [system.score(block, heard, represented) for block in shelf.blocks(test.models)]
    return {"llr": np.concatenate(ratios)}
