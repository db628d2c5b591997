import os
import random
import resource
import signal
import time

import psutil
import pytest


def gone(processes):
    def dead(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(dead, processes))


@pytest.mark.parametrize("how", ["ctrl-c", "kill"])
def test_a_stopped_run_leaves_no_worker_and_resumes_by_shard(lab, reference, read_scores, how):
    lab.fault("hang 12")
    with lab.start() as run:
        lab.wait_until(lambda: len(lab.calls()) >= 12)
        assert "Another run is using" in lab.run(ok=False).stderr
        workers = psutil.Process(run.pid).children(recursive=True)
        if how == "kill":
            run.kill()
        else:
            os.killpg(run.pid, signal.SIGINT)
        lab.wait_until(lambda: gone(workers))
        message = run.stderr.read()
    assert "Traceback" not in message
    assert how == "kill" or "run again to resume" in message
    lab.fault("")
    before = len(lab.calls())
    lab.run()
    assert len(lab.calls()) - before <= lab.utterances - 4
    assert read_scores(lab.exp) == reference


def test_kills_at_random_moments_in_every_stage_change_nothing(lab, reference, read_scores):
    rng = random.Random(0)
    for stage in [0, 1, 1, 2, 3, 3, 4, 5]:
        with lab.start() as run:
            next((line for line in run.stderr if line.startswith(f"stage {stage}")), None)
            time.sleep(rng.uniform(0, 0.3))
            run.kill()
    lab.run()
    assert read_scores(lab.exp) == reference


def test_a_killed_worker_is_replaced(lab, reference, read_scores):
    lab.fault("die-once 30")
    assert "A worker died" in lab.run().stderr
    assert read_scores(lab.exp) == reference


@pytest.mark.parametrize(("fault", "cause"), [("raise", "out of tune"), ("die", "crashed")])
def test_a_failing_plugin_is_named_with_its_utterance(lab, reference, read_scores, fault, cause):
    lab.fault(f"{fault} 17")
    message = lab.run(ok=False).stderr
    assert "tracker 'probe'" in message
    assert "utterance 'roll10-0'" in message
    assert cause in message
    lab.fault("")
    lab.run()
    assert read_scores(lab.exp) == reference


def test_a_full_disk_stops_the_run_and_loses_nothing(lab, reference, read_scores):
    """A limit on file size makes writes fail half-way, as a full disk does."""

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    lab.run("--stop-stage", 2)
    message = lab.run(ok=False, preexec_fn=limit).stderr
    assert "File too large" in message
    assert "Finished work is kept" in message
    lab.run()
    assert len(lab.calls()) == lab.utterances
    assert read_scores(lab.exp) == reference
