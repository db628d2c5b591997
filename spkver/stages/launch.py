"""Running a recipe, from the command line or from Python."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from spkver.errors import SpkverError
from spkver.runner import run as runner
from spkver.runner.config import merge, unflatten
from spkver.runner.executor import Executor, available_cores
from spkver.runner.experiment import read_saved
from spkver.runner.fingerprint import plain
from spkver.runner.recipe import Recipe, Stage
from spkver.runner.staleness import status, with_helpers
from spkver.stages.experiment import Experiment

log = logging.getLogger(__name__)


def run(
    recipe: str | Path,
    *,
    corpus: str | Path | None = None,
    exp: str | Path | None = None,
    system: str | Path = "default",
    settings: Mapping[str, Any] | None = None,
    stage: str | int = 0,
    stop_stage: str | int | None = None,
    jobs: int | None = None,
    cluster: str | Path | None = None,
    store: str | Path | None = None,
    plugins: Sequence[str | Path] = (),
    allow_commands: bool = False,
) -> Path:
    """Run a recipe's stages, skipping what is up to date, and return the experiment's folder.

    The arguments are the flags of `spkver run`. `settings` is like `{"pitch.model": "gaussian"}`.
    """
    experiment = set_up(recipe, corpus, exp, system, settings or {}, plugins, allow_commands)
    first, last = stage_range(experiment.recipe, stage, stop_stage)
    with workers_for(experiment, jobs, cluster) as executor:
        if not runner.run(experiment, first, last, executor, Path(store) if store else None):
            print(f"Nothing to do: {exp or default_folder(experiment.recipe)} is up to date.")
    return experiment.path


def set_up(
    name: str | Path,
    corpus: str | Path | None,
    folder: str | Path | None,
    system: str | Path,
    settings: Mapping[str, Any],
    plugins: Sequence[str | Path],
    allow_commands: bool,
) -> Experiment:
    """Check a run's configuration, and point out the options that will have no effect."""
    recipe = Recipe(str(name))
    folder = Path(folder or default_folder(recipe))
    corpus = corpus or remembered_corpus(folder)
    changes = unflatten(plain(dict(settings)))
    config = merge(recipe.configure(str(system)), changes)
    exp = Experiment(folder, recipe, config, corpus, plugins, allow_commands)
    chosen = {*changes, *recipe.own_sections(str(system))}
    for section in sorted(chosen - _sections_in_use(exp)):
        log.warning("note: '%s' is set, but is not part of this system.", section)
    return exp


def describe_plan(exp: Experiment, stage: str | int, stop_stage: str | int | None) -> str:
    """A line for each stage: whether a run would have work to do there, and why."""
    first, last = stage_range(exp.recipe, stage, stop_stage)
    states = list(status(exp))[first.number : last.number + 1]
    return "\n".join(
        f"{state.stage}: would run: {state}" if state.reasons else f"{state.stage}: up to date"
        for state in states
    )


def remembered_corpus(folder: Path) -> str | None:
    try:
        return read_saved(folder)["corpus"]
    except SpkverError:
        return None


def default_folder(recipe: Recipe) -> Path:
    return Path("exp", recipe.name)


def stage_range(recipe: Recipe, stage: str | int, stop: str | int | None) -> tuple[Stage, Stage]:
    first = recipe.stage(str(stage))
    last = recipe.stages[-1] if stop is None else recipe.stage(str(stop))
    if first.number > last.number:
        raise SpkverError(f"--stage is {first}, which comes after --stop-stage, {last}.")
    return first, last


@contextmanager
def workers_for(
    exp: Experiment, jobs: int | None, cluster: str | Path | None, folder: Path | None = None
) -> Iterator[Executor]:
    """Workers that know the experiment's scripts and plugins. `folder` may stand in for its own."""
    imports = [*exp.registry.files, *(stage.script for stage in exp.recipe.stages)]
    scratch = folder / "scratch" if folder else exp.scratch
    logs = (folder or exp.path) / "log" / "cluster"
    with (
        runner.make_executor(jobs, cluster, scratch, imports, logs) as executor,
        threadpool_limits(jobs or available_cores()),
    ):
        yield executor


def _sections_in_use(exp: Experiment) -> set[str]:
    """Those of the stage scripts, and those of the plugins that some task uses."""
    plugins = {p.name for task in exp.plan_all() for p in with_helpers(task.plugins)}
    sections = exp.system.sections
    used = {name for name in sections if sections[name].get("plugin", name) in plugins}
    return used | exp.options.keys() | type(exp.general).model_fields.keys()
