"""Time `spkver eval` against a pandas read and merge followed by scikit-learn's roc_curve.

    python benchmarks/eval_speed.py [--trials N] [--ids nist|voxceleb] [--repeats N]

The scores are synthetic, and in another order than the key. Each side runs as its own process, and
its fastest run is shown. The peer needs pandas, and is tried with both of its parsers if pyarrow is
installed. It computes only the EER.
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


def write_lists(folder: Path, trials: int, ids: str) -> None:
    """`nist`: 2,000 models against every test. `voxceleb`: pairs among 145,000 long ids."""
    import numpy as np
    import polars as pl

    from spkver.data.trials import write_scores, write_trials

    random = np.random.default_rng(0)
    if ids == "nist":
        model, test = np.divmod(np.arange(trials), max(trials // 2000, 1))
        names = "{}_sre", "seg{}_sre"
    else:
        model, test = np.divmod(np.sort(random.choice(145_000**2, trials, replace=False)), 145_000)
        names = ("id{}/x6uYqmx31kE/001.wav",) * 2
    target = random.random(trials) < (0.01 if ids == "nist" else 0.5)
    score = (random.normal(size=trials) + 3 * target).astype(np.float32)
    frame = pl.DataFrame({"model": model, "test": test, "target": target, "score": score})
    frame = frame.with_columns(model=pl.format(names[0], "model"), test=pl.format(names[1], "test"))
    write_trials(folder / "key", frame)
    write_scores(folder / "scores", frame.sample(fraction=1, shuffle=True, seed=0))


def run(command: list[str]) -> tuple[float, float, float, float]:
    """Seconds elapsed, CPU seconds, peak gigabytes and the EER."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *command], stdout=subprocess.PIPE)
    output, _, usage = process.stdout.read(), *os.wait4(process.pid, 0)[1:]
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    elapsed = time.perf_counter() - start
    return elapsed, usage.ru_utime + usage.ru_stime, peak, json.loads(output)["eer"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--trials", type=int, default=10_000_000)
    parser.add_argument("--ids", choices=["nist", "voxceleb"], default="nist")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        # In its own process, because a child's peak memory starts from its parent's.
        writer = multiprocessing.Process(
            target=write_lists, args=(Path(folder), args.trials, args.ids)
        )
        writer.start()
        writer.join()
        files = [f"{folder}/scores", f"{folder}/key"]
        commands = {"spkver eval": ["-m", "spkver", "eval", *files, "--json"]}
        for engine in ["c", "pyarrow"] if importlib.util.find_spec("pyarrow") else ["c"]:
            commands[f"pandas, {engine} parser"] = ["-c", PEER, *files, engine]
        print(f"{args.trials:,} trials, {args.ids} ids, {os.cpu_count()} cores")
        print(f"{'':24}{'seconds':>9}{'CPU s':>9}{'peak GB':>9}{'EER':>11}")
        for name, command in commands.items():
            elapsed, cpu, peak, eer = min(run(command) for _ in range(args.repeats))
            print(f"{name:24}{elapsed:9.2f}{cpu:9.2f}{peak:9.2f}{eer:11.6f}", flush=True)


if __name__ == "__main__":
    main()
