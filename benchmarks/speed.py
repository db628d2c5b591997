"""Times against Kaldi and CAM++, as Markdown tables. Whole commands use two jobs.

    python benchmarks/speed.py WORK [STEP]... [--network FILE] [--only SYSTEM]

The step `kaldi` needs sox and Kaldi on PATH: see kaldi_baseline.sh. spkver's runs start with an
empty store and include the calibration and the report, but not numba's one-off compilation.
"""

import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
from bench import HERE, Bench, kaldi_recipe, run_steps
from measuring import SPKVER, corpora, fastest, measure, print_table, read_rows
from peer_campp import embed
from referee import eer_with_interval, judge_by, read_scored
from threadpoolctl import threadpool_limits

from spkver import Verifier, Voiceprint

TEST_SECONDS, TESTS = 10, 20
WARM_CASES = {"phone": ["matched", "overlapped"], "field": ["clean", "call"]}
GALLERY, GALLERY_SPEAKERS = 1000, 20
SWEPT_PRIORS = (0.1, 0.3, 0.5, 0.7, 0.9)
Clip = tuple[np.ndarray, int]


def recordings(corpus: str, side: str) -> dict[str, str]:
    return dict(read_rows(corpora() / corpus / "eval" / side / "wav.scp", fields=2))


def clips(corpus: str, condition: str) -> list[Clip]:
    """The first TEST_SECONDS of some tests in this condition, with their sample rates."""
    conditions, found = dict(read_rows(corpora() / corpus / "eval/test/utt2cond")), []
    for name, file in recordings(corpus, "test").items():
        if conditions[name] == condition and len(found) < TESTS:
            audio, rate = soundfile.read(file, dtype="float32")
            if len(audio) >= TEST_SECONDS * rate:
                found.append((audio[: TEST_SECONDS * rate], rate))
    return found


def voiceprints(verifier: Verifier, corpus: str, count: int) -> list[Voiceprint]:
    return [verifier.enroll(file) for file in [*recordings(corpus, "enroll").values()][:count]]


def milliseconds(work: Callable[..., object], tests: list[Clip]) -> float:
    """The CPU time for one test: the mean over the tests, in the fastest of three rounds."""
    rounds = []
    with threadpool_limits(1):
        for _ in range(3):
            started = time.process_time()
            for audio, rate in tests:
                work(audio, rate=rate)
            rounds.append(time.process_time() - started)
    return 1000 * min(rounds) / len(tests)


def megabytes(*folders: Path) -> float:
    """The size of the files in these folders, with hard links counted once."""
    files = (file.stat() for folder in folders for file in folder.rglob("*") if file.is_file())
    return sum({file.st_ino: file.st_size for file in files}.values()) / 1e6


def kaldi(bench: Bench) -> None:
    """Whole runs on `phone`, from audio files to scores, with their EERs in %."""
    phone, out = corpora() / "phone", bench.work / "kaldi-baseline"
    script = HERE / "kaldi_baseline.sh"
    theirs = bench.once("kaldi-baseline", out, "bash", script, phone, out, "pitch").run

    def rows() -> Iterator[list[object]]:
        runs = {"Kaldi": (theirs, out / "eval.scores")}
        for system, score in (("kaldi", "cepstral"), ("default", "fused")):
            exp, run = bench.experiment("phone", system)
            runs[f"`{system}`, {score}"] = run, exp / "scores/eval" / f"{score}.txt"
        for name, (run, scores) in runs.items():
            results = judge_by(read_scored(scores, phone / "eval"), "condition")
            eers = map(eer_with_interval, results.values())
            yield [name, run.seconds, theirs.seconds / run.seconds, run.gigabytes, *eers]

    conditions = "matched", "mismatched", "overlapped"
    print_table(["system", "seconds", "speed-up", "peak GB", *conditions], rows())


