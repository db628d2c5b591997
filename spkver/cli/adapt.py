"""`spkver adapt` and `embed`."""

from pathlib import Path
from typing import Annotated

import typer

from spkver.cli import options
from spkver.cli.verify import Channel, Exp, Force

app = typer.Typer()


@app.command()
def adapt(
    data: Annotated[
        Path,
        typer.Argument(
            metavar="SPLIT|DATA_DIR|FOLDER", help="Audio from where the system will be used."
        ),
    ],
    exp: Exp,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The new system, for --exp.")],
    unlabelled: Annotated[
        bool, typer.Option("--unlabelled", help="Use no speaker names or trial labels.")
    ] = False,
    force: Force = False,
    channel: Channel = None,
    jobs: options.Jobs = None,
    cluster: options.Cluster = None,
    plugin_files: options.PluginFiles = None,
    allow_commands: options.AllowCommands = False,
) -> None:
    """Adapt a trained system to your own recordings. Its voiceprints keep working."""
    from spkver.stages import adapting

    with options.resumable_work():
        adaptation = adapting.adapt(
            data,
            exp,
            out,
            unlabelled=unlabelled,
            channel=channel,
            jobs=jobs,
            cluster=cluster,
            plugins=plugin_files or [],
            allow_commands=allow_commands,
            force=force,
        )
    print(adaptation)
    print(f"Wrote {out}")


@app.command()
def embed(
    data: Annotated[
        Path,
        typer.Argument(metavar="DATA_DIR|FOLDER", help="A data directory, or a folder of audio."),
    ],
    exp: Exp,
    out: Annotated[Path, typer.Option(metavar="FILE", help="A .npz file, or a Kaldi .ark.")],
    subsystem: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="Whose vectors. [default: a network's, or else cepstral]"
        ),
    ] = None,
    force: Force = False,
    channel: Channel = None,
    jobs: options.Jobs = None,
    cluster: options.Cluster = None,
    plugin_files: options.PluginFiles = None,
    allow_commands: options.AllowCommands = False,
) -> None:
    """Write a vector for each recording, for other toolkits."""
    from spkver.stages import embedding

    with options.resumable_work():
        vectors = embedding.embed(
            data,
            exp,
            out,
            subsystem=subsystem,
            channel=channel,
            jobs=jobs,
            cluster=cluster,
            plugins=plugin_files or [],
            allow_commands=allow_commands,
            force=force,
        )
    print(f"Wrote {len(vectors)} vectors to {out}")
