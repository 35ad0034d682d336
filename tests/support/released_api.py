"""Describes the public interface as JSON data. As a script, it prints that of this checkout."""

import dataclasses
import importlib
import inspect
import json

import gymnasium
import pydantic
import typer

import bunny_envs
from bunny_envs import cli

WITH_ALL = [
    "bunny_envs",
    "bunny_envs.agents",
    "bunny_envs.arena",
    "bunny_envs.conformance",
    "bunny_envs.engine",
    "bunny_envs.engine.jit",
    "bunny_envs.play",
    "bunny_envs.replays",
    "bunny_training",
]
WHOLE = [f"bunny_envs.engine.{name}" for name in ("ledger", "piles", "windows")]
WHOLE += [f"bunny_envs.{game}_v0" for game in bunny_envs.GAMES]
IN_DOCS_AND_EXAMPLES = {
    "bunny_envs.cli": ["main"],
    "bunny_envs.conformance.docs": ["main"],
    "bunny_envs.conformance.golden": ["main"],
    "bunny_envs.engine.states": ["States"],
    "bunny_envs.engine.tables": ["CardRow", "CardTable", "TableFormat"],
    "bunny_envs.engine.variant": ["Variant"],
    "bunny_envs.games": ["GAMES", "load_game", "make_variant"],
    "bunny_envs.play.session": ["Session"],
    "bunny_envs.play.story": ["Moment", "moments"],
    "bunny_envs.render.animation": ["animate"],
    "bunny_envs.render.picture": ["paint_picture"],
}


def instances():
    """One of each object whose members users reach without naming its class."""
    aec = bunny_envs.make("dumb_bunny")
    aec.reset(seed=0)
    return {
        "aec": aec,
        "parallel": bunny_envs.make_parallel("dumb_bunny"),
        "vec": bunny_envs.make_vec("dumb_bunny", 2),
        "batch": bunny_envs.make_vec("dumb_bunny", 2).reset(seed=0),
        "single": bunny_envs.make_single("dumb_bunny"),
        "single_vec": gymnasium.make_vec("bunny_envs/dumb_bunny-v0", 2),
        "sb3": bunny_envs.make_sb3("dumb_bunny", 2),
        "encoder": aec.encoder,
        "states": aec.states,
        "variant": aec.variant,
        "game": aec.variant.game,
    }


def parameters(value):
    """Each parameter as its name, its kind and its default."""
    if not (inspect.isfunction(value) or inspect.isclass(value)) or not _ours(value):
        return None
    if inspect.isclass(value) and issubclass(value, pydantic.BaseModel):
        return [["data", "VAR_KEYWORD", None]]  # it lists its fields only once it is built
    try:
        found = inspect.signature(value).parameters.values()
    except ValueError:
        return None
    return [[p.name, p.kind.name, None if p.default is p.empty else _shown(p)] for p in found]


def _shown(parameter):
    plain = isinstance(parameter.default, str | int | float | tuple | None)
    return repr(parameter.default) if plain else "..."


def _ours(value):
    return getattr(value, "__module__", "").startswith(("bunny_envs", "bunny_training"))


def members(value):
    """The public members that our own classes define, each with its parameters."""
    kind = value if inspect.isclass(value) else type(value)
    names = {name for base in kind.__mro__ if _ours(base) for name in vars(base)}
    names |= set(vars(value)) if value is not kind and hasattr(value, "__dict__") else set()
    if dataclasses.is_dataclass(kind):
        names |= {field.name for field in dataclasses.fields(kind)}
    return {
        name: parameters(getattr(kind, name, None))
        for name in sorted(names)
        if not name.startswith(("_", "model_"))
    }


def describe(value):
    entry = {"parameters": parameters(value)}
    return entry | {"members": members(value)} if inspect.isclass(value) else entry


def flags():
    """For each subcommand, each argument or flag with its default."""
    commands = typer.main.get_command(cli._app([])).commands
    return {
        name: {flag: repr(p.default) for p in command.params for flag in p.opts + p.secondary_opts}
        for name, command in commands.items()
    }


def names():
    found = {module: importlib.import_module(module).__all__ for module in WITH_ALL}
    for name in WHOLE:
        found[name] = [
            key
            for key, value in vars(importlib.import_module(name)).items()
            if not key.startswith("_")
            and (key.isupper() or key.endswith("env") or getattr(value, "__module__", "") == name)
        ]
    return found | IN_DOCS_AND_EXAMPLES


if __name__ == "__main__":
    listed = {
        f"{module}:{name}": describe(getattr(importlib.import_module(module), name))
        for module, its in names().items()
        for name in its
    }
    objects = {name: members(value) for name, value in instances().items()}
    parts = {"names": listed, "objects": objects, "flags": flags()}
    lines = (
        f'"{part}": {{\n'
        + ",\n".join(f"{json.dumps(key)}: {json.dumps(value)}" for key, value in entries.items())
        + "\n}"
        for part, entries in parts.items()
    )
    print("{" + ",\n".join(lines) + "}")
