"""Finding the speech and the pitch of every utterance, and reading back what was found."""

from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import Any

from spkver.data.source import Source
from spkver.plugin import Arrays, Tracker
from spkver.runner.code import code_digest
from spkver.runner.filling import Table
from spkver.runner.fingerprint import digest
from spkver.runner.shards import open_store
from spkver.runner.staleness import plugin_fingerprint
from spkver.runner.task import Task
from spkver.stages.experiment import CALIBRATION, SIDES, Experiment
from spkver.system.cuts import Cut

HEARING, TRACKS = "hearing", "tracks"
STRETCH_FIELDS = [field.name for field in fields(Source) if field.name != "path"]


def listen(exp: Experiment, tracker: Tracker | None) -> Task:
    """Fill `hearing/<set>` and, if there is a tracker, `tracks/<set>`. Audio is decoded once."""
    sets = [*exp.sets(), *(f"{CALIBRATION}/{side}" for side in SIDES)]
    columns = [HEARING, TRACKS] if tracker else [HEARING]
    return Task(
        "find speech and track pitch" if tracker else "find speech",
        partial(_listen_to_all, exp, tracker, sets, columns),
        reads=[f"data/{name}" for name in sets],
        plugins=[tracker] if tracker else [],
        writes=[f"{column}/{name}" for column in columns for name in sets],
        shared=True,
    )


def read_cuts(exp: Experiment, name: str, tracks: bool) -> dict[str, Cut]:
    """The utterances of a data directory, such as `eval/test`, with what stage 1 found in them."""
    hearing = open_store(exp.path / HEARING / name)
    tracked = open_store(exp.path / TRACKS / name) if tracks else {}
    return {u.id: Cut(u, hearing[u.id], tracked.get(u.id)) for u in exp.utterances(name)}


def audio_key(exp: Experiment, cut: Cut) -> Any:
    """What a cut's audio depends on. Neither its labels nor the experiment's place is in it."""
    source = cut.utterance.source
    path = str(source.path).removeprefix(f"{exp.path}/")
    return path, [getattr(source, name) for name in STRETCH_FIELDS], cut.utterance.stamp


def _listen_to_all(
    exp: Experiment, tracker: Tracker | None, sets: list[str], columns: list[str], out: Path
) -> None:
    code = code_digest([Path(__file__)])
    tracking = plugin_fingerprint([tracker] if tracker else [], None, exp.registry)
    methods = {HEARING: code, TRACKS: digest([code, tracking])}
    cuts = {name: {u.id: Cut(u) for u in exp.utterances(name)} for name in sets}

    def tables(columns: list[str]) -> list[Table]:
        return [
            Table(
                items=cuts[name],
                sizes=[cut.seconds for cut in cuts[name].values()],
                folders={column: out / column / name for column in columns},
                key=lambda column, cut: (methods[column], audio_key(exp, cut)),
            )
            for name in sets
        ]

    compute = partial(_listen, tracker)
    if exp.filler.has_all(tables([HEARING])):  # As when only the tracker is new.
        exp.filler.fill(compute, tables([HEARING]))
        for name in sets:
            heard = open_store(out / HEARING / name)
            cuts[name] = {key: replace(cut, hearing=heard[key]) for key, cut in cuts[name].items()}
    exp.filler.fill(compute, tables(columns), "Listening")


def _listen(tracker: Tracker | None, cut: Cut, columns: list[str]) -> list[Arrays]:
    heard = cut.heard()
    found = {HEARING: heard.hearing}
    if tracker and TRACKS in columns:
        track = heard.cleaned.tracked_by(tracker)
        found[TRACKS] = {"times": track.times, "f0": track.f0}
    return [found[column] for column in columns]
