"""`spkver run`, `init` and `status`."""

import logging
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from spkver.cli.options import PluginFiles
from spkver.errors import SpkverError

app = typer.Typer()
RecipeName = Annotated[str, typer.Argument(metavar="RECIPE", help="A built-in name, or a folder.")]


@app.command()
def run(
    name: RecipeName,
    corpus: Annotated[
        Path | None, typer.Option(help="The corpus. An experiment remembers it.")
    ] = None,
    exp: Annotated[Path | None, typer.Option(help="Where to work. [default: exp/RECIPE]")] = None,
    system: Annotated[str, typer.Option(help="default, paper, or a YAML file.")] = "default",
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Set an option.")
    ] = None,
    stage: Annotated[str, typer.Option(help="The first stage, by number or name.")] = "0",
    stop_stage: Annotated[str | None, typer.Option(help="The last stage.")] = None,
    jobs: Annotated[int | None, typer.Option(min=1, help="Workers. [default: all cores]")] = None,
    cluster: Annotated[
        str | None, typer.Option(help="A Dask scheduler's address, or a dask-jobqueue YAML file.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would run.")] = False,
    plugin_files: PluginFiles = None,
    allow_commands: Annotated[
        bool, typer.Option("--allow-commands", help="Run the commands in wav.scp.")
    ] = False,
) -> None:
    """Run a recipe's stages, skipping what is up to date."""
    from spkver.runner import run as runner
    from spkver.runner.config import merge, parse_settings
    from spkver.runner.executor import available_cores
    from spkver.runner.experiment import Experiment, read_saved
    from spkver.runner.recipe import Recipe

    recipe = Recipe(name)
    exp = exp or Path("exp", recipe.name)
    if corpus is None:
        with suppress(SpkverError):
            saved = read_saved(exp)
            corpus = saved["corpus"] and Path(saved["corpus"])
    changes = parse_settings(settings or [])
    config = merge(recipe.configure(system), changes)
    experiment = Experiment(exp, recipe, config, corpus, plugin_files or [], allow_commands)
    if "fuse" in (s.name for s in recipe.stages):  # Other recipes pick plugins as they go.
        for section in sorted(changes.keys() & experiment.unused):
            print(f"note: '{section}' is set, but is not part of this system.", file=sys.stderr)
    first = recipe.stage(stage)
    last = recipe.stage(stop_stage) if stop_stage else recipe.stages[-1]
    if first.number > last.number:
        raise SpkverError(f"--stage is {first}, which comes after --stop-stage, {last}.")
    if dry_run:
        for state in list(runner.status(experiment))[first.number : last.number + 1]:
            print(f"{state.stage}: " + (f"would run: {state}" if state.reasons else "up to date"))
        return
    _show_progress()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        if not runner.run(experiment, first, last, jobs or available_cores(), cluster):
            print(f"Nothing to do: {exp} is up to date.")
    except KeyboardInterrupt:
        print("Interrupted. Finished work is kept: run again to resume.", file=sys.stderr)
        raise typer.Exit(130) from None


@app.command()
def init(name: RecipeName, folder: Annotated[Path, typer.Argument(metavar="DIR")]) -> None:
    """Copy a recipe with all its stage scripts, to edit it."""
    from spkver.runner.recipe import Recipe

    Recipe(name).copy(folder)
    print(f"Copied {name} to {folder}. Edit it, then give that folder to `spkver run`.")


@app.command()
def status(exp: Annotated[Path, typer.Argument(metavar="EXP")]) -> None:
    """Say of each stage whether it is done, stale (and why), or not run."""
    from spkver.runner import run as runner
    from spkver.runner.experiment import Experiment

    for state in runner.status(Experiment.open(exp)):
        print(f"{state.stage.number} {state.stage.name:<12} {state}")


def _show_progress() -> None:
    logging.raiseExceptions = False  # A log on a full disk must not bury the real message.
    handler = logging.StreamHandler()
    handler.setLevel(logging.INFO)
    logger = logging.getLogger("spkver")
    logger.setLevel(logging.DEBUG)
    logger.addHandler(handler)
