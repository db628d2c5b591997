"""Finding a store and the experiments that use it, to measure or to tidy it."""

from pathlib import Path

from spkver.errors import SpkverError
from spkver.runner.ledger import STATE, Ledger
from spkver.runner.store import NAME, Store, is_store, locate


def find_store(folder: Path | None, usual_parent: Path) -> Store:
    """`folder` is a store, an experiment or a folder of experiments."""
    if folder is None:
        places = [locate(usual_parent)]
    elif (folder / STATE).is_dir():
        places = [folder / NAME, folder / STATE / "store", locate(folder.resolve().parent)]
    else:
        places = [folder, folder / NAME]
    for place in places:
        if is_store(place):
            return Store(place)
    raise SpkverError(
        f"There is no store in {folder or places[0]}. "
        "Name the store, an experiment, or the folder that holds the experiments."
    )


def users(store: Store) -> list[Path]:
    """The experiments that have used the store, and their neighbours, which may be copies."""
    known = store.experiments()
    parents = {folder.parent for folder in known}
    neighbours = (done.parents[1] for parent in parents for done in parent.glob(f"*/{STATE}/done"))
    return sorted(folder for folder in {*known, *neighbours} if (folder / STATE / "done").is_dir())


def needed_by(experiments: list[Path]) -> set[str]:
    """The checksums of all that the experiments hold now."""
    records = (record for folder in experiments for record in Ledger(folder).records.values())
    return {content for record in records for content in record.contents.values()}
