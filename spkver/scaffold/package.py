"""Filling in the templates."""

import re
from collections.abc import Container
from pathlib import Path
from string import Template

from spkver.errors import SpkverError
from spkver.system.configured import FUSIONS

TEMPLATES = Path(__file__).parent
RESERVED = {*FUSIONS, "plugins", "recipes", "subsystems", "seed", "report", "fusion", "data"}
SETTINGS = {
    "tracker": "pitch.tracker=$name",
    "pitch-model": "pitch.model=ltm,$name",
    "subsystem": "subsystems=pitch,supervector,$name",
}


def write_package(folder: Path, kind: str, taken: Container[str]) -> str:
    """Write an installable plugin that is named after its folder. Return how to go on."""
    name = folder.name
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*", name):
        raise SpkverError(f"'{name}' cannot name a plugin. Use letters and digits, as in my-yin2.")
    if name in taken or name.lower() in RESERVED:
        raise SpkverError(f"The name '{name}' is taken. Choose another.")
    if folder.exists():
        raise SpkverError(f"{folder} already exists. Choose another name, or remove it.")
    words = re.split("[-_]", name)
    values = {
        "name": name,
        "kind": kind.replace("-", " "),
        "module": "_".join(["spkver", *words]).lower(),
        "Class": "".join(word.capitalize() for word in [*words, *kind.split("-")]),
        "setting": Template(SETTINGS[kind]).substitute(name=name),
    }
    files = {
        f"{values['module']}.py": kind,
        f"tests/test_{values['module']}.py": "test",
        "pyproject.toml": "pyproject",
        "README.md": "readme",
    }
    (folder / "tests").mkdir(parents=True)
    for file, template in files.items():
        text = Template((TEMPLATES / f"{template}.template").read_text(encoding="utf-8"))
        (folder / file).write_text(text.substitute(values), encoding="utf-8")
    return f"Wrote {folder / values['module']}.py. {folder / 'README.md'} says how to try it."
