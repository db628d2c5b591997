"""`spkver run`, `init` and `status`."""

from pathlib import Path
from typing import Annotated

import typer

from spkver.cli import options

app = typer.Typer()


@app.command()
def run(
    name: options.RecipeName,
    corpus: options.Corpus = None,
    exp: Annotated[Path | None, typer.Option(help="Where to work. [default: exp/RECIPE]")] = None,
    system: options.SystemName = "default",
    settings: options.Settings = None,
    stage: options.FirstStage = "0",
    stop_stage: options.LastStage = None,
    jobs: options.Jobs = None,
    cluster: options.Cluster = None,
    store: options.StorePlace = None,
    dry_run: options.DryRun = False,
    plugin_files: options.PluginFiles = None,
    allow_commands: options.AllowCommands = False,
) -> None:
    """Run a recipe's stages, skipping what is up to date."""
    from spkver.runner.config import parse_settings
    from spkver.stages import launch

    changes, plugins = parse_settings(settings or []), plugin_files or []
    with options.resumable_work():
        if dry_run:
            experiment = launch.set_up(name, corpus, exp, system, changes, plugins, allow_commands)
            print(launch.describe_plan(experiment, stage, stop_stage))
            return
        launch.run(
            name,
            corpus=corpus,
            exp=exp,
            system=system,
            settings=changes,
            stage=stage,
            stop_stage=stop_stage,
            jobs=jobs,
            cluster=cluster,
            store=store,
            plugins=plugins,
            allow_commands=allow_commands,
        )


@app.command()
def init(name: options.RecipeName, folder: Annotated[Path, typer.Argument(metavar="DIR")]) -> None:
    """Copy a recipe with all its stage scripts, to edit it."""
    from spkver.runner.recipe import Recipe

    Recipe(name).copy(folder)
    print(f"Copied {name} to {folder}. Edit it, then give that folder to `spkver run`.")


@app.command()
def status(exp: Annotated[Path, typer.Argument(metavar="EXP")]) -> None:
    """Say of each stage whether it is done, stale (and why), or not run."""
    from spkver.runner import staleness
    from spkver.stages.experiment import Experiment

    for state in staleness.status(Experiment.open(exp)):
        print(f"{state.stage.number} {state.stage.name:<12} {state}")
