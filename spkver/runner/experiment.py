"""A folder that a recipe fills, with the checked configuration that it is filled under."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, ClassVar, Self, TypeVar

import yaml

from spkver.errors import SpkverError
from spkver.plugin.registry import Registry, check_options
from spkver.runner.config import CONFIG, RunOptions, read_yaml
from spkver.runner.executor import Executor
from spkver.runner.filling import Filler
from spkver.runner.fingerprint import plain
from spkver.runner.history import Results
from spkver.runner.ledger import FORMAT, STATE, Ledger
from spkver.runner.recipe import Recipe, Stage
from spkver.runner.shards import Stored
from spkver.runner.task import Task
from spkver.storage import Arrays

Item = TypeVar("Item")


class BaseExperiment(ABC):
    """What the runner needs of an experiment. A subclass adds what its stage scripts need."""

    general_options: ClassVar[type[RunOptions]] = RunOptions
    results: ClassVar[Results]
    libraries: ClassVar[Sequence[str]] = ()
    """The packages whose versions are recorded."""

    # The runner sets these three while a task runs.
    executor: Executor
    """Runs functions in parallel."""
    method: str
    """The digest of the task's code, options and whole inputs."""
    filler: Filler
    """Makes the shards that are among the task's outputs."""

    def __init__(
        self,
        path: str | Path,
        recipe: Recipe,
        config: Mapping[str, Any],
        corpus: str | Path | None = None,
        plugin_files: Sequence[str | Path] = (),
        allow_commands: bool = False,
    ) -> None:
        self.path, self.recipe, self.allow_commands = Path(path).resolve(), recipe, allow_commands
        self.corpus = Path(corpus).resolve() if corpus else None
        self.registry, self.ledger = Registry(plugin_files), Ledger(self.path)
        self.scratch = self.path / STATE / "scratch"
        """A folder for files that last as long as the run."""
        self.shared_by_tasks: dict[Any, Any] = {}
        """Where tasks may note what they have put in `scratch`, for later tasks of the run."""
        schemas: dict[str, Any] = {}
        for stage in recipe.stages:
            schemas |= getattr(stage.module, "OPTIONS", {})
        general = {k: v for k, v in config.items() if k in self.general_options.model_fields}
        sections = {key: value or {} for key, value in config.items() if key not in general}
        self.general = check_options(self.general_options, general, "")
        self.configure(sections, list(schemas))
        self.options = {k: check_options(t, sections.get(k, {}), k) for k, t in schemas.items()}
        """The sections that the stage scripts declare in their `OPTIONS`."""

    @abstractmethod
    def configure(self, sections: dict[str, Any], declared: list[str]) -> None:
        """Check the sections of the configuration, of which stage scripts `declared` some."""

    @abstractmethod
    def plugin_sections(self) -> dict[str, Any]:
        """The resolved options of the plugins in use."""

    @classmethod
    def open(cls, path: str | Path) -> Self:
        """The experiment as it was last run."""
        saved = read_saved(Path(path))
        recipe, options = Recipe(saved["recipe"]), cls.saved_options(saved)
        allow_commands = saved.get("allow_commands", False)
        return cls(path, recipe, options, saved["corpus"], saved["plugin_files"], allow_commands)

    @classmethod
    def saved_options(cls, saved: dict[str, Any]) -> dict[str, Any]:
        """The options in a `config.yaml`, which may be from an earlier release."""
        return saved["options"]

    def plan(self, stage: Stage) -> list[Task]:
        with stage.blame():
            return list(stage.module.plan(self))

    def plan_all(self) -> list[Task]:
        """Every stage's tasks, as far as they can be told before the earlier stages have run."""
        return [task for stage in self.recipe.stages for task in self.plan(stage)]

    def config(self) -> dict[str, Any]:
        """What `config.yaml` says after this run: every option's value, and the versions."""
        sections = dict(sorted((self.plugin_sections() | self.options).items()))
        entries = self.registry.entries.values()
        versions = {name: version(name) for name in sorted({"spkver", *self.libraries})}
        saved = {
            "format": FORMAT,
            "recipe": self.recipe.reference,
            "corpus": self.corpus,
            "plugin_files": self.registry.files,
            "allow_commands": self.allow_commands,
            "options": plain(self.general) | sections,
            "versions": versions | {e.package: e.version for e in entries if e.version},
        }
        return plain(saved)

    def config_text(self) -> str:
        return yaml.safe_dump(self.config(), sort_keys=False, allow_unicode=True)

    def require_corpus(self) -> Path:
        if self.corpus is None:
            raise SpkverError(f"The recipe '{self.recipe.name}' needs --corpus DIR.")
        return self.corpus

    def fill(
        self,
        folder: Path,
        function: Callable[[Item], Arrays | None],
        items: Mapping[str, Item],
        seconds: Iterable[float],
        key: Callable[[Item], Any] = lambda item: None,
    ) -> dict[str, Stored]:
        """Store `function(item)` for each id, in parallel, in shards that outlive an interruption.

        `seconds` is each item's amount of work. `key(item)` is its share of `reads_by_shard`.
        """
        place = Path(folder).as_posix().rpartition(self.method)[2]  # The part within `out`.

        def whole_key(item: Item) -> Any:
            return self.method, place, key(item)

        return self.filler.fill_one(Path(folder), function, items, seconds, whole_key, place[1:])

    def stage_seconds(self) -> dict[str, float]:
        """How long each stage's finished tasks took."""
        records = self.ledger.records.values()
        return {
            stage.name: sum(record.seconds for record in records if record.stage == stage.name)
            for stage in self.recipe.stages
        }


def read_saved(path: Path) -> dict[str, Any]:
    """An experiment's `config.yaml`."""
    file = path / CONFIG
    if not ((path / STATE).is_dir() and file.is_file()):
        raise SpkverError(f"{path} is not an experiment. Give the --exp folder of a `spkver run`.")
    saved = read_yaml(file)
    if not saved.keys() >= {"format", "recipe", "corpus", "plugin_files", "options", "versions"}:
        raise SpkverError(f"{file} is damaged. Run the recipe again to rewrite it.")
    if saved["format"] > FORMAT:
        raise SpkverError(f"{path} was made by a newer spkver. Upgrade spkver.")
    return saved
