"""A recipe: a folder whose `recipe.yaml` lists stage scripts."""

import shutil
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from pathlib import Path
from types import ModuleType
from typing import Any

from pydantic import Field

from spkver.errors import SpkverError, suggest
from spkver.plugin import Options
from spkver.plugin.importing import import_file
from spkver.plugin.registry import check_options
from spkver.runner.code import code_digest
from spkver.runner.config import merge, read_yaml

BUILT_IN = Path(str(files("spkver_recipes")))
UPGRADE = (
    "If this is an edited copy of a script from an earlier spkver, make a new copy with "
    "`spkver init` and repeat your edit there."
)


class RecipeFile(Options):
    description: str = ""
    stages: dict[str, str] = Field(min_length=1)
    """Each stage's name and script, in order. A script lies in the recipe or in `steps/`."""
    options: dict[str, Any] = Field(default_factory=dict)
    """Defaults, which go on top of the default system."""


@dataclass(frozen=True)
class Stage:
    number: int
    name: str
    script: Path

    def __str__(self) -> str:
        return f"stage {self.number} ({self.name})"

    @cached_property
    def code(self) -> str:
        """The digest of the script and of the code that it uses."""
        return code_digest([self.script])

    @cached_property
    def module(self) -> ModuleType:
        """It defines `plan(exp)`, which yields Tasks, and perhaps `OPTIONS = {section: type}`."""
        with self.blame():
            module = import_file(self.script)
        if not hasattr(module, "plan"):
            raise SpkverError(f"{self.script}: a stage script must define plan(exp).")
        return module

    @contextmanager
    def blame(self) -> Iterator[None]:
        """Turn an exception into an error that names the script's line."""
        try:
            yield
        except (SpkverError, OSError):
            raise
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            lines = [f":{frame.lineno}" for frame in frames if frame.filename == str(self.script)]
            place = f"{self.script}{''.join(lines[-1:])}"
            message = f"{place}: {type(error).__name__}: {error}"
            if isinstance(error, ImportError) and (error.name or "").split(".")[0] == "spkver":
                message += f"\n{UPGRADE}"
            raise SpkverError(message) from error


class Recipe:
    def __init__(self, name: str) -> None:
        """`name` is a folder with a `recipe.yaml`, or else a built-in recipe."""
        built_in = [file.parent.name for file in BUILT_IN.glob("*/recipe.yaml")]
        if Path(name, "recipe.yaml").is_file():
            self.folder = Path(name).resolve()
        elif name in built_in:
            self.folder = BUILT_IN / name
        else:
            raise SpkverError(
                f"'{name}' is neither a built-in recipe nor a folder with a recipe.yaml. "
                + suggest(name, built_in)
            )
        self.name = self.folder.name
        self.reference = self.name if self.folder.parent == BUILT_IN else str(self.folder)
        file = self.folder / "recipe.yaml"
        content = read_yaml(file)
        try:
            spec = check_options(RecipeFile, content, "")
        except SpkverError as error:
            raise SpkverError(f"{file}: {error}") from None
        self.description, self._defaults = spec.description.strip(), spec.options
        self._scripts = {stage: self._locate(script) for stage, script in spec.stages.items()}
        self.stages = [
            Stage(number, stage, _up_to_date(script))
            for number, (stage, script) in enumerate(self._scripts.items())
        ]

    def _locate(self, script: str) -> Path:
        for folder in (self.folder, BUILT_IN / "steps"):
            if (folder / script).is_file():
                return folder / script
        raise SpkverError(f"{self.folder / 'recipe.yaml'}: there is no script '{script}'.")

    def stage(self, name: str) -> Stage:
        """A stage, by its number or name."""
        for stage in self.stages:
            if name in (stage.name, str(stage.number)):
                return stage
        hint = suggest(name, (stage.name for stage in self.stages))
        raise SpkverError(f"There is no stage '{name}' (0 to {len(self.stages) - 1}). {hint}")

    def configure(self, system: str) -> dict[str, Any]:
        """The default system, under the recipe's defaults, under `system` (a name or a file)."""
        config = merge(read_yaml(_system_file("default")), self._defaults)
        if system != "default":
            chosen = read_yaml(_system_file(system))
            if (base := str(chosen.pop("extends", "default"))) != "default":
                config = merge(config, read_yaml(_system_file(base)))
            config = merge(config, chosen)
        return config

    @staticmethod
    def own_sections(system: str) -> list[str]:
        """The keys that a user's system file sets; none for a built-in system."""
        file = _system_file(system)
        keys = [] if file.is_relative_to(BUILT_IN) else read_yaml(file)
        return [key for key in keys if key != "extends"]

    def copy(self, target: Path) -> None:
        """Copy the recipe, with the shared scripts that it uses, to a new or empty folder."""
        if target.exists() and (target.is_file() or any(target.iterdir())):
            raise SpkverError(f"{target} is not an empty folder. Choose another.")
        own = [file for file in self.folder.iterdir() if file.is_file()]
        target.mkdir(parents=True, exist_ok=True)
        for file in {*own, *self._scripts.values()}:
            shutil.copyfile(file, target / file.name)


def _up_to_date(script: Path) -> Path:
    """Today's script in place of an unedited copy from an earlier release; else the script."""
    if script.is_relative_to(BUILT_IN):
        return script
    successor = read_yaml(BUILT_IN / "released.yaml").get(code_digest([script], with_core=False))
    return BUILT_IN / successor if successor else script


def _system_file(system: str) -> Path:
    built_in = {file.stem: file for file in (BUILT_IN / "conf").glob("*.yaml")}
    if system in built_in:
        return built_in[system]
    if not Path(system).is_file():
        hint = suggest(system, built_in)
        raise SpkverError(f"'{system}' is neither a built-in system nor a file. {hint}")
    return Path(system)
