"""Importing stage scripts and plugin files by path."""

import hashlib
import sys
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from pathlib import Path
from types import ModuleType


def import_file(file: Path) -> ModuleType:
    """Import a file under a name that is the same in every process, and new after an edit.

    Its folder acts as a package, so the file may import its neighbours relatively.
    """
    source = file.read_bytes()
    package = f"spkver_folder_{hashlib.sha256(bytes(file.parent)).hexdigest()[:16]}"
    name = f"{package}.file_{hashlib.sha256(bytes(file) + source).hexdigest()[:16]}"
    if package not in sys.modules:
        sys.modules[package] = module_from_spec(ModuleSpec(package, None, is_package=True))
        sys.modules[package].__path__ = [str(file.parent)]
    if name not in sys.modules:
        module = sys.modules[name] = module_from_spec(ModuleSpec(name, None))
        module.__file__ = str(file)
        try:
            # Not the import system's loader: its bytecode cache misses edits within one second.
            exec(compile(source, file, "exec"), module.__dict__)
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
