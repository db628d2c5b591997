"""Running a function over many items in worker processes, which may die."""

import logging
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
import uuid
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from types import ModuleType
from typing import Any, Self, TypeVar

import cloudpickle
from threadpoolctl import threadpool_limits

from spkver.errors import SpkverError
from spkver.plugin.blame import last_words, leaving_trail
from spkver.plugin.importing import import_file

Item = TypeVar("Item")
Result = TypeVar("Result")
RETRIES, POLL_SECONDS, PROGRESS_SECONDS = 2, 0.2, 30
log = logging.getLogger(__name__)


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


class Executor(ABC):
    """Workers share the folder `scratch` with us, and import the files `imports` first."""

    lost: type[Exception]
    """What a future raises when its worker has died."""
    window: int
    """How many items may be under way, which bounds the memory that their results take."""

    def __init__(self, scratch: Path, imports: Sequence[Path] = ()) -> None:
        self.scratch, self.imports = scratch, tuple(imports)

    @abstractmethod
    def submit(self, *call: Any) -> Any:
        """A future for `call[0](*call[1:])`, starting the workers if need be."""

    @abstractmethod
    def result(self, future: Any) -> Any:
        """Wait for a future."""

    @abstractmethod
    def recover(self) -> None:
        """Get ready to go on after the death of a worker."""

    @abstractmethod
    def close(self) -> None:
        """Stop all work at once."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def map(
        self, function: Callable[[Item], Result], items: Sequence[Item], label: str = ""
    ) -> Iterator[Result]:
        """The results in order, with a progress bar if there is a `label`.

        `function` may be a closure over large arrays: each worker loads it once.
        """
        if not items:
            return
        self.scratch.mkdir(parents=True, exist_ok=True)
        job = self.scratch / uuid.uuid4().hex
        try:
            with job.open("wb") as stream:
                cloudpickle.dump(function, stream)
            results = self._results(job, items)
            yield from _with_progress(results, label, len(items)) if label else results
        finally:
            job.unlink(missing_ok=True)

    def _results(self, job: Path, items: Sequence[Any]) -> Iterator[Any]:
        def start(index: int) -> Any:
            return self.submit(_call, job, self.imports, index, cloudpickle.dumps(items[index]))

        running: deque[Any] = deque()
        for index in range(len(items)):
            try:
                while len(running) < min(self.window, len(items) - index):
                    running.append(start(index + len(running)))
                result = self.result(running.popleft())
            except self.lost:
                running.clear()
                result = self._retry_alone(start, index, _trail(job, index))
            yield result

    def _retry_alone(self, start: Callable[[int], Any], index: int, trail: Path) -> Any:
        """With nothing else running, a further death can only be this item's doing."""
        for _ in range(RETRIES):
            log.warning("A worker died. Retrying its work.")
            self.recover()
            with suppress(self.lost):
                return self.result(start(index))
        culprit = last_words(trail) or "the same work"
        raise SpkverError(f"A worker crashed, or ran out of memory, each time it ran {culprit}.")


class LocalExecutor(Executor):
    """`jobs` processes on this machine, each with one BLAS thread. None outlives us."""

    lost = BrokenProcessPool

    def __init__(self, jobs: int, scratch: Path, imports: Sequence[Path] = ()) -> None:
        super().__init__(scratch, imports)
        self.jobs, self.window = jobs, 4 * jobs
        self._pool: ProcessPoolExecutor | None = None

    def submit(self, *call: Any) -> Any:
        if self._pool is None:
            context = multiprocessing.get_context("spawn")
            self._pool = ProcessPoolExecutor(self.jobs, context, _start_local_worker)
        with _main_module_hidden():
            return self._pool.submit(*call)

    def result(self, future: Any) -> Any:
        # Polars installs a Ctrl-C handler that would never wake a wait without a time limit.
        while not wait([future], POLL_SECONDS).done:
            pass
        return future.result()

    def recover(self) -> None:
        self.close()

    def close(self) -> None:
        if self._pool is not None:
            # Before Python 3.14 a pool has no public way to stop work that is under way.
            for process in list(self._pool._processes.values()):
                process.kill()
            self._pool.shutdown(cancel_futures=True)
            self._pool = None


@contextmanager
def _main_module_hidden() -> Iterator[None]:
    """A new process would run the user's script again, unless that guards against it."""
    main = sys.modules["__main__"]
    sys.modules["__main__"] = ModuleType("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = main


def _with_progress(results: Iterator[Result], label: str, total: int) -> Iterator[Result]:
    """A bar on a terminal, and otherwise a line now and then."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import track

        yield from track(results, label, total, console=Console(stderr=True), transient=True)
        return
    last = time.monotonic()
    for done, result in enumerate(results, 1):
        if time.monotonic() - last > PROGRESS_SECONDS:
            log.info("%s: %d%% done", label, 100 * done // total)
            last = time.monotonic()
        yield result


def _start_local_worker() -> None:
    def die_with_parent() -> None:
        parent = multiprocessing.parent_process()
        assert parent is not None
        parent.join()
        os._exit(1)

    # Freeing one large block makes glibc keep smaller ones, instead of faulting them in anew.
    bytes(30 << 20)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=die_with_parent, daemon=True).start()


def _trail(job: Path, index: int) -> Path:
    return job.with_suffix(f".{index}")


@lru_cache(maxsize=1)
def _load(job: Path, imports: tuple[Path, ...]) -> Callable[[Any], Any]:
    # The variables reach the libraries that are loaded later; the call, those already loaded.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    threadpool_limits(1)
    for file in imports:
        import_file(file)
    with job.open("rb") as stream:
        return pickle.load(stream)


def _call(job: Path, imports: tuple[Path, ...], index: int, item: bytes) -> Any:
    with leaving_trail(_trail(job, index)):
        return _load(job, imports)(pickle.loads(item))
