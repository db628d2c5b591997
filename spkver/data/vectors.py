"""Named vectors, as other toolkits exchange them: NumPy's `.npz`, and Kaldi's `ark` and `scp`.

A `.npz` file has one array for each id. An archive (`ark`) is a series of ids, each followed by a
binary or text vector. An index (`scp`) has lines `<id> <archive>:<byte offset>`. Reading never
unpickles an object and never runs a command.
"""

import math
import os
import re
import struct
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from spkver.data.tables import read_lines
from spkver.errors import SpkverError
from spkver.storage import atomic

Vectors = dict[str, np.ndarray]
Entries = Iterator[tuple[str, np.ndarray]]
MOST_DIMENSIONS = 1 << 20

_KEY = re.compile(rb"\s*+(\S++)[ \t]")
_END = re.compile(rb"\s*+\Z")
_TEXT = re.compile(rb"\s*+\[([^\]]*+)\]")
# After the type, float or double, a vector has its length and a matrix its rows and columns.
_BINARY = re.compile(rb"\0B([FD])(?:V |M \x04(....))\x04(....)", re.DOTALL)
_TARGET = re.compile(r"(?P<file>.+?)(:(?P<offset>[0-9]{1,18}))?")


def read_vectors(paths: str | Path | Iterable[str | Path]) -> Vectors:
    """The float32 vectors of one or more `.npz`, `.ark` or `.scp` files, by id."""
    vectors: Vectors = {}
    for path in map(Path, [paths] if isinstance(paths, str | Path) else paths):
        for key, values in _read(path):
            vector = _as_vector(values, f"{path}: '{key}'")
            first = next(iter(vectors.values()), vector)
            if len(vector) != len(first):
                raise SpkverError(
                    f"{path}: '{key}' has {len(vector)} dimensions, and those before it "
                    f"{len(first)}. Give vectors from one extractor."
                )
            if not np.array_equal(vectors.setdefault(key, vector), vector):
                raise SpkverError(f"{path}: '{key}' has two different vectors. Keep one.")
    return vectors


def write_vectors(path: str | Path, vectors: Mapping[str, ArrayLike], text: bool = False) -> None:
    """Write `.npz`, or `.ark` with its `.scp` beside it. An archive is binary unless `text`."""
    path = Path(path)
    checked = {key: _as_vector(np.asarray(values), f"'{key}'") for key, values in vectors.items()}
    if path.suffix.lower() == ".npz":
        _write_npz(path, checked)
    elif path.suffix.lower() == ".ark":
        _write_ark(path, checked, text)
    else:
        raise SpkverError(f"{path}: vectors are written as .npz or .ark. Use one of those endings.")


def archives_of(path: str | Path) -> list[Path]:
    """The other files that reading `path` opens: the archives that an index points into."""
    path = Path(path)
    if path.suffix.lower() != ".scp" or not path.is_file():
        return []
    return sorted({archive for _, archive, _ in _index(path)})


def _read(path: Path) -> list[tuple[str, np.ndarray]]:
    readers = {".npz": _read_npz, ".ark": _read_ark, ".txt": _read_ark, ".scp": _read_scp}
    if path.suffix.lower() not in readers:
        raise SpkverError(f"{path}: not a file of vectors. Give a .npz, .ark or .scp file.")
    if not (entries := list(readers[path.suffix.lower()](path))):
        raise SpkverError(f"{path}: the file holds no vectors. Extract them again.")
    return entries


def _as_vector(values: np.ndarray, name: str) -> np.ndarray:
    """Axes of length one are dropped, since SpeechBrain's vectors are shaped (1, 1, dimensions)."""
    if values.dtype.kind not in "fiu" or values.size not in values.shape or not values.size:
        raise SpkverError(
            f"{name} is an array of {values.dtype} shaped {values.shape}, not a vector. "
            "Store one vector of numbers under each utterance's id."
        )
    with np.errstate(over="ignore", invalid="ignore"):
        vector = values.ravel().astype(np.float32)
    if not np.isfinite(vector).all():
        raise SpkverError(f"{name} holds a value that is not finite. Extract it again.")
    return vector


def _read_npz(path: Path) -> Entries:
    try:
        with zipfile.ZipFile(path) as archive:
            for member in archive.infolist():
                key = member.filename.removesuffix(".npy")
                if member.file_size > 8 * MOST_DIMENSIONS:
                    raise SpkverError(f"{path}: '{key}' is too large for one vector.")
                with archive.open(member) as file:
                    yield key, np.lib.format.read_array(file, allow_pickle=False)
    except SpkverError:
        raise
    except Exception as error:  # Damage surfaces as a dozen kinds of error, from three parsers.
        raise SpkverError(
            f"{path}: cannot read it ({error}). Give a file from numpy.savez, with one vector of "
            "numbers under each utterance's id."
        ) from None


