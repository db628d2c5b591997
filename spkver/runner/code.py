"""Digests of the code that computes a result.

A file counts together with every function, class and constant that it uses, directly or not, from
spkver or from its own folder. So a result outlives every upgrade that leaves those as they are.
"""

import sys
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from spkver.plugin import Plugin
from spkver.runner.fingerprint import checksum, digest, files_under
from spkver.runner.syntax import ALWAYS, CORE, Import, read_module

PLUMBING = tuple(
    str(CORE / name)
    for name in (
        "runner",
        "errors.py",
        "plugin/blame.py",
        "plugin/importing.py",
        "plugin/registry.py",
        "stages/experiment.py",
    )
)
"""Code that decides where and when results are computed, but never what they are."""
Use = tuple[Path, str, str]
"""A file, a name in it, and the attribute that is taken from that name, if any."""


def code_digest(files: Iterable[Path], with_core: bool = True) -> str:
    """The digest of these source files, of what they use, and of the data that lies beside that."""
    search = _Search(with_core)
    for file in files:
        search.follow(search.whole(file))
    return search.digest()


@cache
def class_digest(kind: type[Plugin], exact: bool) -> str:
    """The code of the packages that hold a plugin and its bases, and what they use of the core.

    With `exact`, every byte of those packages counts, comments included.
    """
    homes = {_home(base) for base in kind.__mro__ if issubclass(base, Plugin)}
    homes.discard(CORE)
    files = [file for home in sorted(homes) for file in package_files(home)]
    sources = [file for file in files if file.suffix == ".py"]
    verbatim = files if exact else [file for file in files if file.suffix not in (".py", ".md")]
    return digest([code_digest(sources), sorted(map(checksum, verbatim))])


def package_files(home: Path) -> list[Path]:
    """The source and data of a package's folder, without caches; or else the one file."""
    return [
        file
        for file in files_under(home)
        if "__pycache__" not in file.parts and not file.name.startswith(".")
    ]


class _Search:
    """Follows names from one definition to the next."""

    def __init__(self, with_core: bool) -> None:
        self.found: dict[tuple[Path, str], str] = {}
        """The digest of each definition that was reached, by its file and name."""
        self.module = cache(read_module)
        self._skipped = PLUMBING if with_core else (f"{CORE}/",)
        self._seen: set[Use] = set()

    def whole(self, file: Path) -> list[Use]:
        """All that a file defines. Of `import spkver`, only the names that are used count."""
        return [(file, name, "") for name in self.module(file).definitions if name != CORE.name]

    def follow(self, waiting: list[Use]) -> None:
        while waiting:
            if (use := waiting.pop()) not in self._seen:
                self._seen.add(use)
                waiting += self._visit(*use)

    def digest(self) -> str:
        folders = {file.parent for file, _ in self.found if self.module(file).has_data}
        data = [_data_digest(folder) for folder in folders if folder.is_relative_to(CORE)]
        return digest(sorted({*data, *self.found.values()}))

    def _visit(self, file: Path, name: str, attribute: str) -> Iterator[Use]:
        module = self.module(file)
        definition = module.definitions.get(name)
        if definition and definition.words and (file, name) not in self.found:
            self.found[file, name] = definition.digest()
            yield from ((file, *use) for use in [*definition.uses, (ALWAYS, "")])
        for origin in module.imports.get(name, ()):
            yield from self._imported(origin, attribute)

    def _imported(self, origin: Import, attribute: str) -> list[Use]:
        module, name = origin
        if name and _source_of(module / name):  # It names a module of that package.
            module, name = module / name, ""
        if not name and attribute:
            return self._imported(Import(module, attribute), "")
        file = _source_of(module)
        if file is None or str(file).startswith(self._skipped):
            return []
        return [(file, name, attribute)] if name else self.whole(file)


def _home(kind: type) -> Path:
    """The outermost package that holds a class, or its module if that is alone."""
    parts = kind.__module__.split(".")
    names = [".".join(parts[: depth + 1]) for depth in range(len(parts))]
    files = [getattr(sys.modules.get(name), "__file__", None) for name in names]
    outermost = Path(next(filter(None, files)))
    return outermost.parent if outermost.name == "__init__.py" else outermost


@cache
def _data_digest(folder: Path) -> str:
    files = (file for file in package_files(folder) if file.parent == folder)
    return digest([checksum(file) for file in files if file.suffix not in (".py", ".pyi", ".md")])


@cache
def _source_of(module: Path) -> Path | None:
    """A package that imports lazily lists its names in a stub."""
    for candidate in (f"{module}.py", f"{module}/__init__.pyi", f"{module}/__init__.py"):
        if (file := Path(candidate)).is_file():
            return file
    return None
