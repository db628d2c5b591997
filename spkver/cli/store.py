"""`spkver store`."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()
FOLDER_HELP = "A store, an experiment or a folder of experiments. [default: $SPKVER_STORE, or exp]"


@app.command()
def store(
    folder: Annotated[Path | None, typer.Argument(metavar="[DIR]", help=FOLDER_HELP)] = None,
    free: Annotated[bool, typer.Option("--free", help="Delete what no experiment needs.")] = False,
) -> None:
    """Show the size of the store of finished work that experiments share, or tidy it."""
    from rich.filesize import decimal

    from spkver.runner.tidying import find_store, needed_by, users

    found = find_store(folder, usual_parent=Path("exp"))
    experiments = users(found)
    needed = needed_by(experiments)
    usage = found.usage(needed)
    print(f"{found.root} holds {decimal(usage.total)}. The experiments that use it:")
    print("\n".join(f"  {experiment}" for experiment in experiments) or "  none")
    if free:
        found.free(needed)
        print(f"Freed {decimal(usage.unneeded)}; {decimal(usage.total - usage.unneeded)} is left.")
    elif usage.unneeded:
        print(f"No experiment needs {decimal(usage.unneeded)} of it. Add --free to delete that.")
    else:
        print("All of it is in use.")
