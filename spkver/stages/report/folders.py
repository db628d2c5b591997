"""Writing results into a folder that the user names, without replacing other work."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path

from spkver.errors import SpkverError
from spkver.storage import atomic


def check_free(folder: Path, names: Iterable[str], record: str, sign: Mapping[str, str]) -> None:
    """Refuse to replace these files, unless the same command made them.

    It did if the folder has a JSON file `record` that holds the entries of `sign`.
    """
    if folder.exists() and not folder.is_dir():
        raise SpkverError(f"{folder} is a file. Name a folder for the results.")
    taken = [name for name in names if (folder / name).exists()]
    if taken and not _is_signed(folder / record, sign):
        raise SpkverError(
            f"{folder / taken[0]} exists, and this command did not write it. Name another folder."
        )


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        with atomic(folder / name) as temporary:
            temporary.write_bytes(content)


def _is_signed(record: Path, sign: Mapping[str, str]) -> bool:
    try:
        content = json.loads(record.read_bytes())
    except (OSError, ValueError):
        return False
    return isinstance(content, dict) and all(content.get(k) == sign[k] for k in sign)
