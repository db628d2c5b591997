"""Configuration: YAML files and `--set`, merged into one mapping of sections."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml
from pydantic import Field

from spkver.errors import SpkverError
from spkver.plugin import Options
from spkver.storage import atomic

CONFIG = "config.yaml"
MAX_BYTES, MAX_DEPTH = 1 << 20, 20


class RunOptions(Options):
    """The options outside any section."""

    seed: int = Field(0, ge=0)
    shard_seconds: float = Field(600, gt=0)


class _Loader(yaml.SafeLoader):
    """Refuses repeated keys, which PyYAML would silently drop, and aliases, which can explode."""

    depth = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        self.depth += 1
        if self.depth > MAX_DEPTH or self.check_event(yaml.AliasEvent):
            problem = f"aliases, and nesting deeper than {MAX_DEPTH}, are not supported"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=self.peek_event().start_mark)
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                problem = f"'{key.value}' is given twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(str(key.value))
        return {str(k): value for k, value in super().construct_mapping(node, deep).items()}


def read_yaml(file: Path) -> dict[str, Any]:
    if file.stat().st_size > MAX_BYTES:
        raise SpkverError(f"{file}: a configuration may have at most {MAX_BYTES} bytes.")
    try:
        with file.open("rb") as stream:
            content = yaml.load(stream, _Loader) or {}
    except yaml.YAMLError as error:
        raise SpkverError(f"{file} is not valid YAML: {error}") from None
    if not isinstance(content, dict):
        raise SpkverError(f"{file}: expected lines of the form `key: value`.")
    return content


def merge(base: Mapping[str, Any], update: Mapping[str, Any]) -> dict[str, Any]:
    """`update` on top of `base`, section by section."""
    merged = dict(base)
    for key, value in update.items():
        if isinstance(merged.get(key), dict) and isinstance(value, dict | None):
            value = merge(merged[key], value or {})
        merged[key] = value
    return merged


def parse_settings(settings: Iterable[str]) -> dict[str, Any]:
    """`["a.b=1"]` as `{"a": {"b": 1}}`. Values are YAML."""
    config: dict[str, Any] = {}
    for setting in settings:
        key, value = parse_setting(setting, "--set")
        config = merge(config, unflatten({key: value}))
    return config


def parse_setting(setting: str, flag: str) -> tuple[str, Any]:
    """`"a.b=1"` as `("a.b", 1)`."""
    key, equals, text = setting.partition("=")
    if not (equals and key.strip()):
        raise SpkverError(f"{flag} {setting}: expected KEY=VALUE, as in seed=1.")
    try:
        return key.strip(), yaml.load(text, _Loader)
    except yaml.YAMLError as error:
        raise SpkverError(f"{flag} {setting}: the value is not valid YAML: {error}") from None


def unflatten(settings: Mapping[str, Any]) -> dict[str, Any]:
    """`{"a.b": 1}` as `{"a": {"b": 1}}`."""
    config: dict[str, Any] = {}
    for key, value in settings.items():
        for part in reversed(key.split(".")):
            value = {part: value}
        config = merge(config, value)
    return config


def flatten(config: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """`{"a": {"b": 1}}` as `{"a.b": 1}`."""
    flat: dict[str, Any] = {}
    for key, value in config.items():
        if isinstance(value, dict) and value:
            flat |= flatten(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = value
    return flat


def write_if_changed(file: Path, text: str) -> None:
    if not file.exists() or file.read_bytes() != text.encode():
        with atomic(file) as temporary:
            temporary.write_bytes(text.encode())
