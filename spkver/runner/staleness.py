"""What a task depends on, and so whether it is up to date."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from spkver.plugin import Plugin
from spkver.plugin.options import Step
from spkver.plugin.registry import Registry
from spkver.runner.code import class_digest
from spkver.runner.experiment import BaseExperiment
from spkver.runner.fingerprint import digest, plain, stamp
from spkver.runner.ledger import overlap
from spkver.runner.recipe import Stage
from spkver.runner.task import Task


@dataclass(frozen=True)
class Status:
    stage: Stage
    reasons: dict[str, str]
    """Why each task that is not up to date must run."""
    started: bool

    def __str__(self) -> str:
        if not self.reasons:
            return "done"
        if not self.started:
            return "not run"
        (task, reason), *others = self.reasons.items()
        return f"stale ({task}: {reason}{f'; and {len(others)} more' if others else ''})"


def status(exp: BaseExperiment) -> Iterator[Status]:
    """Each stage's state, without changing anything."""
    exp.plan_all()  # A script may configure more plugins as it plans, as it would in a run.
    pending: list[str] = []
    for stage in exp.recipe.stages:
        reasons = {}
        for task in exp.plan(stage):
            reads = [*task.reads, *task.reads_by_shard]
            waiting = [path for path in reads if any(overlap(path, p) for p in pending)]
            reason = exp.ledger.why_stale(stage.name, task.name, fingerprint(exp, stage, task)[0])
            reason = reason or (f"input {waiting[0]} is stale" if waiting else "")
            if reason:
                reasons[task.name] = reason
                pending += task.writes
        yield Status(stage, reasons, any(name == stage.name for name, _ in exp.ledger.records))


def fingerprint(exp: BaseExperiment, stage: Stage, task: Task) -> tuple[dict[str, Any], str]:
    """All that a task depends on, each part under a name fit for a message.

    With it comes the digest of those parts whose change spoils all the task's shards.
    """
    options = plain(task.options)
    named = options if isinstance(options, dict) else {"values": options}
    whole = {
        **{f"option {key}": value for key, value in named.items()},
        **plugin_fingerprint(task.plugins, task.step, exp.registry),
        f"script {stage.script.name}": stage.code,
        **{f"input {path}": exp.ledger.content(path) for path in task.reads},
        "the list of outputs": list(task.writes),
    }
    by_shard = {f"input {path}": exp.ledger.content(path) for path in task.reads_by_shard}
    return whole | by_shard, digest(whole)


def plugin_fingerprint(
    plugins: Iterable[Plugin], step: Step | None, registry: Registry
) -> dict[str, Any]:
    """The plugins' code, their outside files, and their options for a step or for all steps."""
    parts: dict[str, Any] = {}
    for plugin in with_helpers(plugins):
        entry = registry.entries.get(plugin.name)
        built_in = entry is not None and entry.package == "spkver"
        # Another package's version stands for what its source does not show, such as its weights.
        release = entry.version if entry and not built_in else ""
        parts[f"plugin {plugin.name}"] = [release, class_digest(type(plugin), exact=not built_in)]
        for key, value in plain(plugin.options_for(step) if step else plugin.options).items():
            parts.setdefault(f"option {plugin.name}.{key}", []).append(value)
        parts |= {f"file {file}": stamp(file) for file in plugin.files()}
    return parts


def with_helpers(plugins: Iterable[Plugin]) -> Iterator[Plugin]:
    for plugin in plugins:
        yield plugin
        yield from with_helpers(plugin.helpers())
