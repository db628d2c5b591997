"""Files that appear whole or not at all, and versioned arrays that load without pickle."""

import json
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import safetensors.numpy

from spkver.errors import SpkverError

Arrays: TypeAlias = dict[str, np.ndarray]
FORMAT_VERSION = 2
VERSION_KEY, CHECKSUM_KEY = "spkver_format", "spkver_checksum"


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which replaces `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".partial-{uuid.uuid4().hex}{path.suffix}")
    try:
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def encode(arrays: Arrays) -> bytes:
    """Safetensors, with the format version and a checksum as two more arrays."""
    contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    seal = {VERSION_KEY: np.array(FORMAT_VERSION), CHECKSUM_KEY: np.array(_checksum(contiguous))}
    return safetensors.numpy.save(contiguous | seal)


def decode(data: bytes, origin: Path) -> Arrays:
    return decode_with_version(data, origin)[0]


def decode_with_version(data: bytes, origin: Path) -> tuple[Arrays, int]:
    """The arrays and their format version. Those of version 1 have no checksum."""
    damaged = SpkverError(f"{origin}: damaged, or not a file that spkver wrote.")
    try:
        arrays = safetensors.numpy.load(data)
        version = arrays.pop(VERSION_KEY).item()
        checksum = arrays.pop(CHECKSUM_KEY).item() if CHECKSUM_KEY in arrays else None
    except (safetensors.SafetensorError, KeyError, ValueError, TypeError):
        raise damaged from None
    if not isinstance(version, int) or version < 1:
        raise damaged
    if version > FORMAT_VERSION:
        raise SpkverError(
            f"{origin}: damaged, or its format {version} is from a newer spkver. Upgrade spkver."
        )
    if checksum != (_checksum(arrays) if version > 1 else None):
        raise damaged
    return arrays, version


def _checksum(arrays: Arrays) -> int:
    """The CRC-32 of each array's name, type, shape and bytes, in the order of the names."""
    checksum = 0
    for name, array in sorted(arrays.items()):
        checksum = zlib.crc32(f"{name} {_type_name(array.dtype)} {array.shape}".encode(), checksum)
        checksum = zlib.crc32(array.reshape(-1).view(np.uint8).data, checksum)
    return checksum


@cache
def _type_name(dtype: np.dtype) -> str:
    """Numpy takes longer to work this out than a small array's checksum takes."""
    return dtype.name


def save_arrays(path: Path, arrays: Arrays, private: bool = False) -> None:
    """A `private` file can be read only by its owner."""
    with atomic(path) as temporary:
        temporary.touch(0o600 if private else 0o666)
        temporary.write_bytes(encode(arrays))


def load_arrays(path: Path) -> Arrays:
    return decode(path.read_bytes(), path)


def nest(prefix: str, arrays: Arrays) -> Arrays:
    """Put a prefix on the names, so that several sets of arrays can share a file."""
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def unnest(prefix: str, arrays: Arrays) -> Arrays:
    start = f"{prefix}/"
    return {k.removeprefix(start): array for k, array in arrays.items() if k.startswith(start)}


def as_array(value: Any) -> np.ndarray:
    """JSON as bytes, so that names and options can be stored among arrays."""
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def as_value(array: np.ndarray) -> Any:
    return json.loads(array.tobytes())
