"""Deciding which tasks are stale, and running them."""

import logging
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.metadata import version
from itertools import islice
from typing import Any

from filelock import FileLock, Timeout
from threadpoolctl import threadpool_limits

from spkver.errors import SpkverError
from spkver.runner.executor import Executor, LocalExecutor
from spkver.runner.experiment import Experiment
from spkver.runner.fingerprint import CORE, digest, package_digest, plain, plugin_fingerprint
from spkver.runner.ledger import STATE, Ledger, overlap
from spkver.runner.recipe import Stage
from spkver.runner.task import Task

log = logging.getLogger(__name__)
VERSION = version("spkver")


@dataclass(frozen=True)
class Status:
    stage: Stage
    reasons: dict[str, str]
    """Why each task that is not up to date must run."""
    started: bool

    def __str__(self) -> str:
        if not self.reasons:
            return "done"
        if not self.started:
            return "not run"
        (task, reason), *others = self.reasons.items()
        return f"stale ({task}: {reason}{f'; and {len(others)} more' if others else ''})"


def status(exp: Experiment) -> Iterator[Status]:
    """Each stage's state, without changing anything."""
    pending: list[str] = []
    for stage in exp.recipe.stages:
        reasons = {}
        for task in _plan(exp, stage):
            reads = [*task.reads, *task.reads_by_shard]
            waiting = [path for path in reads if any(overlap(path, p) for p in pending)]
            reason = _why_run(exp, stage, task, _fingerprint(exp, stage, task)[0])
            reason = reason or (f"input {waiting[0]} is stale" if waiting else "")
            if reason:
                reasons[task.name] = reason
                pending += task.writes
        yield Status(stage, reasons, any(name == stage.name for name, _ in exp.ledger.records))


def run(exp: Experiment, first: Stage, last: Stage, jobs: int, cluster: str | None = None) -> int:
    """Bring the stages from `first` to `last` up to date, and return how many tasks ran."""
    with _locked(exp), _executor(exp, jobs, cluster) as exp.executor, threadpool_limits(jobs):
        exp.ledger = Ledger(exp.path)
        for state in islice(status(exp), first.number):
            if state.reasons:
                raise SpkverError(
                    f"Cannot start at {first}: {state.stage} is {state}. "
                    f"Run with --stage {state.stage.number}."
                )
        exp.save()
        return sum(_run_stage(exp, s) for s in exp.recipe.stages[first.number : last.number + 1])


def _run_stage(exp: Experiment, stage: Stage) -> int:
    started, count, tasks = time.perf_counter(), 0, _plan(exp, stage)
    exp.ledger.retire(stage.name, keep=[task.name for task in tasks])
    with _logging_to_file(exp, stage):
        for task in tasks:
            fingerprint, exp.method = _fingerprint(exp, stage, task)
            if reason := _why_run(exp, stage, task, fingerprint):
                log.info("%s: %s", stage, task.name)
                log.debug("because: %s", reason)
                with stage.blame():
                    record = exp.ledger.run(stage.name, task, fingerprint, exp.method)
                log.debug("%s took %.1f s", task.name, record.seconds)
                count += 1
        if count:
            log.info("%s: done in %.1f s", stage, time.perf_counter() - started)
    if not count:
        log.info("%s: up to date", stage)
    return count


def _plan(exp: Experiment, stage: Stage) -> list[Task]:
    with stage.blame():
        return list(stage.module.plan(exp))


def _why_run(exp: Experiment, stage: Stage, task: Task, fingerprint: dict[str, Any]) -> str:
    record = exp.ledger.records.get((stage.name, task.name))
    return exp.ledger.why_stale(record, fingerprint) if record else "not run"


def _fingerprint(exp: Experiment, stage: Stage, task: Task) -> tuple[dict[str, Any], str]:
    """The fingerprint, and the digest of those parts whose change spoils all the shards."""
    options = plain(task.options)
    named = options if isinstance(options, dict) else {"values": options}
    whole = {
        "spkver": [VERSION, package_digest(CORE)],
        f"script {stage.script.name}": stage.source,
        "the list of outputs": list(task.writes),
        **{f"option {key}": value for key, value in named.items()},
        **plugin_fingerprint(task.plugins, exp.registry),
        **{f"input {path}": exp.ledger.content(path) for path in task.reads},
    }
    by_shard = {f"input {path}": exp.ledger.content(path) for path in task.reads_by_shard}
    return whole | by_shard, digest(whole)


@contextmanager
def _locked(exp: Experiment) -> Iterator[None]:
    """Claim the folder, unless another run has it or its files are not ours to replace."""
    if not (exp.path / STATE).is_dir():
        ours = [p for stage in exp.recipe.stages for t in _plan(exp, stage) for p in t.writes]
        for name in sorted({path.split("/")[0] for path in [*ours, "config.yaml"]}):
            if (exp.path / name).exists():
                raise SpkverError(
                    f"{exp.path} is not an experiment, and a run would replace its '{name}'. "
                    "Give --exp a new or empty folder."
                )
    if exp.corpus and exp.corpus.is_relative_to(exp.path / "data"):
        raise SpkverError(f"The corpus lies in {exp.path / 'data'}, which a run replaces. Move it.")
    (exp.path / STATE).mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(exp.path / STATE / "lock", timeout=0).acquire()
    except Timeout:
        raise SpkverError(
            f"Another run is using {exp.path} and holds its lock. Wait, or use another --exp."
        ) from None
    with lock:
        yield


@contextmanager
def _executor(exp: Experiment, jobs: int, cluster: str | None) -> Iterator[Executor]:
    scratch = exp.path / STATE / "scratch"
    imports = [*exp.registry.files, *(stage.script for stage in exp.recipe.stages)]
    executor: Executor
    if cluster:
        from spkver.runner.cluster import ClusterExecutor

        executor = ClusterExecutor(cluster, jobs, scratch, imports)
    else:
        executor = LocalExecutor(jobs, scratch, imports)
    try:
        with executor:
            yield executor
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def _logging_to_file(exp: Experiment, stage: Stage) -> Iterator[None]:
    file = exp.path / "log" / f"{stage.number}-{stage.name.replace('/', '-')}.log"
    file.parent.mkdir(exist_ok=True)
    handler = logging.FileHandler(file, encoding="utf-8", delay=True)
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    logger = logging.getLogger("spkver")
    logger.setLevel(logging.DEBUG)
    logger.addHandler(handler)
    try:
        yield
    except (SpkverError, OSError) as error:
        log.debug("failed", exc_info=True)
        raise SpkverError(
            f"{stage} stopped.\n{error}\n"
            f"Finished work is kept: run again once this is fixed. The log is {file}."
        ) from error
    finally:
        logger.removeHandler(handler)
        with suppress(OSError):  # On a full disk the log cannot be flushed.
            handler.close()
