"""Reading what a source file defines, and what each definition uses.

Comments, docstrings, layout, the type hints of functions and the wording of errors are left out,
because they cannot change a result.
"""

import ast
import hashlib
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

CORE = Path(__file__).parents[1]
ALWAYS = ""
"""The name of the statements that define nothing, and so count for every use of their module."""
IGNORED_FIELDS = {"ctx", "kind", "returns", "type_comment"}


class Import(NamedTuple):
    module: Path
    """Its path without `.py`."""
    name: str
    """What is taken from it; empty for the module itself."""


@dataclass
class Definition:
    """The top-level statements that give a name its value."""

    words: list[Any] = field(default_factory=list)
    """Their syntax trees, flattened in a way that is the same in every version of Python."""
    uses: set[tuple[str, str]] = field(default_factory=set)
    """Each name that they read, with the attribute that they take from it, if any."""

    def digest(self) -> str:
        return hashlib.sha256(repr(self.words).encode()).hexdigest()


@dataclass
class Module:
    definitions: dict[str, Definition] = field(default_factory=lambda: defaultdict(Definition))
    imports: dict[str, set[Import]] = field(default_factory=lambda: defaultdict(set))
    """Where names come from, if from spkver or a neighbouring file. Functions' imports count."""
    has_data: bool = False
    """Whether it may read files that lie beside it."""


def read_module(file: Path) -> Module:
    return _parse(file, file.read_bytes())


@cache
def _parse(file: Path, source: bytes) -> Module:
    module = Module(has_data=b"__file__" in source or b"importlib.resources" in source)
    try:
        statements = ast.parse(source).body
    except (SyntaxError, ValueError):  # Whatever imports the file will say what is wrong.
        module.definitions[ALWAYS].words.append(source)
        return module
    for statement in statements:
        for name, part in _by_name(statement):
            _Reader(file, module, module.definitions[name]).read(part)
    return module


def _by_name(statement: ast.stmt) -> list[tuple[str, ast.stmt]]:
    """Each name that a top-level statement defines, with the part of the statement that does."""
    match statement:
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
            return [(name, statement)]
        case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
            return [(name, statement)]
        case ast.Assign([ast.Tuple(names)]) if all(isinstance(n, ast.Name) for n in names):
            return [(ast.unparse(name), statement) for name in names]
        case ast.Import(aliases):
            return [(_bound_name(alias), ast.Import([alias])) for alias in aliases]
        case ast.ImportFrom(origin, aliases, level) if aliases[0].name != "*":
            return [(_bound_name(a), ast.ImportFrom(origin, [a], level)) for a in aliases]
    return [(ALWAYS, statement)]


def _bound_name(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


class _Reader:
    """Adds syntax trees to a definition."""

    def __init__(self, file: Path, module: Module, definition: Definition) -> None:
        self.file, self.module = file, module
        self.words, self.uses = definition.words, definition.uses

    def read(self, node: ast.AST) -> None:
        match node:
            case ast.Name(name):
                self.words.append(("name", name))
                self.uses.add((name, ""))
            case ast.Attribute(ast.Name(name), attribute):
                self.words.append(("attribute", name, attribute))
                self.uses.add((name, attribute))
            case ast.Expr(ast.Constant()) | ast.If(ast.Name("TYPE_CHECKING"), orelse=[]):
                pass
            case ast.Raise():
                self.words.append("raise")
            case ast.arg(name):
                self.words.append(name)
            case ast.Import(aliases):
                for alias in aliases:
                    self._read_import(alias.name, 0, "", alias)
            case ast.ImportFrom(origin, aliases, level):
                for alias in aliases:
                    self._read_import(origin or "", level, alias.name, alias)
            case _:
                self._read_fields(node)

    def _read_fields(self, node: ast.AST) -> None:
        self.words.append(type(node).__name__)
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

    def _read_import(self, origin: str, level: int, name: str, alias: ast.alias) -> None:
        """Our own code counts by its content, wherever it lies. Other libraries' counts by name."""
        parts, bound = origin.split("."), _bound_name(alias)
        if level:
            path = self.file.parents[level - 1].joinpath(*parts)
        elif parts[0] == CORE.name:
            path = CORE.joinpath(*parts[1:])
        else:
            self.words.append((origin, name, bound))
            return
        self.words.append((name, bound))
        if name == "*" or (not name and len(parts) > 1):  # Any part of the module may be used.
            self.module.imports[origin].add(Import(path, ""))
            self.uses.add((origin, ""))
        self.module.imports[bound].add(Import(path if name or alias.asname else CORE, name))
