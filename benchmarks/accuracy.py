"""What each part of the default system adds, and each tracker's pitch-only errors.

    python benchmarks/accuracy.py LIBRISPEECH WORK

It runs the `librispeech` recipe and prints EERs on `eval`, with weights trained on `dev`.
"""

import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import yaml
from measuring import SPKVER, measure, print_table
from spkver.scoring.fusion import train_fusion

from spkver import Experiment, evaluate
from spkver.data.trials import read_trials
from spkver.stages.scores import read_raw

CONDITIONS = ("matched", "mismatched", "overlapped")
TRACKERS = ("pitchnet", "autocorr", "auditory", "gct-tvgmm", "gct-kalman", "praat")
LOG = {"plugin": "supervector", "root": 0}
UNAUGMENTED = LOG | {"copies": 1, "speeds": False, "channels": 0, "overlaps": 0}
VARIANTS = {
    "plain": UNAUGMENTED | {"cohort": 0, "discount": 0, "power": 0},
    "compensated": UNAUGMENTED | {"cohort": 0, "discount": 0},
    "normalised": UNAUGMENTED,
    "augmented": LOG,
    "one-track": {"plugin": "talkers", "threshold": 1},
}
CEPSTRAL = ["supervector", "harmonics"]
PARTS = {
    "`gmm-ubm`": ["gmm-ubm"],
    "`ivector`": ["ivector"],
    "supervectors of log cepstra, by the cosine": ["plain"],
    "+ channel compensation": ["compensated"],
    "+ score normalisation and the channel discount": ["normalised"],
    "+ augmentation": ["augmented"],
    "+ root compression: `supervector`": ["supervector"],
    "+ `harmonics`: **cepstral**": CEPSTRAL,
    "+ `ltm`": [*CEPSTRAL, "ltm"],
    "+ `contour`": [*CEPSTRAL, "ltm", "contour"],
    "+ `talkers`, with one track": [*CEPSTRAL, "ltm", "contour", "one-track"],
    "+ two tracks where overlapped: **fused**": [*CEPSTRAL, "ltm", "contour", "talkers"],
}


def eers(exp: Path, names: list[str]) -> list[str]:
    """Of the subsystems' fusion, with their quality measures, as the recipe does it."""
    inputs, keys = {}, {}
    for split in ("dev", "eval"):
        scores, qualities = zip(*(read_raw(exp, name, split) for name in names), strict=True)
        measures = [quality[key] for quality in qualities for key in sorted(quality)]
        inputs[split] = np.transpose(scores), np.reshape(measures, (-1, len(scores[0]))).T
        keys[split] = read_trials(exp / "data" / split / "trials")
    fused = train_fusion(*inputs["dev"], keys["dev"]["target"].to_numpy())(*inputs["eval"])
    known = {u.id: u.condition for u in Experiment.open(exp).utterances("eval/test")}
    conditions, target = keys["eval"]["test"].replace(known).to_numpy(), keys["eval"]["target"]
    masks = (conditions == condition for condition in CONDITIONS)
    return [f"{100 * evaluate(fused[mask], target.to_numpy()[mask]).eer:.1f}" for mask in masks]


def run(corpus: Path, exp: Path, system: dict[str, object]) -> None:
    (file := exp.with_suffix(".yaml")).write_text(yaml.safe_dump(system))
    measure(*SPKVER, "run", "kaldi", "--corpus", corpus, "--exp", exp, "--system", file)


def trackers(corpus: Path, exp: Path) -> Iterator[list[object]]:
    for tracker in TRACKERS:
        run(corpus, exp, {"subsystems": ["pitch"], "pitch": {"tracker": tracker}})
        yield [f"`{tracker}`", *eers(exp, ["ltm"])[:2], *eers(exp, ["ltm", "contour"])[:2]]


def main(librispeech: Path, work: Path) -> None:
    default, parts = work / "default", work / "parts"
    print(measure(*SPKVER, "run", "librispeech", "--corpus", librispeech, "--exp", default).output)
    shutil.copytree(default, parts, ignore=shutil.ignore_patterns("rendered"), dirs_exist_ok=True)
    subsystems = ["pitch", *CEPSTRAL, "talkers", "gmm-ubm", "ivector", *VARIANTS]
    run(default / "rendered", parts, {"subsystems": subsystems} | VARIANTS)
    print_table(["system", *CONDITIONS], ([k, *eers(parts, names)] for k, names in PARTS.items()))
    headings = [f"{name}, {c}" for name in ("`ltm`", "`pitch`") for c in CONDITIONS[:2]]
    print_table(["tracker", *headings], trackers(default / "rendered", parts))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
