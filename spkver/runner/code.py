"""Digests of the code that computes a result.

A file counts together with all that it imports from spkver or from its own folder. Comments,
docstrings, layout, type hints of functions and the wording of errors do not count. So a result
outlives every upgrade that does not touch what computed it.
"""

import ast
import hashlib
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from spkver.runner.fingerprint import DIGITS, checksum, digest, files_under

CORE = Path(__file__).parents[1]
PLUMBING = [
    CORE / name
    for name in (
        "runner",
        "errors.py",
        "plugin/blame.py",
        "plugin/importing.py",
        "plugin/registry.py",
        "stages/experiment.py",
    )
]
"""Code that decides where and when results are computed, but never what they are."""
IGNORED_FIELDS = {"ctx", "kind", "returns", "type_comment"}


@dataclass
class Module:
    """What one source file computes, and what it imports. A module is a path without `.py`."""

    digest: str = ""
    imports: list[tuple[Path, str]] = field(default_factory=list)
    """Each module, and the name that is taken from it."""
    offers: dict[str, tuple[Path, str]] = field(default_factory=dict)
    """Where each imported name comes from, for a package that passes it on."""
    has_data: bool = False
    """Whether it may read files that lie beside it."""

    @cached_property
    def files(self) -> set[Path]:
        """The source files that it uses directly."""
        return {file for used in set(self.imports) for file in _defining(*used)}


def code_digest(files: Iterable[Path], with_core: bool = True) -> str:
    """The digest of these source files, of those that they import, and of their data."""
    reached: dict[Path, Module] = {}
    waiting = list(files)
    while waiting:
        file = waiting.pop()
        if file not in reached and (with_core or not file.is_relative_to(CORE)):
            reached[file] = read_module(file)
            waiting += reached[file].files
    folders = {file.parent for file, module in reached.items() if module.has_data}
    data = [_data_digest(folder) for folder in folders if folder.is_relative_to(CORE)]
    return digest(sorted([*data, *(module.digest for module in reached.values())]))


@cache
def class_digest(kind: type, exact: bool) -> str:
    """The code of a class and its bases. Outside the core, the whole of their packages counts.

    With `exact`, so does every byte of those packages, comments included.
    """
    homes = {_home(base) for base in kind.__mro__ if base.__module__ not in ("builtins", "abc")}
    files = [file for home in sorted(homes) for file in package_files(home)]
    sources = [file for file in files if file.suffix == ".py"]
    verbatim = files if exact else [file for file in files if file.suffix not in (".py", ".md")]
    own = [checksum(file) for file in verbatim if not file.is_relative_to(CORE)]
    return digest([code_digest(sources), sorted(own)])


def package_files(home: Path) -> list[Path]:
    """The source and data of a package's folder, without caches; or else the one file."""
    return [
        file
        for file in files_under(home)
        if "__pycache__" not in file.parts and not file.name.startswith(".")
    ]


def read_module(file: Path) -> Module:
    return _parse(file, file.read_bytes())


def _home(kind: type) -> Path:
    """The outermost package that holds a class, or its module if that is alone or in the core."""
    parts = kind.__module__.split(".")
    names = [".".join(parts[: depth + 1]) for depth in range(len(parts))]
    files = [getattr(sys.modules.get(name), "__file__", None) for name in names]
    outermost, *inner = [Path(file) for file in files if file]
    if outermost.parent == CORE:
        return inner[-1]
    return outermost.parent if outermost.name == "__init__.py" else outermost


@cache
def _data_digest(folder: Path) -> str:
    files = (file for file in package_files(folder) if file.parent == folder)
    return digest([checksum(file) for file in files if file.suffix not in (".py", ".pyi", ".md")])


def _defining(module: Path, name: str) -> Iterator[Path]:
    """The file that `from module import name` really uses, unless that is plumbing."""
    if name and (_source_of(module / name) or (module / name).is_dir()):
        module, name = module / name, ""
    file = _source_of(module)
    if file is None or _is_plumbing(file):
        return
    if file.stem == "__init__" and name in (offers := read_module(file).offers):
        yield from _defining(*offers[name])
    elif file.suffix == ".py":
        yield file


@cache
def _is_plumbing(file: Path) -> bool:
    return any(file.is_relative_to(path) for path in PLUMBING)


def _source_of(module: Path) -> Path | None:
    """A package that imports lazily lists its names in a stub."""
    for candidate in (f"{module}.py", f"{module}/__init__.pyi", f"{module}/__init__.py"):
        if (file := Path(candidate)).is_file():
            return file
    return None


@cache
def _parse(file: Path, source: bytes) -> Module:
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):
        return Module(checksum(file))  # Whatever imports it will say what is wrong.
    reader = _Reader(file)
    reader.read(tree)
    reader.module.digest = hashlib.sha256(repr(reader.words).encode()).hexdigest()[:DIGITS]
    reader.module.has_data = b"__file__" in source or b"importlib.resources" in source
    return reader.module


class _Reader:
    """Flattens a syntax tree into words that are the same in every version of Python."""

    def __init__(self, file: Path) -> None:
        self.file, self.module = file, Module()
        self.words: list[Any] = []

    def read(self, node: ast.AST) -> None:
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            return  # A docstring.
        if isinstance(node, ast.If) and getattr(node.test, "id", "") == "TYPE_CHECKING":
            return
        self.words.append(type(node).__name__)
        if isinstance(node, ast.Raise):
            return
        if isinstance(node, ast.arg):
            self.words.append(node.arg)
            return
        self._note_imports(node)
        for name in node._fields:
            value = getattr(node, name, None)
            if name in IGNORED_FIELDS or value is None or value == []:
                continue
            self.words.append(name)
            for part in value if isinstance(value, list) else [value]:
                if isinstance(part, ast.AST):
                    self.read(part)
                else:
                    self.words.append(part)
        self.words.append(")")

    def _note_imports(self, node: ast.AST) -> None:
        if isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == CORE.name:
            self.module.imports.append((CORE, node.attr))
        elif isinstance(node, ast.Import):
            modules = (self._locate(alias.name, 0) for alias in node.names)
            self.module.imports += [(module, "") for module in modules if module]
        elif isinstance(node, ast.ImportFrom) and (
            module := self._locate(node.module or "", node.level)
        ):
            for alias in node.names:
                self.module.imports.append((module, alias.name))
                self.module.offers[alias.asname or alias.name] = module, alias.name

    def _locate(self, dotted: str, level: int) -> Path | None:
        """Where an imported module lies; None for another library's."""
        parts = dotted.split(".")
        if level:
            return self.file.parents[level - 1].joinpath(*parts)
        return CORE.joinpath(*parts[1:]) if parts[0] == CORE.name else None
