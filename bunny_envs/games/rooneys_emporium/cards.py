"""The card tables of all versions: their columns, their effects and their limits."""

from collections.abc import Callable, Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, TypeVar, get_args

from pydantic import Field

from bunny_envs.engine.tables import CardRow, CardTable, TableFormat
from bunny_envs.games.rooneys_emporium.state import (
    DEFENSE_FACES,
    FACES,
    HAND_CARDS,
    MAX_ATTACHED,
    MAX_BUNNIES,
    MAX_CARDS,
    MAX_KINDS,
    MAX_WEAPONS,
    OBSERVED_ATTACHMENTS,
    OBSERVED_BUNNIES,
    OBSERVED_SPECIALS,
    OBSERVED_WEAPONS,
    RUN_CARDS,
    SUPPLY_CARDS,
    Effect,
    Setup,
    Supply,
)

MAX_LEVEL = 20
MAX_NUMBER = 100
MAX_PERCENT = 400
MAX_GIFT = 12  # carrots, or cards of one supply

Level = Annotated[int, Field(ge=0, le=MAX_LEVEL)]
Number = Annotated[int, Field(ge=0, le=MAX_NUMBER)]
Percent = Annotated[int, Field(ge=0, le=MAX_PERCENT)]
Colour = Literal["blue", "green", "orange"]
Breed = Literal["angora", "dutch", "dwarf", "lop", "rex"]
COLOURS, BREEDS = get_args(Colour), get_args(Breed)


class SupplyWord(StrEnum):
    """The deck of a shop that a row belongs to."""

    DEFENSE = "defense_card"
    CABBAGE = "cabbage_card"
    WATER = "water_card"


class Columns(CardRow):
    """Those that all versions have."""

    effect: Effect | SupplyWord = Field(description="What the card does")
    amount: Number | None = Field(None, description="Carrots, Clovers, Defense cards or Dolla")
    level: Level | None = Field(
        None, description="A weapon's level, or the highest that is boosted"
    )
    reach: Level | None = Field(None, description="Places from its target that a weapon also hits")
    fade: Level | None = Field(None, description="Strength that a weapon loses with each place")
    cabbage: Number | None = Field(None, description="Cabbage owed, cards given, or its price")
    water: Number | None = Field(None, description="Water owed, cards given, or its price")
    carrot: Number | None = Field(None, description="The price of a carrot")
    defense: Number | None = Field(None, description="The price of a Defense card")
    percent: Percent | None = Field(
        None, description="A used weapon's price, as a share of its level"
    )
    markup: Number | None = Field(None, description="Dolla added to a used weapon's price")

    @property
    def word(self) -> str:
        """The effect, as a table spells it."""
        return self.effect.name.lower() if isinstance(self.effect, Effect) else self.effect


class Row(Columns):
    effect: Effect = Field(description="What the card does")


class RowV1(Columns):
    amount: Number | None = Field(
        None, description="Carrots, Clovers, Defense cards, Dolla, or a supply card's units"
    )
    colour: Colour | Literal["any"] | None = Field(None, description="A bunny's colour")
    breed: Breed | Literal["any"] | None = Field(None, description="A bunny's breed")


class SupplyCard(NamedTuple):
    supply: Supply
    units: int
    copies: int
    name: str


R = TypeVar("R", bound=Columns)

TABLE = TableFormat(Row, Path(__file__).with_name("cards.csv"))
TABLE_V1 = TableFormat(RowV1, Path(__file__).with_name("cards_v1.csv"))
TABLE_V2 = TableFormat(RowV1, Path(__file__).with_name("cards_v2.csv"))
_FOOD = {1: 5, 2: 4, 5: 2, 10: 1}
SUPPLY_V0 = [
    SupplyCard(supply, units, copies, f"{supply.name.title()} {units}")
    for supply, deck in zip(Supply, (dict.fromkeys(range(1, 12, 2), 2), _FOOD, _FOOD), strict=True)
    for units, copies in deck.items()
]
NUMBERS = tuple(column for column in Row.model_fields if column not in ("name", "count", "effect"))

# The columns that each effect must fill, and those that it may.
_NEEDS: dict[object, tuple[str, ...]] = {
    Effect.CARROTS: ("amount",),
    Effect.WEAPON: ("level",),
    Effect.CLOVER: ("amount",),
    Effect.MARKET_PRICES: ("carrot", "cabbage", "water"),
    Effect.EMPORIUM_PRICES: ("defense", "percent"),
    Effect.BOOST: ("level",),
    Effect.FREE_DEFENSE: ("amount",),
    Effect.DOLLA: ("amount",),
    **dict.fromkeys(SupplyWord, ("amount",)),
}
_TAKES: dict[object, tuple[str, ...]] = {
    Effect.FEED: ("cabbage", "water"),
    Effect.WEAPON: ("reach", "fade"),
    Effect.EMPORIUM_PRICES: ("markup",),
    Effect.FREE_FOOD: ("cabbage", "water"),
}
_MOST: dict[object, int] = {
    **dict.fromkeys((Effect.CARROTS, Effect.FREE_DEFENSE, Effect.FREE_FOOD), MAX_GIFT),
    SupplyWord.DEFENSE: MAX_LEVEL,
}


def is_drawn(row: Columns) -> bool:
    """Whether a row is in the draw pile, and not in one of the shops' decks."""
    return isinstance(row.effect, Effect)


def in_kind_order(table: CardTable[R]) -> list[R]:
    return sorted(filter(is_drawn, table.rows), key=lambda row: row.effect)


def supply_of(table: CardTable[RowV1]) -> list[SupplyCard]:
    rows = (row for row in table.rows if not is_drawn(row))
    return sorted(SupplyCard(Supply[r.effect.name], r.amount or 0, r.count, r.name) for r in rows)


