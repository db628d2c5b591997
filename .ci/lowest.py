"""Print each dependency in pyproject.toml at its lower bound, as a constraints file for pip."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
extras = project["optional-dependencies"]
for requirement in project["dependencies"] + extras["cluster"] + extras["praat"]:
    bounded = re.match(r"([\w.-]+)(?:\[.*\])?>=([\d.]+)", requirement)
    if not bounded:
        raise SystemExit(f"pyproject.toml: give '{requirement}' a lower bound, with >=.")
    print(f"{bounded[1]}=={bounded[2]}")
