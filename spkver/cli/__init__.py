"""The `spkver` command. Each command imports what it needs when it runs, so that help is quick."""

import sys
from typing import Annotated

import typer

from spkver.cli import adapt, evaluate, pitch, plugins, run, score, store, sweep, validate, verify
from spkver.errors import SpkverError

app = typer.Typer(
    help="Speaker verification: run a recipe, track pitch, score systems, enrol and verify.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in (run, sweep, store, score, validate, pitch, evaluate, verify, adapt, plugins):
    app.add_typer(module.app)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"spkver {version('spkver')}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    try:
        app()
    except (SpkverError, OSError) as error:
        sys.exit(f"error: {error}")
