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
from spkver.runner.config import read_yaml
from spkver.runner.executor import POLL_SECONDS, Executor
from spkver.runner.fingerprint import CORE, package_digest, plugin_source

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

    def __init__(self, spec: str, jobs: int, scratch: Path, imports: Sequence[Path] = ()) -> None:
        super().__init__(scratch, imports)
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
        hidden = {"dashboard_address": LOOPBACK, "dashboard": False}
        quiet = ["--no-dashboard", "--dashboard-address", LOOPBACK]
        defaults = {
            "processes": settings.get("cores"),
            "log_directory": str(self.scratch.parents[1] / "log" / "cluster"),
        }
        ours = {
            "security": True,
            "protocol": "tls://",
            "shared_temp_directory": str(credentials),
            "scheduler_options": hidden | (settings.get("scheduler_options") or {}),
            "worker_extra_args": [*(settings.get("worker_extra_args") or []), *quiet],
        }
        try:
            cluster = getattr(dask_jobqueue, QUEUES[kind])(**defaults | settings | ours)
            self._resources.callback(_shut_down, cluster)
            cluster.sync(_submit_jobs, cluster, self.jobs)
        except (ValueError, TypeError, RuntimeError, OSError) as error:
            raise SpkverError(f"{self.spec}: cannot start the {kind} cluster: {error}") from error
        cluster.adapt(minimum=self.jobs, maximum=self.jobs)  # Replaces jobs whose time runs out.
        return cluster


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
    return kind.lower(), {key.replace("-", "_"): value for key, value in settings.items()}


@cache
def _installed_code() -> dict[str, str]:
    """The digests of the core and of the installed plugins, as this process first saw them."""
    plugins = {name: plugin_source(entry.plugin) for name, entry in Registry().entries.items()}
    return plugins | {"spkver": package_digest(CORE)}


def _on_worker(expected: dict[str, str], scratch: Path, function: Any, *arguments: Any) -> Any:
    """Results from other code would be stored under our fingerprints, so they are refused."""
    if not scratch.is_dir():
        raise SpkverError(f"A Dask worker cannot see {scratch}. Put --exp on a shared file system.")
    for name, source in _installed_code().items():
        if expected.get(name, source) != source:
            raise SpkverError(
                f"A Dask worker runs other code for '{name}'. Install the same version there, "
                "and restart the workers."
            )
    return function(*arguments)
