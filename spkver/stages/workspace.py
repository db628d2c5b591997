"""Parallel, resumable work with a trained system, for commands that have no experiment."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from spkver.errors import SpkverError
from spkver.runner.code import code_digest
from spkver.runner.executor import Executor
from spkver.runner.fingerprint import checksum, digest
from spkver.runner.run import locked, make_executor
from spkver.runner.staleness import plugin_fingerprint
from spkver.stages.experiment import SYSTEM_FILE
from spkver.storage import Arrays, nest, unnest
from spkver.system.cuts import Cut
from spkver.system.trained import TrainedSystem
from spkver.system.voiceprint import Voiceprint

SHARD_SECONDS = 200
"""The audio in one unit of parallel, resumable work."""


@contextmanager
def workspace(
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


def method_of(system: TrainedSystem, exp: Path, module: str) -> str:
    """All but the recordings that the results depend on. `module` is the file that makes them."""
    configured = system.configured
    plugins = [*filter(None, [configured.tracker]), *configured.subsystems.values()]
    parts = plugin_fingerprint(plugins, None, configured.registry)
    file = exp / SYSTEM_FILE if exp.is_dir() else exp
    return digest([checksum(file), code_digest([Path(module)]), parts])


def cut_key(cut: Cut) -> Any:
    return cut.name, cut.utterance.source, cut.utterance.stamp


def as_record(voiceprint: Voiceprint) -> Arrays:
    arrays = {"side": voiceprint.side}
    for name, model in voiceprint.models.items():
        arrays |= nest(f"models/{name}", model)
    return arrays


def as_voiceprint(system: TrainedSystem, record: Arrays) -> Voiceprint:
    models = {name: unnest(f"models/{name}", record) for name in system.subsystems}
    made = {name: model for name, model in models.items() if model}
    return Voiceprint(system.identity, made, record["side"])
