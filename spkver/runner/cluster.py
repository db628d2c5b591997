"""The executor for Dask: a running scheduler, or jobs that we submit to Slurm, SGE or PBS."""

import logging
import shutil
from collections.abc import Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, suppress
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any

from spkver.errors import SpkverError
from spkver.plugin.registry import Registry
from spkver.runner.code import class_digest, package_files
from spkver.runner.config import read_yaml
from spkver.runner.executor import POLL_SECONDS, Executor
from spkver.runner.fingerprint import checksum, digest
from spkver.runner.syntax import CORE

try:
    import distributed
except ImportError:
    raise SpkverError("--cluster needs Dask. Install spkver with its `cluster` extra.") from None

QUEUES = {"slurm": "SLURMCluster", "sge": "SGECluster", "pbs": "PBSCluster"}
LOOPBACK = "127.0.0.1:0"
"""For Dask's status pages, which it always serves, and without authentication."""
CONNECT_SECONDS, REMINDER_POLLS = 10, 150
log = logging.getLogger(__name__)


class ClusterExecutor(Executor):
    """It connects, or submits `jobs` workers, only when there is work to do."""

    lost = distributed.KilledWorker

    def __init__(
        self, spec: str, jobs: int, scratch: Path, imports: Sequence[Path], logs: Path
    ) -> None:
        super().__init__(scratch, imports)
        self._logs = logs
        self.spec, self.jobs, self.window = spec, jobs, 4 * jobs
        self._queue = _read_queue(Path(spec)) if _is_file(spec) else None
        self._client: Any = None
        self._resources = ExitStack()

    def submit(self, *call: Any) -> Any:
        if self._client is None:
            self._client = self._connect()
        self.window = 4 * max(self.jobs, sum(self._client.nthreads().values()))
        return self._client.submit(_on_worker, _installed_code(), self.scratch, *call, pure=False)

    def result(self, future: Any) -> Any:
        for polls in count(1):
            try:
                return (
                    future.result(POLL_SECONDS) if future.status == "pending" else future.result()
                )
            except CancelledError:
                raise SpkverError("The connection to the Dask scheduler was lost.") from None
            except TimeoutError:
                if future.status == "error":
                    return future.result()
                if polls % REMINDER_POLLS == 0 and not self._client.nthreads():
                    log.info("Waiting: the cluster has no workers at the moment.")

    def recover(self) -> None:
        """Dask replaces dead workers itself."""

    def close(self) -> None:
        self._resources.close()
        self._client = None

    def _connect(self) -> Any:
        target = self._start_queue(*self._queue) if self._queue else self.spec
        try:
            client = distributed.Client(target, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError) as error:
            raise SpkverError(f"Cannot reach the Dask scheduler at {self.spec}: {error}") from None
        return self._resources.enter_context(client)

    def _start_queue(self, kind: str, settings: dict[str, Any]) -> Any:
        import dask_jobqueue

        # Dask deletes the files itself, as late as at exit. Those of a killed run go here.
        credentials = self.scratch.with_name("credentials")
        shutil.rmtree(credentials, ignore_errors=True)
        credentials.mkdir(mode=0o700)
        try:
            arguments = queue_arguments(kind, settings, credentials, self._logs)
            cluster = getattr(dask_jobqueue, QUEUES[kind])(**arguments)
            self._resources.callback(_shut_down, cluster)
            cluster.sync(_submit_jobs, cluster, self.jobs)
        except (ValueError, TypeError, RuntimeError, OSError) as error:
            raise SpkverError(f"{self.spec}: cannot start the {kind} cluster: {error}") from error
        cluster.adapt(minimum=self.jobs, maximum=self.jobs)  # Replaces jobs whose time runs out.
        return cluster


def queue_arguments(
    kind: str, settings: dict[str, Any], credentials: Path, logs: Path
) -> dict[str, Any]:
    """The arguments of a dask-jobqueue cluster: the user's settings, and what we must add.

    dask-jobqueue takes an argument that is absent or null from Dask's own configuration. For the
    arguments that we add to, we must look there ourselves, or the user's values would be lost.
    """
    import dask
    import dask_jobqueue  # noqa: F401 (importing it loads its default configuration)

    given = {key: value for key, value in settings.items() if value is not None}

    def chosen(key: str) -> Any:
        section = given.get("config_name", kind)
        return given.get(key, dask.config.get(f"jobqueue.{section}.{key}", None))

    # `extra` is the older name, which dask-jobqueue reads only if the newer one is empty.
    worker_arguments = chosen("worker_extra_args") or chosen("extra") or []
    if isinstance(worker_arguments, str):
        worker_arguments = [worker_arguments]
    quiet = ["--no-dashboard", "--dashboard-address", LOOPBACK]
    hidden = {"dashboard_address": LOOPBACK, "dashboard": False}
    ours = {
        "processes": chosen("processes") or chosen("cores") or 1,
        "log_directory": chosen("log_directory") or str(logs),
        "security": True,
        "protocol": "tls://",
        "shared_temp_directory": chosen("shared_temp_directory") or str(credentials),
        "scheduler_options": hidden | _as_arguments(chosen("scheduler_options") or {}),
        "worker_extra_args": [*worker_arguments, *quiet],
    }
    if "name" in given:  # In a file this names the jobs, but as an argument it names the cluster.
        given.setdefault("job_name", given.pop("name"))
    given.pop("extra", None)
    return given | ours


def _as_arguments(settings: dict[str, Any]) -> dict[str, Any]:
    return {key.replace("-", "_"): value for key, value in settings.items()}


async def _submit_jobs(cluster: Any, workers: int) -> None:
    """Awaiting the cluster raises the queue's refusal, which `scale` alone would only log."""
    logging.getLogger("tornado.application").disabled = True
    cluster.scale(workers)
    await cluster


def _shut_down(cluster: Any) -> None:
    with suppress(AssertionError):  # Dask's last check, which a job that was refused fails.
        cluster.close()


def _is_file(spec: str) -> bool:
    return "://" not in spec and (":" not in spec or Path(spec).exists())


def _read_queue(file: Path) -> tuple[str, dict[str, Any]]:
    """The queue's kind and settings, from a file in the form of Dask's own `jobqueue.yaml`."""
    if not file.is_file():
        raise SpkverError(f"--cluster {file}: neither a file nor an address like tcp://host:8786.")
    content = read_yaml(file)
    content = content.get("jobqueue", content)
    kind, settings = (
        next(iter(content.items()), ("", None)) if isinstance(content, dict) else ("", 0)
    )
    if kind.lower() not in QUEUES or len(content) != 1 or not isinstance(settings, dict):
        raise SpkverError(f"{file}: expected one section of settings: {', '.join(QUEUES)}.")
    return kind.lower(), _as_arguments(settings)


@cache
def _installed_code() -> dict[str, str]:
    """The digests of the core and of the installed plugins, as this process first saw them."""
    entries = Registry().entries
    plugins = {name: class_digest(entry.plugin, exact=True) for name, entry in entries.items()}
    return plugins | {"spkver": digest([checksum(file) for file in package_files(CORE)])}


def _on_worker(expected: dict[str, str], scratch: Path, function: Any, *arguments: Any) -> Any:
    """Results from other code would be stored under our fingerprints, so they are refused."""
    if not scratch.is_dir():
        raise SpkverError(f"A Dask worker cannot see {scratch}. Put it on a shared file system.")
    for name, source in _installed_code().items():
        if expected.get(name, source) != source:
            raise SpkverError(
                f"A Dask worker runs other code for '{name}'. Install the same version there, "
                "and restart the workers."
            )
    return function(*arguments)
