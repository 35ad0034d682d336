"""Our settings for each task, and which edition of them a run gets.

An edition never changes once it is released, since users' files leave out what it fills in.
"""

import tomllib
from collections.abc import Iterable
from dataclasses import replace
from importlib import resources
from itertools import product
from typing import Any

from bunny_envs._support.settings import validate
from bunny_envs.engine.game import Game

from ..algorithms import ALGORITHMS, Algorithm
from ..config import FIRST_RECIPE, MLP, Config
from .layers import BUDGETS, Layer, merged, table_in

RECIPES = resources.files("bunny_training.configs")
LONG_MINUTES, LONG_STEPS = 1, 10_000_000


def edition_of(configs: Iterable[Layer]) -> dict[str, Any]:
    """The `recipe` of the first config that settles it, as a layer. Empty if none does.

    Every stored config has a `version`, and those of the first edition have no `recipe`.
    """
    settled = (config for config in configs if config.keys() & {"recipe", "version"})
    return next(({"recipe": config.get("recipe", FIRST_RECIPE)} for config in settled), {})


def recipe(
    game: Game, players: int, algorithm: type[Algorithm], chosen: Layer, earlier: Iterable[Layer]
) -> dict[str, Any]:
    """Our settings for a run that has the `chosen` ones, and continues the `earlier` runs.

    A subclass of one of our algorithms starts from that one's table, for a fair comparison.
    """
    ours = (name for kind in algorithm.__mro__ for name in ALGORITHMS if ALGORITHMS[name] is kind)
    base, edition = next(ours, ""), edition_of([chosen, *earlier])
    budget = {key: chosen[key] for key in chosen.keys() & BUDGETS}
    run = validate(Config, {"game": game.id, **edition, **budget}, "config key")

    first = _first_edition(game, players)
    layers = [first or {"minutes": 2}]
    if first and run.recipe > FIRST_RECIPE:
        second = _packaged("recipe-2.toml")
        layers.append(second["all"])
        if base == "ppo" and chosen.get("network", MLP) == MLP and _is_long(run):
            layers += [second["long"], second.get(game.name, {})]
    packaged, fields = merged(*layers, edition), algorithm.hparams_class().model_fields
    shared = {key: value for key, value in packaged.items() if key not in ALGORITHMS}
    own = {key: value for key, value in table_in(packaged, base).items() if key in fields}
    return shared | {algorithm.table(): own}


def _is_long(run: Config) -> bool:
    """Whether a wide network has time to pay. With no budget, a run takes two minutes."""
    if run.steps:
        return run.steps >= LONG_STEPS
    return run.minutes is None or run.minutes >= LONG_MINUTES


def _first_edition(game: Game, players: int) -> dict[str, Any] | None:
    """That of the nearest table that has one, of this version of the game or an earlier."""
    counts = sorted(game.benchmark_players, key=lambda count: abs(count - players))
    for count, version in product(counts, range(game.version, -1, -1)):
        name = f"{replace(game, version=version).id}_{count}p.toml".replace("-v0_", "_")
        if (RECIPES / name).is_file():
            return _packaged(name)
    return None


def _packaged(name: str) -> dict[str, Any]:
    return tomllib.loads((RECIPES / name).read_text("utf-8"))
