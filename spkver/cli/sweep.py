"""`spkver sweep`."""

from collections import defaultdict
from pathlib import Path
from typing import Annotated

import typer

from spkver.cli import options

app = typer.Typer()


@app.command()
def sweep(
    name: options.RecipeName,
    exp: Annotated[Path, typer.Option(metavar="DIR", help="The folder for all the experiments.")],
    tries: Annotated[
        list[str],
        typer.Option("--try", metavar="KEY=VALUE", help="Repeat a key to give alternatives."),
    ],
    score: Annotated[str, typer.Option(metavar="NAME", help="The score to rank.")] = "fused",
    rank_by: Annotated[
        str, typer.Option(metavar="METRIC", help="Such as eer, min_dcf or cllr.")
    ] = "eer",
    corpus: options.Corpus = None,
    system: options.SystemName = "default",
    settings: options.Settings = None,
    stage: options.FirstStage = "0",
    stop_stage: Annotated[str | None, typer.Option(help="The last stage. [default: fuse]")] = None,
    jobs: options.Jobs = None,
    cluster: options.Cluster = None,
    store: options.StorePlace = None,
    dry_run: options.DryRun = False,
    plugin_files: options.PluginFiles = None,
    allow_commands: options.AllowCommands = False,
) -> None:
    """Run every combination of some settings, and rank the results on dev."""
    from spkver.runner.config import parse_setting, parse_settings
    from spkver.stages import launch, sweeping

    alternatives = defaultdict(list)
    for text in tries:
        key, value = parse_setting(text, "--try")
        alternatives[key].append(value)
    fixed, plugins = parse_settings(settings or []), plugin_files or []
    with options.resumable_work():
        if dry_run:
            for one in sweeping.set_up(
                name, exp, alternatives, corpus, system, fixed, plugins, allow_commands
            ):
                last = sweeping.stop_stage_of(one.experiment, stop_stage)
                print(f"{one.label}\n{launch.describe_plan(one.experiment, stage, last)}\n")
            return
        comparison = sweeping.sweep(
            name,
            exp,
            alternatives,
            corpus=corpus,
            system=system,
            settings=fixed,
            stage=stage,
            stop_stage=stop_stage,
            jobs=jobs,
            cluster=cluster,
            store=store,
            plugins=plugins,
            allow_commands=allow_commands,
            score=score,
            rank_by=rank_by,
        )
    if comparison:
        from spkver.stages.report.compare import describe

        print(describe(comparison))
        print(f"\nThe tables and the DET plot are in {exp}.")
