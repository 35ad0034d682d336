"""The games, found by name. Each is imported only when it is asked for."""

import importlib
from collections.abc import Mapping
from typing import Any

from bunny_envs.engine.game import Game
from bunny_envs.engine.variant import Variant
from bunny_envs.errors import InputError, import_attribute, unknown

GAMES = (
    "badass_bunnies",
    "dumb_bunny",
    "evil_baby_orphanage",
    "kill_the_hippies",
    "rooneys_emporium",
)


def load_game(name: str | Game) -> Game:
    """A game by its name, with or without `-v0`, or by `module:attribute`."""
    if isinstance(name, Game):
        return name
    if isinstance(name, str) and ":" in name:
        found = import_attribute(name)
        if not isinstance(found, Game):
            raise InputError(f"{name!r} is a {type(found).__name__}, not a bunny_envs.engine.Game.")
        return found
    plain = str(name).removesuffix("-v0").removesuffix("_v0")
    if plain not in GAMES:
        raise unknown("game", name, GAMES)
    game: Game = importlib.import_module(f"{__name__}.{plain}").GAME
    return game


def make_variant(game: str | Game | Variant, /, **options: Any) -> Variant:
    """Validate a game's options. Given a variant, the options override its own."""
    if isinstance(game, Variant):
        return Variant(game.game, game.keywords() | options) if options else game
    return Variant(load_game(game), options)


def variant_from_spec(spec: Any, source: str, game: str | Game | None = None) -> Variant:
    """Rebuild `Variant.spec()`. A file cannot name code to import: pass an outside `game`."""
    shape = {"game": str, "version": int, "options": Mapping, "cards": Mapping | None}
    if not isinstance(spec, Mapping) or any(not isinstance(spec.get(k), shape[k]) for k in shape):
        raise InputError(f"{source} does not say which game, version and options it is for.")
    if game is None and spec["game"] not in GAMES:
        raise InputError(
            f"{source} is for {spec['game']!r}, which is not one of {', '.join(GAMES)}. "
            "Name an outside game as module:attribute."
        )
    found = load_game(game or spec["game"])
    stored = f"{spec['game']}-v{spec['version']}"
    if stored != found.id:
        raise InputError(f"{source} is for {stored}, not {found.id}.")
    options = {key: value for key, value in spec["options"].items() if key != "cards"}
    if found.table:
        text = (spec.get("cards") or {}).get("csv")
        if not isinstance(text, str):
            raise InputError(f"{source} does not hold the card table that it used.")
        options["cards"] = found.table.parse(text, f"The card table in {source}")
    return Variant(found, options)