def score(bench: Bench) -> None:
    """`spkver score` on each `eval` split, against peer_campp.py."""

    def rows() -> Iterator[list[object]]:
        for system in bench.systems:
            for corpus in ("phone", "field"):
                ours = bench.score(corpus, system, corpus).run
                theirs = bench.peer(corpus).run.seconds if bench.network else None
                against = theirs, theirs and theirs / ours.seconds
                yield [f"`{system}`", f"`{corpus}`", ours.seconds, ours.gigabytes, *against]

    print_table(["system", "corpus", "seconds", "peak GB", "CAM++, seconds", "speed-up"], rows())


def warm(bench: Bench) -> None:
    """A warm `verify` of 10 s in memory, against CAM++'s embedding of it, in CPU time."""

    def rows() -> Iterator[list[object]]:
        for system in bench.systems:
            for corpus, conditions in WARM_CASES.items():
                verifier = Verifier(bench.experiment(corpus, system).path)
                verify = partial(verifier.verify, *voiceprints(verifier, corpus, 1))
                for condition in conditions:
                    tests = clips(corpus, condition)
                    ours = milliseconds(verify, tests)
                    theirs = bench.network and milliseconds(partial(embed, bench.network), tests)
                    against = theirs, theirs and theirs / ours
                    yield [f"`{system}`", f"`{corpus}`, {condition}", ours, *against]

    print_table(["system", "tests", "ms", "CAM++, ms", "speed-up"], rows())


def cold(bench: Bench) -> None:
    """`spkver verify` of a 10 s `phone` test in a new process: the fastest of five."""
    enrolment, test = (min(recordings("phone", side).values()) for side in ("enroll", "test"))
    imports = "import scipy.signal, sklearn.mixture"
    rows = [[f"`{imports}`, for scale", fastest(sys.executable, "-c", imports)]]
    for system in bench.systems:
        exp, voice = bench.experiment("phone", system).path, bench.work / f"{system}.voice"
        measure(*SPKVER, "enroll", enrolment, "--exp", exp, "--out", voice, "--force")
        rows.append([f"`{system}`", fastest(*SPKVER, "verify", voice, test, "--exp", exp)])
    print_table(["system", "seconds"], rows)


def search(bench: Bench) -> None:
    """A warm `search` of 1,000 voiceprints (20, under 50 names each) with 10 s of `phone`."""
    tests, rows = clips("phone", "matched"), []
    for system in bench.systems:
        verifier = Verifier(bench.experiment("phone", system).path)
        speakers = voiceprints(verifier, "phone", GALLERY_SPEAKERS)
        gallery = {f"speaker-{n}": speakers[n % len(speakers)] for n in range(GALLERY)}
        one = milliseconds(partial(verifier.verify, speakers[0]), tests)
        many = milliseconds(partial(verifier.search, gallery=gallery), tests)
        rows.append([f"`{system}`", one, many, many / one])
    print_table(["system", "`verify`, ms", "`search`, ms", "ratio"], rows)


def second(bench: Bench) -> None:
    """A second experiment on `phone`, beside the default one, with `pitch.model=gaussian`."""
    first, store = bench.experiment("phone", "default"), bench.store("phone-default")
    command = "run", *kaldi_recipe("phone"), "--set", "pitch.model=gaussian"
    other = bench.with_store("phone-gaussian", store, *command)
    size = megabytes(first.path)
    added = megabytes(first.path, other.path) - size
    rows = [
        ["seconds", first.run.seconds, other.run.seconds, other.run.seconds / first.run.seconds],
        ["MB added", size, added, added / size],
    ]
    print_table(["cost", "first", "second", "ratio"], rows)


def sweep(bench: Bench) -> None:
    """A sweep of five values of `fusion.prior` on `phone` with an empty store, against one run."""
    one = bench.experiment("phone", "default").run.seconds
    tries = [f"--try=fusion.prior={prior}" for prior in SWEPT_PRIORS]
    five = bench.with_empty_store(
        "phone-sweep", "sweep", *kaldi_recipe("phone"), *tries
    ).run.seconds
    print_table(["one run, seconds", "the sweep, seconds", "ratio"], [[one, five, five / one]])


if __name__ == "__main__":
    run_steps(__doc__, [kaldi, score, warm, cold, search, second, sweep])
