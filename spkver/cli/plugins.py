"""`spkver plugins`: list plugins, start a new one, and check one."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

from spkver.cli.options import PluginFiles
from spkver.errors import SpkverError

app = typer.Typer()
plugins = typer.Typer()
app.add_typer(plugins, name="plugins")


@plugins.callback(invoke_without_command=True)
def list_plugins(context: typer.Context, plugin: PluginFiles = None) -> None:
    """List the plugins and their options, or start or check one."""
    from spkver.plugin.registry import Registry

    context.obj = plugin or []
    if context.invoked_subcommand:
        return
    registry = Registry(context.obj)
    for name, entry in sorted(registry.entries.items(), key=lambda e: (e[1].plugin.kind, e[0])):
        print(f"{name}: {entry.plugin.kind}, from {entry.package} {entry.version}".rstrip())
        lines = (entry.plugin.__doc__ or "").strip().splitlines()[:1]
        for line in lines + _describe_options(entry.plugin.Options, name):
            print(f"    {line}")
    for name, why in registry.failures.items():
        print(f"{name}: failed to load: {why}")


@plugins.command()
def new(
    name: Annotated[Path, Argument(help="The plugin's name, and the folder to make.")],
    kind: Annotated[
        Literal["tracker", "pitch-model", "subsystem"], Option(help="What to write.")
    ] = "tracker",
) -> None:
    """Write an installable package with a working plugin and its tests."""
    from spkver.plugin.registry import Registry
    from spkver.scaffold.package import write_package

    print(write_package(name, kind, Registry().entries))


@plugins.command()
def check(
    context: typer.Context,
    name: Annotated[str, Argument(help="A tracker, pitch model or subsystem.")],
    plugin: PluginFiles = None,
    settings: Annotated[
        list[str] | None, Option("--set", metavar="OPTION=VALUE", help="An option of the plugin.")
    ] = None,
) -> None:
    """Run the conformance suite on a plugin."""
    from spkver.plugin import Subsystem
    from spkver.plugin.registry import Registry
    from spkver.runner.config import parse_settings
    from spkver.system.configured import System
    from spkver.testing.conformance import checks

    registry = Registry([*context.obj, *(plugin or [])])
    options = parse_settings(setting.removeprefix(f"{name}.") for setting in settings or ())
    parts = [registry.make(name, options=options)]
    if isinstance(parts[0], Subsystem):
        parts = list(System({"subsystems": [name], name: options}, registry).subsystems.values())
    failed = 0
    for one in (one for part in parts for one in checks(part)):
        try:
            verdict, detail = "ok", one()
        except Exception as error:
            ours = isinstance(error, AssertionError | SpkverError)
            verdict, detail, failed = "FAILED", str(error) if ours else repr(error), failed + 1
        print(f"{verdict:8}{one.name}{f': {detail}' if detail else ''}", flush=True)
    if failed:
        sys.exit(f"'{name}' failed {failed} of the checks.")
    print(f"'{name}' passed every check.")


def _describe_options(schema: Any, prefix: str) -> list[str]:
    lines = []
    for key, field in schema.model_fields.items():
        default = field.get_default(call_default_factory=True)
        if hasattr(default, "model_dump"):
            default = default.model_dump(mode="json")
        value = "(required)" if field.is_required() else json.dumps(default, default=str)
        lines.append(f"{f'{prefix}.{key}={value}':38}  {field.description or ''}".rstrip())
    return lines
