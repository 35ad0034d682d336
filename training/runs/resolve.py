"""Which settings a run gets: the defaults, under the game's recipe, a file, and the flags."""

import tomllib
from collections.abc import Mapping
from importlib import resources
from pathlib import Path
from typing import Any

from bunny_envs._support.settings import choice, validate
from bunny_envs._support.text import read_text
from bunny_envs.engine.game import Game
from bunny_envs.errors import InputError

from ..algorithms import ALGORITHMS, Algorithm
from ..algorithms.ppo import PPOConfig
from ..config import Config, Hyperparameters
from .code import find_algorithm, is_code
from .upgrade import upgraded_settings

RECIPES = resources.files("bunny_training.configs")
BUDGETS = {"minutes", "steps"}
GPU_SIZES, GPU_MINIBATCH = {"num_envs": 16_384, "horizon": 32}, 8192

Layer = Mapping[str, Any]


def resolve(
    game: Game, algorithm: type[Algorithm], *given: Layer
) -> tuple[Config, Hyperparameters]:
    """The shared settings and the algorithm's own. Of the `given` layers, later ones win."""
    on_gpu = str(merged(*given).get("device")).startswith("cuda")
    ours = [{"minutes": 2}, recipe(game, algorithm), gpu_recipe(algorithm) if on_gpu else {}]
    values = merged(*ours, *given, {"game": game.id})
    table = algorithm.table()
    shared = {key: value for key, value in values.items() if key != table}
    for key in shared.keys() & ALGORITHMS:
        raise InputError(
            f"The settings under `{key}` are not for {table}. Its own go under `{table}`."
        )
    config = validate(Config, shared, "config key")
    return config, validate(algorithm.hparams_class(), table_in(values, table), f"{table} setting")


def recipe(game: Game, algorithm: type[Algorithm]) -> dict[str, Any]:
    """Our settings for a game. An algorithm also gets the tables of those that it extends."""
    file = RECIPES / f"{game.name}.toml"
    tuned = tomllib.loads(file.read_text("utf-8")) if file.is_file() else {}
    hparams = algorithm.hparams_class()
    own: dict[str, Any] = {}
    for name, base in ALGORITHMS.items():
        table, defaults = tuned.pop(name, {}), base.hparams_class().model_fields
        if issubclass(hparams, base.hparams_class()):
            # A default that a subclass has changed is its author's choice, and beats the recipe.
            own |= {
                key: value
                for key, value in table.items()
                if hparams.model_fields[key].default == defaults[key].default
            }
    if algorithm not in ALGORITHMS.values():
        own.pop("keep", None)  # it biases any average but `batch.mean`, so users must ask for it
    return tuned | {algorithm.table(): own}


def gpu_recipe(algorithm: type[Algorithm]) -> dict[str, Any]:
    """On a GPU, PPO's family plays far more games, and takes larger minibatches."""
    if not issubclass(algorithm.hparams_class(), PPOConfig):
        return {}
    return {**GPU_SIZES, algorithm.table(): {"minibatch": GPU_MINIBATCH}}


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


def table_in(layer: Layer, key: str) -> Layer:
    table = layer.get(key, {})
    if not isinstance(table, Mapping):
        raise InputError(f"Bad config key {key!r}: should be a table; got {table!r:.80}.")
    return table


def from_flags(flags: Layer, dotted: Layer) -> dict[str, Any]:
    """Flags, which are None if not given, and pairs such as `ppo.clip=0.1`, as one layer."""
    parts = ((*key.partition("."), value) for key, value in dotted.items())
    layers = [{head: {rest: value} if dot else value} for head, dot, rest, value in parts]
    settings = merged(*layers, {key: x for key, x in flags.items() if x is not None})
    algo = settings.get("algo")
    tables = [*ALGORITHMS, *([find_algorithm(algo).table()] if is_code(algo) else [])]
    for key in settings:  # or `--tune out=...` would reach the keywords of `train`
        choice("config key", key, [x for x in (*Config.model_fields, *tables) if x != "game"])
    return settings


def read_config(path: Path, game: Game) -> dict[str, Any]:
    """A config file for this game, as this release would have written it."""
    return anchored(upgraded_settings(read_toml(path), game), path)


def anchored(layer: dict[str, Any], path: Path) -> dict[str, Any]:
    """Settings from a file, with the card table's path taken from that file's folder."""
    options = layer.get("options")
    if isinstance(options, dict) and isinstance(options.get("cards"), str):
        return layer | {"options": options | {"cards": str(path.parent / options["cards"])}}
    return layer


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
