"""The long runs that accuracy.py, speed.py and scale.py share, and their command line.

Each run is made once in the folder WORK, and `WORK/runs/<name>.json` keeps its time and memory. So
any step reuses what another has run. Delete that file to repeat a run, or WORK to repeat them all.
"""

import argparse
import json
import shutil
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from measuring import JOBS, SPKVER, Run, corpora, measure

HERE = Path(__file__).parent


class Made(NamedTuple):
    path: Path
    run: Run


@dataclass(frozen=True)
class Bench:
    work: Path
    systems: Sequence[str]
    network: Path | None
    """CAM++ as an ONNX file, for the `neural` system and for the peer."""

    def once(self, name: str, out: Path, *command: object) -> Made:
        """Run a command that makes `out`, from its beginning, unless it has been run."""
        record = self._record(name)
        if not record.exists():
            print(f"Running {name}", file=sys.stderr)
            shutil.rmtree(out, ignore_errors=True)
            for folder in (out.parent, record.parent):
                folder.mkdir(parents=True, exist_ok=True)
            record.write_text(json.dumps(measure(*command)._asdict()))
        return Made(out, Run(**json.loads(record.read_text())))

    def with_empty_store(self, name: str, *command: object) -> Made:
        """`spkver run` or `sweep` into `WORK/<name>`, with nothing to reuse."""
        if not self._record(name).exists():
            shutil.rmtree(self.store(name), ignore_errors=True)
        return self.with_store(name, self.store(name), *command)

    def with_store(self, name: str, store: Path, *command: object) -> Made:
        exp = self.work / name
        flags = "--exp", exp, "--store", store, "--jobs", JOBS
        return self.once(name, exp, *SPKVER, *command, *flags)

    def store(self, name: str) -> Path:
        return self.work / "stores" / name

    def demo(self, system: str = "default") -> Made:
        return self.with_empty_store(f"demo-{system}", "run", "demo", "--system", system)

    def experiment(self, corpus: str, system: str) -> Made:
        """`neural` reuses the work of `default`. Any other system is timed with an empty store."""
        name, command = f"{corpus}-{system}", ["run", *kaldi_recipe(corpus), "--system", system]
        if system == "neural":
            self.experiment(corpus, "default")
            command += ["--set", f"onnx.model={self.network}"]
            return self.with_store(name, self.store(f"{corpus}-default"), *command)
        self.demo(system)  # So that numba's one-off compilation is not timed.
        return self.with_empty_store(name, *command)

    def score(self, trained_on: str, system: str, corpus: str) -> Made:
        """`spkver score` on a corpus's `eval`. `trained_on` may be `demo`."""
        exp = self.demo() if trained_on == "demo" else self.experiment(trained_on, system)
        name = f"{trained_on}-{system}-on-{corpus}"
        out, split = self.work / "scores" / f"{name}.txt", corpora() / corpus / "eval"
        shutil.rmtree(out.with_name(f".{out.name}.unfinished"), ignore_errors=True)
        flags = "--exp", exp.path, "--out", out, "--jobs", JOBS
        return self.once(name, out, *SPKVER, "score", split, *flags)

    def peer(self, corpus: str, split: str = "eval") -> Made:
        """CAM++'s cosines."""
        name = f"campp-on-{corpus}-{split}"
        out, script = self.work / "scores" / f"{name}.txt", HERE / "peer_campp.py"
        arguments = corpora() / corpus / split, out, "--network", self.network
        return self.once(name, out, sys.executable, script, *arguments)

    def _record(self, name: str) -> Path:
        return self.work / "runs" / f"{name}.json"


def kaldi_recipe(corpus: str) -> tuple[object, ...]:
    return "kaldi", "--corpus", corpora() / corpus


def run_steps(description: str, steps: Sequence[Callable[[Bench], None]]) -> None:
    """The command line of a script: it runs the steps that are named, or else all of them."""
    by_name = {step.__name__: step for step in steps}
    parser = argparse.ArgumentParser(
        description=description,
        epilog="steps:\n" + "\n".join(f"  {k:<12}{step.__doc__}" for k, step in by_name.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("work", type=Path, help="a folder for the experiments, which are reused")
    parser.add_argument("steps", nargs="*", metavar="step")
    parser.add_argument("--network", type=Path, help="CAM++: adds `neural` and the peer")
    parser.add_argument("--only", choices=["default", "neural"], help="leave out the other system")
    args = parser.parse_intermixed_args()
    if unknown := set(args.steps) - set(by_name):
        parser.error(f"there is no step {unknown.pop()}; choose from {', '.join(by_name)}")
    if (args.network or args.only == "neural") and not Path(args.network or "").is_file():
        parser.error("--network must name CAM++'s ONNX file")
    systems = ["default", "neural"] if args.network else ["default"]
    network = args.network and args.network.resolve()
    bench = Bench(args.work.resolve(), [args.only] if args.only else systems, network)
    for name in args.steps or by_name:
        print(f"\n{by_name[name].__doc__}", flush=True)
        by_name[name](bench)