def check_table(table: CardTable[R], players: int) -> None:
    """Refuse a table that does not make a game for this many players."""
    for place in range(len(table.rows)):
        _check_numbers(table, place)
    table.limit("draw pile cards", is_drawn, MAX_CARDS, MAX_KINDS)
    table.limit("bunnies", _has(Effect.BUNNY), MAX_BUNNIES)
    table.limit("feed and clover cards", _has(Effect.FEED, Effect.CLOVER), MAX_ATTACHED)

    dealt = players * (HAND_CARDS + RUN_CARDS)
    held = sum(row.count for row in in_kind_order(table) if int(row.effect) < Effect.MISFORTUNE)
    if held < dealt:
        problem = f"{players} players need {dealt} cards besides dolla and misfortune, not {held}"
        raise table.error(problem, "count")
    effects = {row.effect for row in table.rows}
    if Effect.BUNNY not in effects:
        raise table.error("nobody can win without a 'bunny' row", "effect")
    if not effects & {Effect.CARROTS, Effect.DOLLA}:
        raise table.error("the game cannot end without a 'carrots' or a 'dolla' row", "effect")


def check_table_v1(table: CardTable[RowV1]) -> None:
    """Refuse what only a table of v1 can get wrong."""
    faces = set()
    for place, row in enumerate(table.rows):
        for column in ("colour", "breed"):
            if row.effect == Effect.BUNNY and not getattr(row, column):
                raise table.error(f"'bunny' needs a {column}, or 'any'", column, place)
            if row.effect != Effect.BUNNY and getattr(row, column):
                raise table.error(f"'{row.word}' takes no {column}; leave it empty", column, place)
        if not is_drawn(row) and (row.effect, row.amount) in faces:
            problem = f"there is already a '{row.word}' of {row.amount}; raise that row's count"
            raise table.error(problem, "amount", place)
        faces.add((row.effect, row.amount))
    table.limit("weapons", _has(Effect.WEAPON), MAX_CARDS, MAX_WEAPONS)
    for word in SupplyWord:
        kinds = DEFENSE_FACES if word == SupplyWord.DEFENSE else 0
        table.limit(f"{word.name.lower()} cards", _has(word), SUPPLY_CARDS, kinds)
    table.limit("supply cards", lambda row: not is_drawn(row), MAX_CARDS, FACES)


def check_table_v2(table: CardTable[RowV1]) -> None:
    """Refuse a table that the observation of v2 has no room for."""
    for place, row in enumerate(table.rows):
        if row.effect == Effect.BUNNY and row.count > 1:
            raise table.error("each bunny needs a row of its own", "count", place)
    specials = _has(Effect.BOOST, Effect.FREE_DEFENSE, Effect.FREE_FOOD)
    table.limit("Specials", specials, MAX_CARDS, OBSERVED_SPECIALS)
    table.limit("weapons", _has(Effect.WEAPON), MAX_CARDS, OBSERVED_WEAPONS)
    table.limit("bunnies", _has(Effect.BUNNY), OBSERVED_BUNNIES)
    attachments = _has(Effect.FEED, Effect.CLOVER)
    table.limit("feed and clover cards", attachments, OBSERVED_ATTACHMENTS)


def _has(*effects: Effect | SupplyWord) -> Callable[[Columns], bool]:
    return lambda row: row.effect in effects


def _check_numbers(table: CardTable[R], place: int) -> None:
    row = table.rows[place]
    needs, takes = _NEEDS.get(row.effect, ()), _TAKES.get(row.effect, ())
    most = _MOST.get(row.effect)
    for column in NUMBERS:
        number = getattr(row, column)
        keeps_price = column == "carrot" and isinstance(row, RowV1)
        if column in needs and not number and not keeps_price:
            raise table.error(f"'{row.word}' needs a number here, 1 or more", column, place)
        if number and column not in needs + takes:
            raise table.error(f"'{row.word}' takes no {column}; leave it empty", column, place)
        if number and most and number > most:
            raise table.error(f"'{row.word}' gives at most {most}; got {number}", column, place)
    if row.effect in (Effect.FEED, Effect.FREE_FOOD) and not (row.cabbage or row.water):
        raise table.error(f"'{row.word}' needs some cabbage or water", "cabbage", place)


def fill_setup(setup: Setup, rows: Sequence[Columns], supply: Sequence[SupplyCard]) -> None:
    """Copy rows, in the order of their kinds, to where the rules read them."""
    for card, row in enumerate(rows):
        kind = setup.cards[card]
        kind.effect = int(row.effect)
        for column in ("count", *NUMBERS):
            setattr(kind, column, getattr(row, column) or 0)
        needs = _NEEDS.get(row.effect)
        kind.rating = getattr(kind, needs[0]) if needs else kind.cabbage + kind.water
    setup.weapons = sum(int(row.effect) == Effect.WEAPON for row in rows)
    setup.specials_end = sum(int(row.effect) <= Effect.FREE_FOOD for row in rows)
    setup.first_attachment = sum(int(row.effect) < Effect.FEED for row in rows)
    setup.held_kinds = sum(int(row.effect) < Effect.MISFORTUNE for row in rows)
    setup.kinds = len(rows)
    for face, each in zip(setup.faces, supply, strict=False):
        face.supply, face.units, face.copies = each.supply, each.units, each.copies


def fill_traits(setup: Setup, rows: Sequence[RowV1]) -> None:
    for card, row in enumerate(rows):
        colours = [row.colour in (colour, "any") for colour in COLOURS]
        breeds = [row.breed in (breed, "any") for breed in BREEDS]
        for trait, has_it in enumerate(colours + breeds):
            setup.traits[card, trait] = has_it
