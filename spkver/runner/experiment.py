"""An experiment, as stage scripts see it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

import yaml

from spkver.errors import SpkverError, suggest
from spkver.plugin import Arrays
from spkver.plugin.registry import Registry, check_options
from spkver.runner.config import General, read_yaml
from spkver.runner.executor import Executor
from spkver.runner.fingerprint import plain
from spkver.runner.ledger import STATE, Ledger
from spkver.runner.recipe import Recipe
from spkver.runner.shards import Stored, fill_store, in_groups
from spkver.storage import FORMAT_VERSION, atomic
from spkver.system.configured import System

if TYPE_CHECKING:
    from spkver.data.datadir import Utterance

Item = TypeVar("Item")


class Experiment:
    """A folder, the recipe that fills it, and the checked configuration."""

    executor: Executor
    """Runs functions in parallel, while a task runs."""
    method: str
    """The digest of the running task's script, options and whole inputs."""

    def __init__(
        self,
        path: Path,
        recipe: Recipe,
        config: Mapping[str, Any],
        corpus: Path | None = None,
        plugin_files: Sequence[Path] = (),
        allow_commands: bool = False,
    ) -> None:
        self.path, self.recipe, self.allow_commands = path.resolve(), recipe, allow_commands
        self.corpus = corpus.resolve() if corpus else None
        self.registry, self.ledger = Registry(plugin_files), Ledger(self.path)
        schemas: dict[str, Any] = {}
        for stage in recipe.stages:
            schemas |= getattr(stage.module, "OPTIONS", {})
        general = {key: value for key, value in config.items() if key in General.model_fields}
        sections = {key: value or {} for key, value in config.items() if key not in general}
        self._check_names(sections, schemas)
        self.general: General = check_options(General, general, "")
        self.options = {k: check_options(t, sections.get(k, {}), k) for k, t in schemas.items()}
        """The sections that the stage scripts declare in their `OPTIONS`."""
        self.system = System(sections | {"subsystems": self.general.subsystems}, self.registry)
        self.unused = sorted(sections.keys() - schemas.keys() - self.system.sections.keys())
        """Sections for plugins that the system does not run. Their options are still checked."""
        for section in self.unused:
            self.system.make(section)

    def _check_names(self, sections: Mapping[str, Any], schemas: Iterable[str]) -> None:
        instances = (k for k, s in sections.items() if isinstance(s, dict) and "plugin" in s)
        known = {*schemas, *self.registry.entries, *instances}
        for name, section in sections.items():
            if name in known and not isinstance(section, dict):
                raise SpkverError(f"'{name}' is a section of options: write {name}.OPTION=VALUE.")
            if name not in known:
                hint = suggest(name, [*known, *General.model_fields])
                raise SpkverError(f"Unknown option or section '{name}'. {hint}")

    @classmethod
    def open(cls, path: Path) -> Self:
        """The experiment as it was last run."""
        saved = read_saved(path)
        corpus = Path(saved["corpus"]) if saved["corpus"] else None
        plugins = [Path(file) for file in saved["plugin_files"]]
        recipe = Recipe(saved["recipe"])
        return cls(path, recipe, saved["options"], corpus, plugins, saved["allow_commands"])

    def save(self) -> None:
        """Write `config.yaml`: every option's value, and the versions that ran."""
        sections = dict(sorted((self.system.sections | self.options).items()))
        packages = {"spkver", "numpy", "scipy", "numba", "soundfile", "soxr", "scikit-learn"}
        versions = {e.package: e.version for e in self.registry.entries.values() if e.version}
        saved = {
            "format": FORMAT_VERSION,
            "recipe": self.recipe.reference,
            "corpus": self.corpus,
            "plugin_files": self.registry.files,
            "allow_commands": self.allow_commands,
            "options": plain(self.general) | sections,
            "versions": {name: version(name) for name in sorted(packages)} | versions,
        }
        text = yaml.safe_dump(plain(saved), sort_keys=False, allow_unicode=True).encode()
        file = self.path / "config.yaml"
        if not file.exists() or file.read_bytes() != text:
            with atomic(file) as temporary:
                temporary.write_bytes(text)

    def require_corpus(self) -> Path:
        if self.corpus is None:
            raise SpkverError(f"The recipe '{self.recipe.name}' needs --corpus DIR.")
        return self.corpus

    def splits(self) -> list[str]:
        """`dev`, unless the prepared corpus has none, and `eval`."""
        data = self.path / "data"
        return ["eval"] if data.is_dir() and not (data / "dev").is_dir() else ["dev", "eval"]

    def sets(self) -> list[str]:
        """Every data directory, such as `train` and `eval/test`."""
        return ["train", *(f"{s}/{side}" for s in self.splits() for side in ("enroll", "test"))]

    def utterances(self, name: str) -> "list[Utterance]":
        from spkver.data.datadir import load_utterances

        return load_utterances(self.path / "data" / name)

    def fill(
        self,
        folder: Path,
        function: Callable[[Item], Arrays | None],
        items: dict[str, Item],
        seconds: Iterable[float],
        key: Callable[[Item], Any] = lambda item: None,
    ) -> dict[str, Stored]:
        """Store `function(item)` for each id, in parallel, in shards that outlive an interruption.

        `seconds` is each item's amount of audio. `key(item)` is its share of `reads_by_shard`.
        """
        groups = in_groups(items, seconds, self.general.shard_seconds)

        def shard_key(group: dict[str, Item]) -> Any:
            return self.method, [(name, key(item)) for name, item in group.items()]

        return fill_store(self.executor, folder, function, groups, shard_key, folder.name)

    def stage_seconds(self) -> dict[str, float]:
        """How long each stage's finished tasks took."""
        records = self.ledger.records.values()
        return {
            stage.name: sum(record.seconds for record in records if record.stage == stage.name)
            for stage in self.recipe.stages
        }


def read_saved(path: Path) -> dict[str, Any]:
    """An experiment's `config.yaml`."""
    file = path / "config.yaml"
    if not ((path / STATE).is_dir() and file.is_file()):
        raise SpkverError(f"{path} is not an experiment. Give the --exp folder of a `spkver run`.")
    saved = read_yaml(file)
    if not saved.keys() >= {"format", "recipe", "corpus", "plugin_files", "options", "versions"}:
        raise SpkverError(f"{file} is damaged. Run the recipe again to rewrite it.")
    if saved["format"] > FORMAT_VERSION:
        raise SpkverError(f"{path} was made by a newer spkver. Upgrade spkver.")
    return saved
