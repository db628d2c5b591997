import os
import resource
import signal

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
    lab.fault("hang track 11")
    with lab.start() as run:
        lab.wait_until(lab.struck)
        assert "Another run is using" in lab.run(ok=False).stderr
        workers = psutil.Process(run.pid).children(recursive=True)
        assert set(lab.calls()) <= {worker.pid for worker in workers}
        if how == "kill":
            run.kill()
        else:
            os.killpg(run.pid, signal.SIGINT)
        lab.wait_until(lambda: gone(workers))
        message = run.stderr.read()
    assert run.returncode == (-signal.SIGKILL if how == "kill" else 130)
    assert "Traceback" not in message
    assert how == "kill" or "run again to resume" in message
    lab.fault("")
    before = len(lab.calls())
    lab.run()
    assert 0 < len(lab.calls()) - before <= lab.utterances - 4
    assert read_scores(lab.exp) == reference


def test_a_kill_in_the_middle_of_each_later_step_changes_nothing(lab, reference, read_scores):
    for step, calls in (("train", 0), ("enrol", 6), ("represent", 12), ("score", 15)):
        lab.fault(f"hang {step} {calls}")
        with lab.start() as run:
            lab.wait_until(lab.struck)
            workers = psutil.Process(run.pid).children(recursive=True)
            run.kill()
        assert run.returncode == -signal.SIGKILL
        assert not (lab.exp / "scores/eval/colour.txt").exists()
        lab.wait_until(lambda workers=workers: gone(workers))
    lab.fault("")
    lab.run()
    assert len(lab.calls()) == lab.utterances
    assert read_scores(lab.exp) == reference


def test_a_killed_worker_is_replaced(lab, reference, read_scores):
    lab.fault("die-once track 30")
    assert "A worker died" in lab.run().stderr
    assert lab.struck() == "die-once"
    assert len(lab.calls()) > lab.utterances
    assert read_scores(lab.exp) == reference


@pytest.mark.parametrize(("fault", "cause"), [("raise", "out of tune"), ("die", "crashed")])
def test_a_failing_plugin_is_named_with_its_utterance(lab, fault, cause):
    lab.fault(f"{fault} track 16")
    message = lab.run("--jobs", 1, ok=False).stderr
    assert lab.struck() == fault
    assert "tracker 'probe'" in message
    assert "utterance 'roll10-0'" in message
    assert cause in message


def test_a_full_disk_stops_the_run_and_loses_nothing(lab, reference, read_scores):
    """A limit on file size makes writes fail half-way, as a full disk does."""

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))

    lab.run("--stop-stage", 2)
    config = (lab.exp / "config.yaml").read_text()
    message = lab.run(ok=False, preexec_fn=limit).stderr
    assert "File too large" in message
    assert "Finished work is kept" in message
    assert (lab.exp / "config.yaml").read_text() == config
    lab.run()
    assert len(lab.calls()) == lab.utterances
    assert read_scores(lab.exp) == reference
