"""`spkver score`."""

from pathlib import Path
from typing import Annotated

import typer

from spkver.cli import options

app = typer.Typer()


@app.command()
def score(
    split: Annotated[
        Path, typer.Argument(metavar="SPLIT", help="A folder with enroll/, test/ and trials.")
    ],
    exp: Annotated[Path, typer.Option(help="A finished experiment, or an exported system.")],
    out: Annotated[Path, typer.Option(metavar="SCORES", help="The score file to write.")],
    jobs: options.Jobs = None,
    cluster: options.Cluster = None,
    plugin_files: options.PluginFiles = None,
    allow_commands: options.AllowCommands = False,
    force: Annotated[
        bool, typer.Option("--force", help="Replace SCORES even if it holds something else.")
    ] = False,
) -> None:
    """Score a new trial list with a trained system. Nothing is trained, and labels are optional."""
    from spkver.stages import applying

    with options.resumable_work():
        applying.score(
            split,
            exp,
            out,
            jobs=jobs,
            cluster=cluster,
            plugins=plugin_files or [],
            allow_commands=allow_commands,
            force=force,
        )
    print(f"Wrote {out}")
