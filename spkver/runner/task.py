"""The unit of work that a stage script declares."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any

from spkver.plugin import Plugin
from spkver.plugin.options import Step


@dataclass(frozen=True)
class Task:
    """Work that is redone when its code, or anything that it declares here, changes.

    Paths are files or folders, relative to the experiment.
    """

    name: str
    """Unique within its stage."""
    run: Callable[[Path], Iterable[Path] | None]
    """`run(out)` makes `out / path` for each of `writes`, which then move into the experiment.

    It may return outside files and folders, even absent ones: a change in the size or modification
    time of any makes the task stale. Whatever it leaves in `out` survives an interruption.
    """
    _: KW_ONLY
    writes: Sequence[str]
    reads: Sequence[str] = ()
    """What earlier tasks wrote. Their content is compared, so an equal rewrite costs nothing."""
    reads_by_shard: Sequence[str] = ()
    """Inputs whose change spoils only some shards. The task must put them in its shards' keys."""
    options: Any = None
    """Anything that JSON can hold, paths, or `Options`."""
    plugins: Sequence[Plugin] = ()
    """Their options and their code count too."""
    step: Step | None = None
    """What the task has its plugins do. If it is given, only their options for that step count."""
    shared: bool = False
    """Whether other experiments may use the outputs. Promise this only if the task declares all
    that it depends on, and its outputs do not name the experiment's folder.
    """
