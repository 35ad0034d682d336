"""Checking that a weights file is for the table at which it is opened."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bunny_envs._support.text import one_line
from bunny_envs.envs.encoders import encoder_for
from bunny_envs.errors import InputError, OtherTableError
from bunny_envs.games import variant_from_spec
from bunny_envs.runtime.state.variant import Variant

MAX_BYTES = 1_000_000_000  # of any weights file


def check_header(about: Mapping[str, Any], file: Path, variant: Variant, other_cards: bool) -> str:
    """The encoder that a weights file names, if its weights are for this table."""
    encoder = about.get("encoder", "flat")
    described = all(isinstance(about.get(key, {}), dict) for key in ("options", "training"))
    if not (described and isinstance(encoder, str)):
        raise InputError(f"{file} is damaged: it does not say how its weights were made.")
    if about.get("layout") != variant.layout_key:
        same_game = (about.get("game"), about.get("version")) == (
            variant.game.name,
            variant.game.version,
        )
        if not (other_cards and same_game and about.get("cards")):
            raise OtherTableError(
                f"{file} holds weights for {one_line(_other_table(about, variant))}."
            )
        _check_same_shape(variant_from_spec(about, str(file), variant.game), variant, file)
    try:
        return encoder_for(variant, encoder).name
    except InputError as error:
        raise InputError(f"{file} is damaged: {one_line(str(error))}") from None


def _check_same_shape(trained: Variant, variant: Variant, file: Path) -> None:
    def shape(table: Variant) -> dict[str, object]:
        fields = {f"field {field.name}": field.shape for field in table.view.fields}
        counts = {"players": table.players, "actions": table.num_actions}
        return {**counts, "kinds of card": len(table.game_spec.cards), **fields}

    theirs, ours = shape(trained), shape(variant)
    for part in theirs | ours:
        if theirs.get(part) != ours.get(part):
            raise OtherTableError(
                f"{file} holds weights for a table of another shape "
                f"({part}: {theirs.get(part)} there, and {ours.get(part)} here)."
            )


def _other_table(about: Mapping[str, Any], variant: Variant) -> str:
    game, options = f"{about.get('game')}-v{about.get('version')}", about.get("options") or {}
    if game != variant.game.id and about.get("game") == variant.game.name:
        return f"{game}, not {variant.game.id}. To use them, name the game {game}"
    if (game, options.get("num_players")) != (variant.game.id, variant.players):
        return f"{game} with {options.get('num_players')} players, not {variant}"
    ours = variant.spec()
    if about.get("cards") != ours["cards"]:
        return f"{game} with another card table: play with its `cards`, or name it transfer:PATH"
    changed = [f"{k}={v}" for k, v in options.items() if ours["options"].get(k) != v]
    return f"{game} with other actions or observations ({', '.join(changed) or 'edited rules'})"
