"""Choose one-talker clips, and give each a reference F0: its `.f0` file's, or else Praat's.

Reads `--corpus`; uses the `clips` options and `seed`; writes `clips/`.
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import chain, zip_longest
from pathlib import Path

import numpy as np
from pydantic import Field

from spkver import Experiment, Options, SpkverError, Task, Tracker
from spkver.pitch.frames import FRAME_RATE

from .common import save_clip

RATE = 16000
FEWEST_VOICED = 25


class Clips(Options):
    count: int = Field(300, ge=2, le=10_000, description="The most recordings to use.")
    seconds: float = Field(5, ge=1, le=60, description="How much of each one's start to use.")
    channel: int | None = Field(None, ge=1, description="Which channel to use, from 1.")


OPTIONS = {"clips": Clips}


def plan(exp: Experiment) -> Iterator[Task]:
    options = dict(exp.options["clips"], corpus=exp.require_corpus(), seed=exp.general.seed)
    yield Task("choose clips", partial(prepare, exp), options=options, writes=["clips"])


def speaker_of(path: Path) -> str:
    """The top folder or, for a loose file, its name up to the last `_` or else the first `-`."""
    if len(path.parts) > 1:
        return path.parts[0]
    return path.stem.rpartition("_")[0] or path.stem.partition("-")[0]


def choose(files: list[Path], corpus: Path, count: int, seed: int) -> list[Path]:
    """A random choice, spread evenly over the speakers."""
    by_speaker = defaultdict(list)
    for index in np.random.default_rng(seed).permutation(len(files)):
        by_speaker[speaker_of(files[index].relative_to(corpus))].append(files[index])
    return sorted([*filter(None, chain(*zip_longest(*by_speaker.values())))][:count])


def prepare(exp: Experiment, out: Path) -> list[Path]:
    from spkver.data.folders import scan

    corpus, options = exp.require_corpus(), exp.options["clips"]
    tree = scan(corpus)
    files = choose(tree.audio, corpus, options.count, exp.general.seed)
    tables = {f.with_suffix(""): f for f in tree.other_files if f.suffix.lower() == ".f0"}
    references = {file: tables.get(file.with_suffix("")) or praat(exp, file) for file in files}
    (out / "clips").mkdir(exist_ok=True)
    clips, problems = [], []
    for number, (file, reference) in enumerate(references.items()):
        name, speaker = f"{number:04}.wav", speaker_of(file.relative_to(corpus))
        try:
            if pitch := make_clip(file, reference, options, out / "clips" / name):
                clip = {"file": name, "source": str(file), "speaker": speaker, "pitch": pitch}
                clips.append(clip | {"praat": isinstance(reference, Tracker)})
        except SpkverError as error:
            problems.append(str(error))
    if problems:
        raise SpkverError("\n".join(problems))
    if len({clip["speaker"] for clip in clips}) < 2:
        raise SpkverError(
            f"{corpus}: mixtures need voiced speech of two speakers or more. Give a folder with "
            "a subfolder for each speaker, or with audio files named <speaker>_<clip>."
        )
    (out / "clips/index.json").write_text(json.dumps(clips, indent=1), encoding="utf-8")
    return [*tree.folders, *files, *(r for r in references.values() if isinstance(r, Path))]


def praat(exp: Experiment, file: Path) -> Tracker:
    try:
        return exp.registry.make("praat", Tracker)
    except SpkverError as error:
        raise SpkverError(f"{file}: has no .f0 file beside it. {error}") from None


def make_clip(file: Path, reference: Path | Tracker, options: Clips, target: Path) -> float:
    """Write the clip and return its median F0, or 0 if it has too little voice to use."""
    from spkver.data.audio import Source, load_audio

    from .references import read_reference

    audio = load_audio(Source(file, options.channel, end=options.seconds), RATE)
    times = np.arange(len(audio) * FRAME_RATE // RATE) / FRAME_RATE
    if isinstance(reference, Tracker):
        f0 = reference.track(audio, RATE).at(times)[:, 0]
    else:
        f0 = read_reference(reference, times)
    if np.count_nonzero(f0 > 0) < FEWEST_VOICED:
        return 0
    save_clip(target, audio, RATE, f0)
    return float(np.median(f0[f0 > 0]))
