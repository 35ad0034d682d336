"""A game's options as OpenSpiel's parameters, which are numbers, booleans or text."""

from collections.abc import Mapping
from typing import Any

from bunny_envs.engine.game import Game
from bunny_envs.runtime.state.variant import Variant

_TYPES = {"boolean": bool, "integer": int, "number": float, "string": str}
_UNSET = {bool: -1, int: -1, float: -1.0, str: ""}  # OpenSpiel has no None


def default_parameters(game: Game) -> dict[str, Any]:
    """Each parameter's default, which also gives its type."""
    defaults: dict[str, Any] = {}
    for name, schema in game.options.model_json_schema()["properties"].items():
        default = schema.get("default")
        kind = _TYPES.get(schema.get("anyOf", [schema])[0].get("type"), type(default))
        if kind not in _UNSET:
            defaults[name] = ""
        else:
            defaults[name] = _UNSET[kind] if default is None else kind(default)
    del defaults["num_players"]
    return {"players": game.players[0], **defaults} | ({"cards": ""} if game.table else {})


def to_variant(game: Game, parameters: Mapping[str, Any]) -> Variant:
    defaults = default_parameters(game)
    given = {name: value for name, value in parameters.items() if value != defaults[name]}
    return Variant(game, {"num_players": given.pop("players", defaults["players"]), **given})


def to_parameters(variant: Variant) -> dict[str, Any]:
    """The parameters that name a variant. An option that fits no parameter is left out."""
    game = variant.game
    values = variant.options.model_dump(mode="json") | {"players": variant.players}
    if game.table and variant.table and variant.table.source != str(game.table.default):
        values["cards"] = variant.table.source
    return {
        name: type(default)(values[name]) if type(values.get(name)) in _UNSET else default
        for name, default in default_parameters(game).items()
    }