def _read_ark(path: Path) -> Entries:
    data, position = _content(path).removeprefix(b"\xef\xbb\xbf"), 0
    while not _END.match(data, position):
        if not (key := _KEY.match(data, position)):
            raise _damaged(path, position)
        values, position = _read_value(data, key.end(), path)
        yield key[1].decode(errors="surrogateescape"), values


def _read_scp(path: Path) -> Entries:
    content = cache(_content)
    for key, archive, offset in _index(path):
        yield key, _read_value(content(archive), offset, archive)[0]


def _index(path: Path) -> Iterator[tuple[str, Path, int]]:
    """Each line's id, archive and offset."""
    # Kaldi's relative paths start from the recipe's folder, which is somewhere above the index.
    folders = [Path.cwd(), *path.absolute().parents]

    @cache
    def find(name: str) -> Path | None:
        places = [folder / name for folder in folders] + [path.parent / Path(name).name]
        return next(filter(os.path.isfile, places), None)

    for place, line in read_lines(path):
        key, *rest = line.split(maxsplit=1)
        if not rest or not (target := _TARGET.fullmatch(rest[0])):
            raise SpkverError(f"{place}: expected `<id> <archive>:<offset>`.")
        if line.endswith("|"):
            raise SpkverError(
                f"{place}: this line is a command, which spkver does not run. Write the vectors to "
                "an archive with Kaldi's copy-vector, and give that."
            )
        if not (archive := find(target["file"])):
            raise SpkverError(f"{place}: there is no file {target['file']}. Correct the path.")
        yield key, archive, int(target["offset"] or 0)


def _content(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise SpkverError(f"{path}: {error.strerror}. Check the path.") from None


def _read_value(data: bytes, position: int, path: Path) -> tuple[np.ndarray, int]:
    """The vector or matrix that starts at `position`, and where it ends."""
    try:
        if header := _BINARY.match(data, position):
            kind, *sizes = header.groups()
            shape = [int.from_bytes(size, "little") for size in sizes if size]
            dtype = "<f4" if kind == b"F" else "<f8"
            values = np.frombuffer(data, dtype, math.prod(shape), header.end())
            return values.reshape(shape), header.end() + values.nbytes
        if brackets := _TEXT.match(data, position):
            rows = [row.split() for row in brackets[1].strip().splitlines()]
            return np.array(rows, np.float64), brackets.end()
    except (ValueError, OverflowError):
        pass
    raise _damaged(path, position)


def _damaged(path: Path, position: int) -> SpkverError:
    return SpkverError(
        f"{path}: no whole vector at byte {position}. The file is cut short, is compressed, does "
        "not match its index, or is not a Kaldi archive of vectors. Write it again."
    )


def _write_npz(path: Path, vectors: Vectors) -> None:
    # numpy.savez takes ids as keywords, so it would fail on an utterance called `file`.
    with atomic(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        for key, vector in vectors.items():
            with archive.open(f"{key}.npy", "w") as file:
                np.lib.format.write_array(file, vector)


def _write_ark(path: Path, vectors: Vectors, text: bool) -> None:
    for key in vectors:
        if key.split() != [key] or not key.isprintable():
            raise SpkverError(f"Kaldi's ids cannot hold spaces, as '{key}' does. Write .npz.")
    lines = []
    with atomic(path.with_suffix(".scp")) as index, atomic(path) as temporary:
        with temporary.open("wb") as file:
            for key in sorted(vectors):
                file.write(f"{key} ".encode())
                lines.append(f"{key} {path.absolute()}:{file.tell()}\n")
                file.write(_as_text(vectors[key]) if text else _as_binary(vectors[key]))
        index.write_text("".join(lines), encoding="utf-8", errors="surrogateescape")


def _as_text(vector: np.ndarray) -> bytes:
    """Nine digits give a float32 back exactly. Without a point, kaldiio would expect integers."""
    return f" [ {' '.join(f'{value:#.9g}' for value in vector)} ]\n".encode()


def _as_binary(vector: np.ndarray) -> bytes:
    return b"\0BFV \x04" + struct.pack("<i", len(vector)) + vector.astype("<f4").tobytes()
