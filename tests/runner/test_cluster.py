import json
import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
import yaml

pytest.importorskip("dask_jobqueue", reason="needs the cluster extra")

SBATCH = """#!/bin/sh
cp "$1" "$(dirname "$0")/job.sh"
setsid sh "$(dirname "$0")/job.sh" >/dev/null 2>&1 &
echo $! | tee -a "$(dirname "$0")/jobs"
"""


def put_on_path(lab, **scripts):
    for name, script in scripts.items():
        (lab.root / name).write_text(script)
        (lab.root / name).chmod(0o755)
    lab.env["PATH"] = f"{lab.root}{os.pathsep}{lab.env['PATH']}"


@pytest.fixture
def scheduler(lab):
    """The address of a real scheduler with two workers, all on loopback."""
    file, dask = lab.root / "scheduler.json", [sys.executable, "-m", "dask"]
    common = ["--host", "127.0.0.1", "--scheduler-file", file, "--no-dashboard"]
    common += ["--dashboard-address", "127.0.0.1:0"]
    processes = [
        subprocess.Popen([*dask, *role, *common], env=lab.env, stderr=subprocess.DEVNULL)
        for role in (["scheduler", "--port", "0"], ["worker", "--nworkers", "2", "--nthreads", "1"])
    ]
    try:
        lab.wait_until(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        yield json.loads(file.read_text())["address"]
    finally:
        for process in processes:
            for child in psutil.Process(process.pid).children(recursive=True):
                child.kill()
            process.kill()
            process.wait()


def test_dask_survives_a_killed_worker_and_names_a_failing_plugin(
    lab, scheduler, reference, read_scores
):
    lab.fault("raise track 17")
    message = lab.run("--cluster", scheduler, ok=False).stderr
    assert "tracker 'probe' failed on utterance" in message
    lab.fault("die-once represent 10")
    lab.run("--cluster", scheduler)
    assert len(set(lab.calls())) >= 2
    assert lab.struck() == "die-once"
    assert read_scores(lab.exp) == reference

    out = lab.root / "scores/eval/fused.txt"
    options = ["--exp", lab.exp, "--out", out, "--plugin", lab.plugin, "--cluster", scheduler]
    lab.cli("score", lab.corpus / "eval", *options)  # Only Dask's workers know $PROBE_LOG.
    assert read_scores(lab.root) == pytest.approx(reference.expected, abs=1e-3)


def test_a_queue_that_we_start_uses_tls_and_is_shut_down(lab, reference, read_scores):
    """Stand-ins for sbatch and scancel run the job scripts on this machine."""
    put_on_path(lab, sbatch=SBATCH, scancel="#!/bin/bash\nkill -- -$1\n")
    (lab.root / "slurm.yaml").write_text(
        "jobqueue:\n  slurm:\n    cores: 1\n    processes: null\n    memory: 2GB\n"
        "    scheduler-options: {host: 127.0.0.1}\n"
    )
    lab.run("--cluster", lab.root / "slurm.yaml", "--jobs", 1)
    assert read_scores(lab.exp) == reference
    job = (lab.root / "job.sh").read_text()
    assert "tls://127.0.0.1" in job
    assert "--tls-key" in job
    assert not list(lab.exp.glob(".spkver/credentials/*"))
    workers = set(lab.calls())

    def running(process):
        return process.pid in workers and process.info["status"] != psutil.STATUS_ZOMBIE

    lab.wait_until(lambda: not any(map(running, psutil.process_iter(["status"]))))


def job_script(tmp_path, settings):
    from dask_jobqueue.slurm import SLURMJob

    from spkver.runner.cluster import queue_arguments

    arguments = queue_arguments("slurm", settings, tmp_path, tmp_path / "log")
    for ours in ("security", "shared_temp_directory", "scheduler_options"):
        del arguments[ours]
    return SLURMJob("tls://127.0.0.1:1", name="w", **arguments).job_script()


def test_a_copy_of_dask_jobqueues_own_file_works(tmp_path):
    import dask_jobqueue

    template = Path(dask_jobqueue.__file__).with_name("jobqueue.yaml").read_text()
    slurm = yaml.safe_load(template)["jobqueue"]["slurm"] | {"cores": 4, "memory": "8GB"}
    settings = {key.replace("-", "_"): value for key, value in slurm.items()}
    script = job_script(tmp_path, settings | {"name": "voices"})
    assert "--nworkers 4" in script
    assert "--nthreads 1" in script
    assert "#SBATCH -J voices" in script
    assert f"-o {tmp_path}/log" in script


@pytest.mark.parametrize("where", ["file", "old name", "Dask's configuration"])
def test_the_users_worker_options_reach_the_job(tmp_path, where):
    import dask

    own = {"worker_extra_args": ["--lifetime", "1h"], "processes": 2}
    if where == "old name":
        own["extra"] = own.pop("worker_extra_args")
    configured = own if where.startswith("Dask") else {}
    with dask.config.set({f"jobqueue.slurm.{key}": value for key, value in configured.items()}):
        script = job_script(tmp_path, {"cores": 4, "memory": "8GB"} | ({} if configured else own))
    assert "--lifetime 1h --no-dashboard" in script
    assert "--nworkers 2" in script


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("lsf: {cores: 1}", "slurm, sge, pbs"),
        ("slurm: {cores: 1}", "memory"),
        (
            "slurm: {cores: 1, memory: 1GB, scheduler_options: {host: 127.0.0.1}}",
            "no such partition",
        ),
    ],
)
def test_a_wrong_queue_file_is_explained(lab, text, message):
    put_on_path(lab, sbatch="#!/bin/sh\necho no such partition >&2; exit 1")
    (lab.root / "queue.yaml").write_text(text)
    assert message in lab.run("--cluster", lab.root / "queue.yaml", ok=False).stderr
