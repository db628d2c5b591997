"""Time `spkver eval` against a pandas read and merge followed by scikit-learn's roc_curve.

    python benchmarks/eval_speed.py [--trials N] [--ids nist|voxceleb] [--repeats N]
                                    [--fuse] [--other PYTHON]

The scores are synthetic, and in another order than the key. Each side runs as its own process, and
its fastest run is shown. The peer needs pandas, and is tried with both of its parsers if pyarrow is
installed. It computes only the EER. `--fuse` also times `spkver fuse`, and `--other` the `eval`
of another installation of spkver.
"""

import argparse
import importlib.util
import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PEER = """
import json, sys
import numpy as np, pandas as pd
from sklearn.metrics import roc_curve
options = dict(sep=" ", header=None, engine=sys.argv[3])
scores = pd.read_csv(sys.argv[1], names=["model", "test", "score"], **options)
key = pd.read_csv(sys.argv[2], names=["model", "test", "label"], **options)
trials = key.merge(scores, on=["model", "test"])
false_alarm, hit, _ = roc_curve(trials.label == "target", trials.score)
print(json.dumps({"eer": np.interp(0, false_alarm + hit - 1, false_alarm)}))
"""
FUSIONS = {
    "fuse one, by speaker": "scores",
    "fuse two, by speaker": "scores second",
    "fuse one, applied": "scores --apply scores",
    "fuse two, applied": "scores second --apply scores --apply second",
}


def write_lists(folder: Path, trials: int, ids: str) -> None:
    """`nist`: 2,000 models of 100 speakers against every test.

    `voxceleb`: pairs among 145,000 long ids.
    """
    import numpy as np
    import polars as pl

    from spkver.data.trials import write_scores, write_trials

    random = np.random.default_rng(0)
    if ids == "nist":
        model, test = np.divmod(np.arange(trials), max(trials // 2000, 1))
        names = "{}_sre", "seg{}_sre"
        target = model % 100 == test % 100
    else:
        model, test = np.divmod(np.sort(random.choice(145_000**2, trials, replace=False)), 145_000)
        names = ("id{}/x6uYqmx31kE/001.wav",) * 2
        target = random.random(trials) < 0.5
    score = (random.normal(size=trials) + 3 * target).astype(np.float32)
    frame = pl.DataFrame({"model": model, "test": test, "target": target, "score": score})
    frame = frame.with_columns(model=pl.format(names[0], "model"), test=pl.format(names[1], "test"))
    write_trials(folder / "key", frame)
    write_scores(folder / "scores", frame.sample(fraction=1, shuffle=True, seed=0))
    second = (random.normal(size=trials) + 2 * target).astype(np.float32)
    write_scores(folder / "second", frame.with_columns(score=second))


def run(command: list[str], folder: str) -> tuple[float, float, float, float]:
    """Seconds elapsed, CPU seconds, peak gigabytes and the EER if the command gives one."""
    start = time.perf_counter()
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE)
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed.")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    elapsed = time.perf_counter() - start
    eer = json.loads(output)["eer"] if output.startswith(b"{") else float("nan")
    return elapsed, usage.ru_utime + usage.ru_stime, peak, eer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--trials", type=int, default=10_000_000)
    parser.add_argument("--ids", choices=["nist", "voxceleb"], default="nist")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--fuse", action="store_true")
    parser.add_argument("--other", metavar="PYTHON", type=os.path.abspath)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        # In its own process, because a child's peak memory starts from its parent's.
        writer = multiprocessing.Process(
            target=write_lists, args=(Path(folder), args.trials, args.ids)
        )
        writer.start()
        writer.join()
        spkver, evaluate = [sys.executable, "-m", "spkver"], ["eval", "scores", "key", "--json"]
        commands = {"spkver eval": [*spkver, *evaluate]}
        if args.other:
            commands["the other spkver eval"] = [args.other, "-m", "spkver", *evaluate]
        for name, inputs in FUSIONS.items() if args.fuse else []:
            commands[name] = [*spkver, "fuse", *inputs.split(), "--key", "key", "--out", "out"]
        for engine, package in {"c": "pandas", "pyarrow": "pyarrow"}.items():
            if importlib.util.find_spec(package):
                peer = [sys.executable, "-c", PEER, "scores", "key", engine]
                commands[f"pandas, {engine} parser"] = peer
        print(f"{args.trials:,} trials, {args.ids} ids, {os.cpu_count()} cores")
        print(f"{'':24}{'seconds':>9}{'CPU s':>9}{'peak GB':>9}{'EER':>11}")
        for name, command in commands.items():
            elapsed, cpu, peak, eer = min(run(command, folder) for _ in range(args.repeats))
            print(f"{name:24}{elapsed:9.2f}{cpu:9.2f}{peak:9.2f}{eer:11.6f}", flush=True)


if __name__ == "__main__":
    main()
