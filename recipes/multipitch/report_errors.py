"""Measure the tracks as the GCT paper's Tables 2 and 4 do, and plot them against the truth.

Reads `mixtures/` and `tracks/`; writes `report/`: `table.txt`, `metrics.json` and `<kind>.png`.
"""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from spkver import Experiment, PitchTrack, Task, Tracker
from spkver.pitch import metrics

from .common import KINDS, MODES, load_reference, mixtures, trackers

COLUMNS = {
    "overlap_frames": "frames",
    "gpe": "gross %",
    "fpe": "fine %",
    "rmse_hz": "RMSE Hz",
    "rmse_sd_hz": "(s.d.)",
    "frame_error": "frame %",
    "track_error": "track %",
}
LEGEND = """\
gross, fine (5 to 20% off) and RMSE: where both talkers are voiced for 250 ms or more.
frame, track: all frames with a wrong voicing or a gross error, with the two tracks
in the better order for each frame, or for the whole mixture.
"""
PLOTTED = 3


def plan(exp: Experiment) -> Iterator[Task]:
    chosen = trackers(exp)
    yield Task(
        "report",
        partial(report, exp),
        reads=["clips", "mixtures", *(f"tracks/{name}" for name in chosen)],
        options={"trackers": list(chosen)},
        writes=["report"],
    )


def load_pair(exp: Experiment, name: str, mode: str, file: Path) -> metrics.Pair:
    tsv = exp.path / "tracks" / name / mode / file.parent.name / f"{file.stem}.tsv"
    table = np.loadtxt(tsv, skiprows=1, ndmin=2)
    return metrics.align(load_reference(file), PitchTrack(table[:, 0], table[:, 1:]))


def report(exp: Experiment, out: Path) -> None:
    from .plots import plot_tracks

    names, folder = list(trackers(exp)), out / "report"
    files = {kind: found for kind in KINDS if (found := mixtures(exp, kind))}
    results = {
        mode: {
            kind: {
                name: metrics.score_two_talkers([load_pair(exp, name, mode, f) for f in some])
                for name in names
            }
            for kind, some in files.items()
        }
        for mode in MODES
    }
    text = format_table(results) + LEGEND + describe(exp, files)
    folder.mkdir(exist_ok=True)
    (folder / "table.txt").write_text(text, encoding="utf-8")
    without_nan = json.loads(json.dumps(results), parse_constant=lambda _: None)
    (folder / "metrics.json").write_text(json.dumps(without_nan, indent=1), encoding="utf-8")
    for kind, some in files.items():
        panels = {
            name: {f"{kind}/{f.name}": load_pair(exp, name, "found", f) for f in some[:PLOTTED]}
            for name in names
        }
        plot_tracks(panels).savefig(folder / f"{kind}.png")
    print(text, end="", flush=True)


def format_table(results: dict[str, dict[str, dict[str, dict[str, float]]]]) -> str:
    """From the measures by mode, kind and tracker."""
    lines = []
    for mode, kinds in results.items():
        for kind, rows in kinds.items():
            width = max(32, *map(len, rows))
            title = f"Overlaps {mode}, {kind} pitch"
            lines.append(f"{title:<{width}}" + "".join(f"{head:>9}" for head in COLUMNS.values()))
            for name, row in rows.items():
                cells = ("-" if np.isnan(row[key]) else round(row[key], 1) for key in COLUMNS)
                lines.append(f"{name:<{width}}" + "".join(f"{cell:>9}" for cell in cells))
            lines.append("")
    return "\n".join(lines) + "\n"


def describe(exp: Experiment, files: dict[str, list[Path]]) -> str:
    """What the figures rest on."""
    clips = json.loads((exp.path / "clips/index.json").read_bytes())
    counts = " and ".join(f"{len(files.get(kind, []))} {kind}" for kind in KINDS)
    by_praat = sum(clip["praat"] for clip in clips)
    text = f"{counts} mixtures of {len(clips)} clips, {by_praat} with references by Praat.\n"
    for name, tracker in trackers(exp).items():
        if type(tracker).track_overlaps is Tracker.track_overlaps:
            text += f"{name} makes no use of given overlaps.\n"
    return text
