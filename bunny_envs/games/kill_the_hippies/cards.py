"""The card table of Kill the Hippies: its columns, its limits, and the setup that it gives."""

from enum import IntEnum
from pathlib import Path
from typing import Annotated, NamedTuple

import pydantic

from bunny_envs.engine.tables import CardRow, CardTable, TableFormat
from bunny_envs.games.kill_the_hippies.state import (
    EVENT_KINDS,
    HELD_KINDS,
    HIPPIE_KINDS,
    MAX_EVENT_CARDS,
    MAX_HIPPIE_CARDS,
    MAX_MAIN_CARDS,
    Effect,
    Setup,
    Spot,
)

MAX_POWER = 50
MAX_AMOUNT = 20


class Type(IntEnum):
    """In the order in which kinds of card are numbered."""

    RELIC = 0
    DEED = 1
    EVENT = 2
    HIPPIE = 3


Power = Annotated[int, pydantic.Field(ge=0, le=MAX_POWER)]


class Row(CardRow):
    type: Type
    power: Power = 0
    convert: Power = 0
    kill: Power = 0
    effect: Effect = Effect.NONE
    amount: Annotated[int, pydantic.Field(ge=0, le=MAX_AMOUNT)] = 0


class Sizes(NamedTuple):
    """The fields of `Setup` in which the mini differs from the full game, beside its cards."""

    opening_hand: int
    cards_drawn: int
    hand_limit: int
    hippies: int
    scores_at_limit: bool = False


TABLE = TableFormat(Row, Path(__file__).with_name("cards.csv"))

EFFECTS = {
    Type.RELIC: [Effect.NONE],
    Type.DEED: [effect for effect in Effect if Effect.CONVERT <= effect < Effect.TOUGHEN],
    Type.EVENT: [effect for effect in Effect if effect >= Effect.TOUGHEN],
    Type.HIPPIE: [Effect.NONE],
}
WITHOUT_AMOUNT = {
    Effect.NONE,
    Effect.DOUBLE_RELIC,
    Effect.REMOVE_RELIC,
    Effect.MISS_TURN,
    Effect.SWAP_HIPPIE,
    Effect.RECOVER_RELIC,
    Effect.CLEAR_CONVERT,
    Effect.CLEAR_KILL,
}

_HELD = (Type.RELIC, Type.DEED)
_MAIN = (*_HELD, Type.EVENT)


def checked_kinds(table: CardTable[Row], players: int, sizes: Sizes) -> list[Row]:
    """The rows in order of kind, if this many players can play with them."""
    for place, row in enumerate(table.rows):
        if fault := _fault(row):
            raise table.error(*fault, place)

    def count(what: str, types: tuple[Type, ...], cards: int, kinds: int, fewest: int = 0) -> None:
        found = table.limit(what, lambda row: row.type in types, cards, kinds)
        if found < fewest:
            problem = f"{players} players need at least {fewest} {what}, and the table has {found}"
            raise table.error(problem, "count")

    count("Relics and Deeds", _HELD, MAX_MAIN_CARDS, HELD_KINDS)
    count("Events", (Type.EVENT,), MAX_EVENT_CARDS, EVENT_KINDS)
    count("Hippies", (Type.HIPPIE,), MAX_HIPPIE_CARDS, HIPPIE_KINDS, sizes.hippies)
    count("Relics, Deeds and Events", _MAIN, MAX_MAIN_CARDS, 0, sizes.opening_hand * players)
    count("Relic", (Type.RELIC,), MAX_MAIN_CARDS, 0, fewest=1)
    return sorted(table.rows, key=lambda row: row.type)


def _fault(row: Row) -> tuple[str, str] | None:
    """What is wrong between the cells of one row, and in which column."""
    kind, effect = row.type.name.lower(), row.effect.name.lower()
    if row.effect not in EFFECTS[row.type]:
        allowed = ", ".join(effect.name.lower() for effect in EFFECTS[row.type])
        return f"{effect!r} is not for type {kind!r}, which takes: {allowed}", "effect"
    for column, user in (("power", Type.HIPPIE), ("convert", Type.RELIC), ("kill", Type.RELIC)):
        if getattr(row, column) and row.type != user:
            return f"should be empty for type {kind!r}", column
    if row.type == Type.HIPPIE and not row.power:
        return "a Hippie needs a Flower Power of 1 or more", "power"
    if row.type == Type.RELIC and not row.convert and not row.kill:
        return "a Relic needs a Convert or a Kill strength of 1 or more", "convert"
    if row.effect in WITHOUT_AMOUNT:
        return (f"should be empty for the effect {effect!r}", "amount") if row.amount else None
    return None if row.amount else (f"the effect {effect!r} needs an amount of 1 or more", "amount")


def make_setup(kinds: list[Row], sizes: Sizes) -> Setup:
    setup = Setup.new()
    for name, size in sizes._asdict().items():
        setattr(setup, name, size)
    setup.relic_kinds = sum(row.type == Type.RELIC for row in kinds)
    setup.held_kinds = sum(row.type in _HELD for row in kinds)
    setup.main_kinds = sum(row.type in _MAIN for row in kinds)
    setup.kinds = len(kinds)
    for card, row in enumerate(kinds):
        setup.copies[card] = row.count
        setup.effect[card] = row.effect
        setup.amount[card] = row.amount
        setup.power[card] = row.power
        setup.strength[Spot.CONVERT, card] = (
            row.amount if row.effect == Effect.CONVERT else row.convert
        )
        setup.strength[Spot.KILL, card] = row.amount if row.effect == Effect.KILL else row.kill
    return setup
