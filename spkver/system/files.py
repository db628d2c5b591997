"""What the files of systems and voiceprints share: reading them with care, and sparing others."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from spkver.errors import SpkverError
from spkver.storage import Arrays, as_value, decode_with_version, encode

LARGEST_BYTES = 4 << 30
HEAD_BYTES = 9


def is_stored_file(file: Path) -> bool:
    """Whether a file starts as safetensors do: with a small length, and then JSON."""
    if not file.is_file():
        return False
    with file.open("rb") as stream:
        return stream.read(HEAD_BYTES)[4:] == b"\0\0\0\0{"


def is_voiceprint_file(file: Path) -> bool:
    """Whether a file is meant as a voiceprint. One named like one counts, even if it is damaged."""
    return file.suffix == ".voice" or (file.suffix != ".spkver" and is_stored_file(file))


@contextmanager
def read_stored(file: Path, kind: str, remedy: str) -> Iterator[tuple[Any, Arrays, int]]:
    """The header that is stored under `kind`, the arrays, and the format version.

    Format 1 has no checksum, so whatever the block then finds amiss means that it is damaged.
    """
    if not file.is_file():
        raise SpkverError(f"{file}: no such file. Correct the path.")
    if file.stat().st_size > LARGEST_BYTES:
        raise SpkverError(f"{file} {remedy}")
    arrays, version = decode_with_version(file.read_bytes(), file)
    if kind not in arrays:
        raise SpkverError(f"{file} {remedy}")
    try:
        yield as_value(arrays[kind]), arrays, version
    except (ValueError, KeyError, TypeError, AttributeError, IndexError, RecursionError) as error:
        raise SpkverError(f"{file}: damaged ({error}). Restore it from a copy.") from None


def check_vacant(file: Path, force: bool, flag: str = "--out") -> None:
    """Refuse a file that holds anything. For outputs that look like other programs' files."""
    if file.exists() and not file.is_file():
        raise SpkverError(f"{file} is not an ordinary file. Give {flag} a file name.")
    if file.exists() and file.stat().st_size and not force:
        raise SpkverError(f"{file} exists. Choose another {flag}, or replace it with --force.")


def check_replaceable(file: Path, arrays: Arrays, kind: str) -> None:
    """Refuse to write `arrays` over anything but an empty file or the very same content."""
    if file.is_dir():
        raise SpkverError(f"{file} is a folder. Give --out a file name.")
    if not (file.exists() and file.stat().st_size):
        return
    if not is_stored_file(file):
        what = f"is not a {kind}"
    elif file.read_bytes() != encode(arrays):
        what = f"holds a different {kind}, or other data of spkver's"
    else:
        return
    raise SpkverError(f"{file} exists and {what}. Choose another name, or replace it with --force.")
