"""Keeping an experiment's earlier results, each in a numbered folder under `history/`."""

import filecmp
import json
import logging
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spkver.errors import SpkverError
from spkver.runner.config import CONFIG, flatten, read_yaml, write_if_changed
from spkver.runner.fingerprint import checksum, files_under
from spkver.runner.ledger import HISTORY, STATE, overlap

MOST_CHANGES = 6
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Results:
    """What an experiment must never lose, as paths within it."""

    product: str
    """The file that the experiment is run for."""
    evidence: Sequence[str]
    """Folders that are kept with the product, and whose change alone also makes a new entry."""
    extras: Sequence[str]
    """Folders that are merely kept with it."""


class History:
    """Copies the results just before a run first changes them."""

    def __init__(self, root: Path, results: Results, config: dict[str, Any], text: str) -> None:
        """`config` and `text` are the configuration of the run that is starting."""
        self.root, self.results = root, results
        self._cause = ""
        self._config, self._text = config, text
        self._product = root / results.product
        self._made_with = root / STATE / "made-with.yaml"
        """The configuration of the product. `config.yaml` moves on when a run stops early."""
        self._kept = root / STATE / "kept"
        """Holds the product's checksum while its folders may be a mixture of old and new."""
        if self._product.is_file() and not self._made_with.exists() and (root / CONFIG).is_file():
            shutil.copyfile(root / CONFIG, self._made_with)

    def note_cause(self, cause: str) -> None:
        """The first reason for work explains the change, if no setting does."""
        self._cause = self._cause or cause

    def before_change(self, files: list[str]) -> None:
        guarded = [self.results.product, *self.results.evidence]
        if not any(overlap(file, path) for file in files for path in guarded):
            return
        if not self._product.is_file():
            return
        product = checksum(self._product)
        if self._kept.exists() and self._kept.read_text() == product:
            return
        entry = next(filter(self._has_same_results, self._entries()), None) or self._add_entry()
        write_if_changed(self._kept, product)
        log.warning(
            "This run replaces the earlier results. What changed: %s.\n"
            "The earlier %s is kept in %s, with its configuration, %s.",
            self._changes(),
            self.results.product,
            entry,
            " and ".join([*self.results.evidence, *self.results.extras[:1]]),
        )

    def settle(self) -> None:
        """Note that the product is now that of this run's configuration."""
        write_if_changed(self._made_with, self._text)
        self._kept.unlink(missing_ok=True)

    def _entries(self) -> list[Path]:
        folders = (self.root / HISTORY).glob("*")
        return sorted((f for f in folders if f.name.isdecimal()), key=lambda f: int(f.name))

    def _has_same_results(self, entry: Path) -> bool:
        paths = [self.results.product, *self.results.evidence]
        files = [file for path in paths for file in files_under(self.root / path)]
        copies = [entry / file.relative_to(self.root) for file in files]
        return all(
            copy.is_file() and filecmp.cmp(file, copy, shallow=False)
            for file, copy in zip(files, copies, strict=True)
        )

    def _add_entry(self) -> Path:
        partial = self.root / STATE / "entry"
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir()
        shutil.copy2(self._product, partial)
        if self._made_with.exists():
            shutil.copyfile(self._made_with, partial / CONFIG)
        for folder in [*self.results.evidence, *self.results.extras]:
            if (self.root / folder).is_dir():
                shutil.copytree(self.root / folder, partial / folder, symlinks=True)
        number = max((int(entry.name) for entry in self._entries()), default=0) + 1
        (self.root / HISTORY).mkdir(exist_ok=True)
        return partial.rename(self.root / HISTORY / str(number))

    def _changes(self) -> str:
        try:
            before = flatten(read_yaml(self._made_with))
        except (SpkverError, OSError):
            return self._cause
        now = flatten(self._config)
        differing = [key for key in now if key in before and before[key] != now[key]]
        changes = [
            f"{key.removeprefix('options.')} was {_show(before[key])} and is now {_show(now[key])}"
            for key in differing
        ]
        if len(changes) > MOST_CHANGES:
            changes[MOST_CHANGES:] = [f"{len(changes) - MOST_CHANGES} more settings differ"]
        if not any(key.startswith(("options.", "corpus")) for key in differing):
            changes.append(self._cause or "the list of tasks")
        return "; ".join(changes)


def _show(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
