"""The games, found by name. Each is imported only when it is asked for."""

import re
from collections import ChainMap
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import Any

from bunny_envs._support.text import one_line
from bunny_envs.engine.game import Game
from bunny_envs.engine.jit import debug_mode
from bunny_envs.errors import InputError, import_attribute, unknown
from bunny_envs.runtime.state.variant import Variant

VERSIONS = {
    "badass_bunnies-v0": "bunny_envs.games.badass_bunnies:GAME",
    "dumb_bunny-v0": "bunny_envs.games.dumb_bunny:GAME",
    "evil_baby_orphanage-v0": "bunny_envs.games.evil_baby_orphanage:GAME",
    "kill_the_hippies-v0": "bunny_envs.games.kill_the_hippies:GAME",
    "rooneys_emporium-v2": "bunny_envs.games.rooneys_emporium:GAME_V2",
    "rooneys_emporium-v1": "bunny_envs.games.rooneys_emporium:GAME_V1",
    "rooneys_emporium-v0": "bunny_envs.games.rooneys_emporium:GAME",
}
"""Where each version of each game is, in the order that they are offered: a game's newest first.

A new one is a `dataclasses.replace` of the last.
"""

MINIS = {
    "mini_dumb_bunny-v0": "bunny_envs.games.dumb_bunny.mini:GAME",
    "mini_kill_the_hippies-v0": "bunny_envs.games.kill_the_hippies.mini:GAME",
}
"""The same for the minis, which are small enough for exact answers, and are in no benchmark."""

PACKAGED = ChainMap(MINIS, VERSIONS)
"""All of those, with the minis last."""

NAMES = tuple(dict.fromkeys(name.rpartition("-v")[0] for name in PACKAGED))
GAMES = tuple(dict.fromkeys(name.rpartition("-v")[0] for name in VERSIONS))
"""The plain names of the five full games. Each stands for the newest version of its game."""


def stored_id(name: str) -> str:
    """The id of the game that a stored file names. Files from before ids say `NAME` for `-v0`."""
    return f"{name}-v0" if name in NAMES else name


def load_game(name: str | Game) -> Game:
    """A game by `NAME-vN`, by `NAME` for its newest version, or by `module:attribute`."""
    if isinstance(name, Game):
        return name
    found = import_attribute(name if isinstance(name, str) and ":" in name else _place(name))
    if not isinstance(found, Game):
        raise InputError(f"{name!r} is a {type(found).__name__}, not a bunny_envs.engine.Game.")
    return found


def shortest_name(game: Game) -> str:
    """What to show a person: the plain name, unless that stands for a newer version."""
    return game.id if game.name in NAMES and load_game(game.name).id != game.id else game.name


def _place(name: object) -> str:
    versioned = re.fullmatch(r"(.+)[-_](v\d+)", str(name))
    plain = versioned[1] if versioned else str(name)
    if plain not in NAMES:
        raise unknown("game", name, NAMES)
    ids = [each for each in PACKAGED if each.startswith(f"{plain}-v")]
    newest = max(ids, key=lambda each: int(each.rpartition("-v")[2]))
    wanted = f"{plain}-{versioned[2]}" if versioned else newest
    if wanted not in PACKAGED:
        raise InputError(f"This release has no {wanted}. Choose from: {', '.join(ids)}.")
    return PACKAGED[wanted]


def make_variant(game: str | Game | Variant, /, **options: Any) -> Variant:
    """Validate a game's options. Given a variant, the options override its own."""
    if isinstance(game, Variant):
        with debug_mode() if game.debug else nullcontext():
            return Variant(game.game, game.keywords() | options) if options else game
    return Variant(load_game(game), options)


def variant_from_spec(spec: Any, source: str, game: str | Game | None = None) -> Variant:
    """Rebuild `Variant.spec()`. A file cannot name code to import: pass an outside `game`."""
    shape = {"game": str, "version": int, "options": Mapping, "cards": Mapping | None}
    if not isinstance(spec, Mapping) or any(not isinstance(spec.get(k), shape[k]) for k in shape):
        raise InputError(f"{source} does not say which game, version and options it is for.")
    if game is None and spec["game"] not in NAMES:
        raise InputError(
            f"{source} is for {spec['game']!r:.80}, which is not one of {', '.join(NAMES)}. "
            "Name an outside game as module:attribute."
        )
    stored = f"{spec['game']}-v{spec['version']}"
    with _naming(source) if game is None else nullcontext():
        found = load_game(game or stored)
    if stored != found.id:
        raise InputError(f"{source} is for {one_line(stored)}, not {found.id}.")
    options = {key: value for key, value in spec["options"].items() if key != "cards"}
    if found.table:
        text = (spec.get("cards") or {}).get("csv")
        if not isinstance(text, str):
            raise InputError(f"{source} does not hold the card table that it used.")
        options["cards"] = found.table.parse(text, f"The card table in {source}")
    with _naming(source):
        return Variant(found, options)


@contextmanager
def _naming(source: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
