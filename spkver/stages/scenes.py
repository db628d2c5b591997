"""Writing the calibration trials as a split: audio, `enroll/`, `test/` and `trials`."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import polars as pl
import soundfile

from spkver.data.datadir import Utterance, write_tables
from spkver.data.source import Source
from spkver.data.trials import write_trials
from spkver.evaluation.measure import with_speakers
from spkver.storage import atomic
from spkver.system.scenes import Listed, Scene, plan_scenes, render_scene


def write_scenes(
    folder: Path,
    enroll: list[Utterance],
    test: list[Utterance],
    trials: pl.DataFrame,
    seconds: float,
    seed: int,
    map_over: Callable[..., Iterable[list[tuple[str, Utterance]]]] = map,
) -> bool:
    """Make them from a labelled split, with relative paths. False if it gives none."""
    known = with_speakers(trials).select(Listed._fields)
    nontargets = known.filter(~pl.col("target"))
    one_each = nontargets.unique(["model_speaker", "test_speaker"], keep="first")
    listed = pl.concat([known.filter("target"), one_each]).sort("model", "test")
    scenes = plan_scenes(enroll, test, map(Listed._make, listed.iter_rows()), seconds, seed)
    if not scenes:
        return False
    written = [row for rows in map_over(partial(_write_audio, folder), scenes) for row in rows]
    for part in ("enroll", "test"):
        write_tables(folder / part, [utterance for own, utterance in written if own == part])
    rows = [trial for scene in scenes for trial in scene.trials()]
    write_trials(folder / "trials", pl.DataFrame(rows, ["model", "test", "target"], orient="row"))
    return True


def _write_audio(folder: Path, scene: Scene) -> list[tuple[str, Utterance]]:
    written = []
    for take, audio, rate in render_scene(scene):
        name = Path("audio", f"{take.name}.wav")
        # Given a path, soundfile would wait for the disk each time that it closes a file.
        with atomic(folder / name) as file, file.open("wb") as stream:
            soundfile.write(stream, audio, rate, "PCM_16")
        utterance = Utterance(take.name, take.name, Source(".." / name), len(audio) / rate)
        written.append(("enroll" if take.is_model else "test", utterance))
    return written
