import json
import os
import subprocess
import sys

import psutil
import pytest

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
    lab.fault("raise 17")
    message = lab.run("--cluster", scheduler, ok=False).stderr
    assert "tracker 'probe' failed on utterance 'roll10-0'" in message
    lab.fault("die-once 40")
    lab.run("--cluster", scheduler)
    assert len(set(lab.calls())) >= 2
    assert not (lab.root / "fault").read_text()
    assert read_scores(lab.exp) == reference


def test_a_queue_that_we_start_uses_tls_and_is_shut_down(lab, reference, read_scores):
    """Stand-ins for sbatch and scancel run the job scripts on this machine."""
    put_on_path(lab, sbatch=SBATCH, scancel="#!/bin/bash\nkill -- -$1\n")
    (lab.root / "slurm.yaml").write_text(
        "jobqueue:\n  slurm:\n    cores: 1\n    memory: 2GB\n"
        "    scheduler-options: {host: 127.0.0.1}\n"
    )
    lab.run("--cluster", lab.root / "slurm.yaml", "--jobs", 1)
    assert read_scores(lab.exp) == reference
    job = (lab.root / "job.sh").read_text()
    assert "tls://127.0.0.1" in job
    assert "--tls-key" in job
    assert not list(lab.exp.glob(".spkver/credentials/*"))
    workers = [int(pid) for pid in set(lab.calls())]

    def running(process):
        return process.pid in workers and process.info["status"] != psutil.STATUS_ZOMBIE

    lab.wait_until(lambda: not any(map(running, psutil.process_iter(["status"]))))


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
