"""Files that appear whole or not at all, and versioned arrays that load without pickle."""

import json
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from spkver.errors import SpkverError
from spkver.plugin import Arrays

FORMAT_VERSION = 1
VERSION_KEY = "spkver_format"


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
    """Safetensors, with the format version as one more array."""
    contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    return safetensors.numpy.save(contiguous | {VERSION_KEY: np.array(FORMAT_VERSION)})


def decode(data: bytes, origin: Path) -> Arrays:
    try:
        arrays = safetensors.numpy.load(data)
        version = int(arrays.pop(VERSION_KEY))
    except (safetensors.SafetensorError, KeyError):
        raise SpkverError(f"{origin}: damaged, or not a file that spkver wrote.") from None
    if version > FORMAT_VERSION:
        raise SpkverError(f"{origin}: format {version} is from a newer spkver. Upgrade spkver.")
    return arrays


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
