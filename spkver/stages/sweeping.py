"""Running a recipe under every combination of some settings, and ranking the results on `dev`."""

import json
import logging
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from spkver.errors import SpkverError, suggest
from spkver.runner import run as runner
from spkver.runner.config import merge, unflatten
from spkver.runner.fingerprint import digest, plain
from spkver.runner.ledger import STATE
from spkver.runner.store import locate
from spkver.stages import launch
from spkver.stages.experiment import Experiment

MOST_COMBINATIONS = 500
LONGEST_NAME = 80
WORK = ".sweep"
log = logging.getLogger(__name__)


def sweep(
    recipe: str | Path,
    exp: str | Path,
    alternatives: Mapping[str, Sequence[Any]],
    *,
    corpus: str | Path | None = None,
    system: str | Path = "default",
    settings: Mapping[str, Any] | None = None,
    stage: str | int = 0,
    stop_stage: str | int | None = None,
    jobs: int | None = None,
    cluster: str | Path | None = None,
    store: str | Path | None = None,
    plugins: Sequence[str | Path] = (),
    allow_commands: bool = False,
    score: str = "fused",
    rank_by: str = "eer",
) -> dict[str, Any] | None:
    """Run every combination of the `alternatives`, each in a folder of its own under `exp`.

    `alternatives` is like `{"pitch.model": ["ltm", "gaussian"]}`, and the other arguments are the
    flags of `spkver sweep`. It returns the comparison that it writes to `compare.json`, or None if
    `stop_stage` comes before the fusion.
    """
    from spkver.evaluation.tables import TITLES
    from spkver.stages.report.compare import compare

    if rank_by not in TITLES:
        raise SpkverError(f"There is no metric '{rank_by}'. {suggest(rank_by, TITLES)}")
    folder = Path(exp).resolve()
    candidates = list(
        set_up(recipe, folder, alternatives, corpus, system, settings, plugins, allow_commands)
    )
    leader = candidates[0].experiment
    fusing = leader.fusing_stage()
    first, last = launch.stage_range(leader.recipe, stage, stop_stage_of(leader, stop_stage))
    shared = locate(folder.parent, Path(store) if store else None)
    for candidate in candidates:
        names = [*candidate.experiment.system.fusions, *candidate.experiment.system.subsystems]
        if score not in names:
            raise SpkverError(f"{candidate.label} has no score '{score}'. {suggest(score, names)}")
    with (
        runner.locked(folder / WORK, f"Another sweep is using {folder}", "--exp"),
        launch.workers_for(leader, jobs, cluster, folder / WORK) as executor,
    ):
        for number, candidate in enumerate(candidates, 1):
            log.info("Setting %d of %d: %s", number, len(candidates), candidate.label)
            try:
                if number == 1:  # Whether there is anything to rank on is known after stage 0.
                    runner.run(leader, first, first, executor, shared)
                    _require_labelled_dev(leader)
                runner.run(candidate.experiment, first, last, executor, shared)
            except SpkverError as error:
                raise SpkverError(f"With {candidate.label}: {error}") from error
    if last.number < fusing.number:
        return None
    paths, labels = (
        [c.experiment.path for c in candidates],
        [candidate.label for candidate in candidates],
    )
    return compare(paths, [score], "dev", labels=labels, rank_by=rank_by, out=folder)


@dataclass(frozen=True)
class Candidate:
    """One combination of the settings."""

    label: str
    experiment: Experiment


def set_up(
    recipe: str | Path,
    folder: Path,
    alternatives: Mapping[str, Sequence[Any]],
    corpus: str | Path | None,
    system: str | Path,
    settings: Mapping[str, Any] | None,
    plugins: Sequence[str | Path],
    allow_commands: bool,
) -> Iterator[Candidate]:
    """Each combination with its configuration checked, so that no mistake waits for hours."""
    if (folder / STATE).is_dir():
        raise SpkverError(f"{folder} is an experiment. Give --exp a folder for the whole sweep.")
    if corpus is None:
        earlier = map(launch.remembered_corpus, sorted(folder.glob("*")))
        corpus = next(filter(None, earlier), None)
    fixed = unflatten(settings or {})
    for combination in _combinations(alternatives):
        label = " ".join(f"{key}={_as_typed(value)}" for key, value in combination.items())
        place, chosen = folder / _folder_name(label), merge(fixed, unflatten(combination))
        yield Candidate(
            label, launch.set_up(recipe, corpus, place, system, chosen, plugins, allow_commands)
        )


def stop_stage_of(exp: Experiment, asked: str | int | None) -> str | int:
    """The ranking needs no report, so by default a sweep stops at the fusion."""
    return exp.fusing_stage().number if asked is None else asked


def _combinations(alternatives: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    choices = {}
    for key, values in alternatives.items():
        if isinstance(values, str) or not isinstance(values, Sequence) or not values:
            raise SpkverError(f"Give '{key}' a list of the values to try.")
        choices[key] = list({_as_typed(value): value for value in plain([*values])}.values())
    if not choices:
        raise SpkverError("Give at least one --try KEY=VALUE.")
    if (count := math.prod(map(len, choices.values()))) > MOST_COMBINATIONS:
        raise SpkverError(
            f"These settings make {count} combinations, and a sweep runs at most "
            f"{MOST_COMBINATIONS}. Try fewer at a time."
        )
    return [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]


def _as_typed(value: Any) -> str:
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _folder_name(label: str) -> str:
    """The label if it is a plain name on any file system, and otherwise a likeness of it."""
    name = label.replace(" ", "+")
    simple = re.sub(r"[^a-z0-9_.,=+-]", "_", name.lower())[:LONGEST_NAME]
    return name if simple == name else f"{simple}-{digest(label)[:8]}"


def _require_labelled_dev(exp: Experiment) -> None:
    if exp.ledger.contents("data") and not exp.is_labelled("dev"):
        raise SpkverError(
            "a sweep ranks on dev, and this corpus has no labelled dev list. Add one: choosing on "
            "eval would make the results on eval too good."
        )
