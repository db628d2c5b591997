"""Command-line options that several commands share, and how they show progress."""

import logging
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

PluginFiles = Annotated[
    list[Path] | None,
    typer.Option("--plugin", metavar="FILE", help="Load the plugins in a .py file."),
]
AllowCommands = Annotated[
    bool, typer.Option("--allow-commands", help="Run the commands in wav.scp.")
]
Jobs = Annotated[int | None, typer.Option(min=1, help="Workers. [default: all cores]")]
Cluster = Annotated[
    str | None, typer.Option(help="A Dask scheduler's address, or a dask-jobqueue YAML file.")
]
RecipeName = Annotated[str, typer.Argument(metavar="RECIPE", help="A built-in name, or a folder.")]
Corpus = Annotated[Path | None, typer.Option(help="The corpus. An experiment remembers it.")]
SystemName = Annotated[str, typer.Option(help="default, neural, paper, or a YAML file.")]
Settings = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Set an option.")
]
FirstStage = Annotated[str, typer.Option(help="The first stage, by number or name.")]
LastStage = Annotated[str | None, typer.Option(help="The last stage.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Only say what would run.")]
StorePlace = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR",
        help="Where finished work is shared. [default: $SPKVER_STORE, or beside the experiment]",
    ),
]


@contextmanager
def resumable_work() -> Iterator[None]:
    """Show progress on standard error, and stop cleanly on Ctrl-C or `kill`."""
    logging.raiseExceptions = False  # A log on a full disk must not bury the real message.
    handler = logging.StreamHandler()
    handler.setLevel(logging.INFO)
    logger = logging.getLogger("spkver")
    logger.setLevel(logging.DEBUG)
    logger.addHandler(handler)
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    except KeyboardInterrupt:
        print("Interrupted. Finished work is kept: run again to resume.", file=sys.stderr)
        raise typer.Exit(130) from None
    finally:
        signal.signal(signal.SIGTERM, previous)
        logger.removeHandler(handler)
