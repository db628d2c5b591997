"""Bringing an experiment's stages up to date."""

import logging
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

from filelock import FileLock, Timeout

from spkver.errors import SpkverError
from spkver.runner import store as stores
from spkver.runner.config import CONFIG, write_if_changed
from spkver.runner.doing import Attempt, keep_in_store
from spkver.runner.executor import Executor, LocalExecutor, available_cores
from spkver.runner.experiment import BaseExperiment
from spkver.runner.history import History
from spkver.runner.ledger import STATE, Ledger
from spkver.runner.recipe import Stage
from spkver.runner.staleness import fingerprint, status

log = logging.getLogger(__name__)


def run(
    exp: BaseExperiment, first: Stage, last: Stage, executor: Executor, store: Path | None = None
) -> int:
    """Bring the stages from `first` to `last` up to date, and return how many tasks that took.

    `store` is where the shared store is, if not beside the experiment.
    """
    with _claimed(exp):
        exp.ledger, exp.executor = Ledger(exp.path), executor
        exp.plan_all()
        for state in islice(status(exp), first.number):
            if state.reasons:
                raise SpkverError(
                    f"Cannot start at {first}: {state.stage} is {state}. "
                    f"Run with --stage {state.stage.number}."
                )
        session = _Run(exp, store)
        try:
            count = sum(map(session.update, exp.recipe.stages[first.number : last.number + 1]))
        except BaseException:
            executor.close()  # No worker may go on writing once the lock is released.
            raise
        finally:
            shutil.rmtree(exp.scratch, ignore_errors=True)
            exp.shared_by_tasks.clear()
        session.finish()
        return count


def make_executor(
    jobs: int | None, cluster: str | Path | None, scratch: Path, imports: Sequence[Path], logs: Path
) -> Executor:
    """Workers on this machine or on a cluster. They start when there is work."""
    if jobs is not None and jobs < 1:
        raise SpkverError(f"The number of jobs must be 1 or more, not {jobs}.")
    if cluster:
        from spkver.runner.cluster import ClusterExecutor

        return ClusterExecutor(str(cluster), jobs or available_cores(), scratch, imports, logs)
    return LocalExecutor(jobs or available_cores(), scratch, imports)


class _Run:
    def __init__(self, exp: BaseExperiment, store: Path | None) -> None:
        self.exp = exp
        self.store = stores.Store.open(
            stores.locate(exp.path.parent, store), fallback=exp.path / STATE / "store"
        )
        self.store.register(exp.path)
        # A copied experiment, or one whose store was deleted, brings its work with it.
        for record in exp.ledger.records.values():
            if record.key and not self.store.knows(record.key):
                keep_in_store(record, exp.ledger, self.store)
        self.history = History(exp.path, exp.results, exp.config(), exp.config_text())
        exp.ledger.before_change = self.history.before_change
        # Until one run has succeeded, `config.yaml` describes the latest try, for `status`.
        self._untried = exp.path / STATE / "never-finished"
        if self._untried.exists() or not (exp.path / CONFIG).exists():
            self._untried.touch()
            write_if_changed(exp.path / CONFIG, exp.config_text())

    def update(self, stage: Stage) -> int:
        """Bring one stage up to date, and return how many tasks that took."""
        exp, started, ran, reused = self.exp, time.perf_counter(), 0, 0
        tasks = exp.plan(stage)
        with _logging_to_file(exp, stage):
            exp.ledger.retire(stage.name, keep=[task.name for task in tasks])
            for task in tasks:
                parts, method = fingerprint(exp, stage, task)
                if reason := exp.ledger.why_stale(stage.name, task.name, parts):
                    log.debug("%s is out of date: %s", task.name, reason)
                    self.history.note_cause(f"{reason} ({stage.name}: {task.name})")
                    attempt = Attempt(exp, self.store, stage.name, task, parts, method)
                    if attempt.reuse():
                        reused += 1
                    else:
                        log.info("%s: %s", stage, task.name)
                        with stage.blame():
                            attempt.run()
                        log.debug("%s took %.1f s", task.name, attempt.record.seconds)
                        ran += 1
                if exp.results.product in task.writes:
                    self.history.settle()
            if ran:
                log.info("%s: done in %.1f s", stage, time.perf_counter() - started)
            elif reused:
                log.info("%s: reused from the store", stage)
        if not ran + reused:
            log.info("%s: up to date", stage)
        return ran + reused

    def finish(self) -> None:
        write_if_changed(self.exp.path / CONFIG, self.exp.config_text())
        self._untried.unlink(missing_ok=True)
        self.exp.ledger.save_stamps()


@contextmanager
def _claimed(exp: BaseExperiment) -> Iterator[None]:
    """Claim the folder, unless another run has it or its files are not ours to replace."""
    ours = {path.split("/")[0] for task in exp.plan_all() for path in task.writes}
    for name in sorted({*ours, CONFIG}):
        if (exp.path / name).exists() and not (exp.path / STATE).is_dir():
            raise SpkverError(
                f"{exp.path} is not an experiment, and a run would replace its '{name}'. "
                "Give --exp a new or empty folder."
            )
        if exp.corpus and exp.corpus.is_relative_to(exp.path / name):
            raise SpkverError(f"The corpus lies in {exp.path / name}, which a run fills. Move it.")
    with locked(exp.path / STATE, f"Another run is using {exp.path}", "--exp"):
        yield


@contextmanager
def locked(folder: Path, complaint: str, flag: str) -> Iterator[None]:
    """Hold the lock in a folder, or refuse with the `complaint` and a `flag` to change."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / "lock", timeout=0).acquire()
    except Timeout:
        raise SpkverError(f"{complaint} and holds its lock. Wait, or use another {flag}.") from None
    with lock:
        yield


@contextmanager
def _logging_to_file(exp: BaseExperiment, stage: Stage) -> Iterator[None]:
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
