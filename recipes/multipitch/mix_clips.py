"""Mix pairs of different speakers' clips, with close and with separated pitch.

Reads `clips/`; uses the `mixtures` options and `seed`; writes `mixtures/{train,close,separated}/`.
"""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from pydantic import Field

from spkver import Experiment, Options, SpkverError, Task

from .common import KINDS, load_reference, save_clip

TRAIN_SHARE = 0.2
MOST_PAIRS = 200_000


class Mixtures(Options):
    count: int = Field(100, ge=1, le=10_000, description="The most mixtures of each kind.")
    close: float = Field(5, gt=0, description="Median pitches within these semitones are close.")
    ratio_db: float = Field(0, ge=0, le=40, description="How much weaker the second talker is.")


OPTIONS = {"mixtures": Mixtures}


def plan(exp: Experiment) -> Iterator[Task]:
    options = dict(exp.options["mixtures"], seed=exp.general.seed)
    yield Task("mix", partial(mix, exp), reads=["clips"], options=options, writes=["mixtures"])


def choose_pairs(
    speakers: np.ndarray, pitches: np.ndarray, options: Mixtures, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """Distinct pairs of clip numbers for each folder.

    From ten speakers up, a fifth of them are kept for training. Below that, a fifth of the pairs.
    """
    drawn = np.sort(rng.integers(len(speakers), size=(MOST_PAIRS, 2)), axis=1)
    pairs = rng.permutation(np.unique(drawn, axis=0))
    pairs = rng.permuted(pairs[speakers[pairs[:, 0]] != speakers[pairs[:, 1]]], axis=1)
    names = rng.permutation(np.unique(speakers))
    kept = names[: int(TRAIN_SHARE * len(names))]
    if len(kept) >= 2:
        for_training = np.isin(speakers[pairs], kept)
        train, scored = pairs[for_training.all(axis=1)], pairs[~for_training.any(axis=1)]
    else:
        train, scored = np.split(pairs, [int(TRAIN_SHARE * len(pairs))])
    close = np.ptp(12 * np.log2(pitches[scored]), axis=1) <= options.close
    chosen = {"train": train, "close": scored[close], "separated": scored[~close]}
    return {kind: pairs[: options.count] for kind, pairs in chosen.items()}


def mix(exp: Experiment, out: Path) -> None:
    from spkver.pitch.metrics import find_overlaps

    options = exp.options["mixtures"]
    clips = json.loads((exp.path / "clips/index.json").read_bytes())
    speakers, pitches = (np.array([clip[key] for clip in clips]) for key in ("speaker", "pitch"))
    chosen = choose_pairs(speakers, pitches, options, np.random.default_rng(exp.general.seed))
    sources, overlaps = {}, 0
    for kind, pairs in chosen.items():
        (out / "mixtures" / kind).mkdir(parents=True, exist_ok=True)
        for number, pair in enumerate(pairs):
            name = f"{kind}/{number:04}.wav"
            files = [exp.path / "clips" / clips[index]["file"] for index in pair]
            f0 = mix_pair(files, options.ratio_db, out / "mixtures" / name)
            overlaps += len(find_overlaps(f0)) if kind in KINDS else 0
            sources[name] = [clips[index]["source"] for index in pair]
    if not overlaps:
        raise SpkverError(
            "No mixture has both talkers voiced for 250 ms, so there is nothing to measure. "
            "Give more speech, or raise mixtures.count or clips.seconds."
        )
    (out / "mixtures/sources.json").write_text(json.dumps(sources, indent=1), encoding="utf-8")


def mix_pair(files: list[Path], ratio_db: float, target: Path) -> np.ndarray:
    """Write a mixture as long as the shorter clip, and return its F0 (frames, 2)."""
    import soundfile

    from spkver.channels.mixing import add_at

    (first, rate), (second, _) = (soundfile.read(file) for file in files)
    tracks = [load_reference(file)[:, 1] for file in files]
    samples, frames = min(len(first), len(second)), min(map(len, tracks))
    f0 = np.column_stack([track[:frames] for track in tracks])
    save_clip(target, add_at(first[:samples], second[:samples], ratio_db), rate, f0)
    return f0
