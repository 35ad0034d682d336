"""Layers of settings: the task's packaged recipe, under the user's file, under their flags."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bunny_envs._support.text import read_text
from bunny_envs.errors import InputError

BUDGETS = {"minutes", "steps"}

Layer = Mapping[str, Any]


def read_toml(path: Path) -> dict[str, Any]:
    """A TOML file with its keys in lower case."""
    try:
        return dict(_lower_keys(tomllib.loads(read_text(path)), path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None


def _lower_keys(value: Any, path: Path) -> Any:
    if isinstance(value, list):
        return [_lower_keys(item, path) for item in value]
    if not isinstance(value, dict):
        return value
    lowered = {}
    for key, item in value.items():
        if key.lower() in lowered:
            raise InputError(f"{path} gives {key.lower()!r} twice, in different letter case.")
        lowered[key.lower()] = _lower_keys(item, path)
    return lowered


def anchored(layer: dict[str, Any], path: Path) -> dict[str, Any]:
    """Settings from a file, with the card table's path taken from that file's folder."""
    options = layer.get("options")
    if isinstance(options, dict) and isinstance(options.get("cards"), str):
        return layer | {"options": options | {"cards": str(path.parent / options["cards"])}}
    return layer


def merged(*layers: Layer) -> dict[str, Any]:
    """Later layers win, table by table. A budget of either kind replaces the one below it."""
    result: dict[str, Any] = {}
    for layer in layers:
        if layer.keys() >= BUDGETS:
            raise InputError("Give a budget in minutes or in steps, not both.")
        if layer.keys() & BUDGETS:
            result = {key: value for key, value in result.items() if key not in BUDGETS}
        for key, value in layer.items():
            both = isinstance(value, Mapping) and isinstance(result.get(key), Mapping)
            result[key] = {**result[key], **value} if both else value
    return result


def nested(dotted: Mapping[str, Any]) -> dict[str, Any]:
    """`{"ppo.clip": 0.1}` as `{"ppo": {"clip": 0.1}}`."""
    parts = ((*key.partition("."), value) for key, value in dotted.items())
    tables = [{head: {rest: value} if dot else value} for head, dot, rest, value in parts]
    return merged(*tables)


def table_in(layer: Layer, key: str) -> Mapping[str, Any]:
    table = layer.get(key, {})
    if not isinstance(table, Mapping):
        raise InputError(f"Bad config key {key!r}: should be a table; got {table!r:.80}.")
    return table
