"""The card table of Evil Baby Orphanage: its columns, its vocabulary and its limits."""

from enum import StrEnum, auto
from pathlib import Path
from typing import Annotated

import pydantic

from bunny_envs.engine.tables import CardRow, CardTable, TableFormat
from bunny_envs.games.evil_baby_orphanage.state import (
    HAND_SIZE,
    MAX_BABY_CARDS,
    MAX_BONUS,
    MAX_NANNY_CARDS,
    MAX_NANNY_KINDS,
    MAX_NUMBER,
    MAX_SYMBOLS,
    STREAM_SIZE,
    Effect,
    Face,
    Options,
    Setup,
    Type,
)


class TypeWord(StrEnum):
    BABY = auto()
    TIME_MACHINE = auto()
    TOY = auto()
    ACTION = auto()
    CLOCK_HAT = auto()


class EffectWord(StrEnum):
    DISCARD_CARD = auto()
    DISCARD_TOY = auto()
    SWAP_WITH_STREAM = auto()
    BAD_TOY_BONUS = auto()
    CANNOT_BE_TAKEN = auto()
    SPOILS_TOYS = auto()
    DRAW_WHEN_ADOPTED = auto()
    GOOD = auto()
    BAD = auto()
    GOOD_AND_BAD = auto()
    SUPERVISE_LEFTMOST = auto()
    HAND_SIZE = auto()
    TAKE_BY_SYMBOL = auto()
    ADOPT_UNSEEN = auto()
    ADOPT_AGAIN = auto()
    SUPERVISE_ALL = auto()
    TAKE_SMALL = auto()
    SWAP_BABIES = auto()
    TAKE_TOY = auto()
    FLUSH_STREAM = auto()
    BURY_BABY = auto()
    KEEP_BABY = auto()
    CANCEL_ACTION = auto()
    SUPERVISE_ANY = auto()


SYMBOL_WORDS = ("bully", "biter", "grabby", "babbling", "creepy")  # in the order of `Effect`
UNSUPERVISED = (Effect.DISCARD_CARD, Effect.DISCARD_TOY, Effect.SWAP_WITH_STREAM)
NUMBERED = (Effect.BAD_TOY_BONUS, Effect.DRAW_WHEN_ADOPTED, Effect.HAND_SIZE, Effect.TAKE_SMALL)
_ANY_TOY = (
    Effect.GOOD,
    Effect.BAD,
    Effect.GOOD_AND_BAD,
    Effect.SUPERVISE_LEFTMOST,
    Effect.HAND_SIZE,
)
EFFECTS_OF_TYPE = {
    Type.BABY: (
        Effect.NONE,
        *UNSUPERVISED,
        Effect.BAD_TOY_BONUS,
        Effect.CANNOT_BE_TAKEN,
        Effect.SPOILS_TOYS,
        Effect.DRAW_WHEN_ADOPTED,
    ),
    # Only a Time Machine adopts again: one a turn may be spent, so the Activity step must end.
    Type.TIME_MACHINE: (*_ANY_TOY, Effect.ADOPT_UNSEEN, Effect.ADOPT_AGAIN),
    Type.TOY: (*_ANY_TOY, Effect.TAKE_BY_SYMBOL),
    Type.ACTION: (
        Effect.SUPERVISE_ALL,
        Effect.TAKE_SMALL,
        Effect.SWAP_BABIES,
        Effect.TAKE_TOY,
        Effect.FLUSH_STREAM,
        Effect.BURY_BABY,
    ),
    Type.CLOCK_HAT: (Effect.KEEP_BABY, Effect.CANCEL_ACTION, Effect.SUPERVISE_ANY),
}

Number = Annotated[int, pydantic.Field(ge=0, le=MAX_NUMBER)]


class Row(CardRow):
    type: TypeWord = pydantic.Field(description="Which sort of card it is")
    mischief: Number | None = pydantic.Field(None, description="A baby's Mischief")
    symbols: str = pydantic.Field(
        "", description="A baby's symbols in order, or the one that `take_by_symbol` looks for"
    )
    effect: EffectWord | None = pydantic.Field(None, description="What the card does")
    amount: Number | None = pydantic.Field(None, description="The number in that effect")

    @pydantic.field_validator("symbols")
    @classmethod
    def _known_symbols(cls, cell: str) -> str:
        words = cell.lower().translate(str.maketrans(",;+/", "    ")).split()
        if not set(words) <= set(SYMBOL_WORDS):
            raise ValueError(f"should be words from: {', '.join(SYMBOL_WORDS)}")
        if len(words) > MAX_SYMBOLS:
            raise ValueError(f"should be at most {MAX_SYMBOLS} symbols")
        return " ".join(words)


TABLE = TableFormat(Row, Path(__file__).with_name("cards.csv"))


def type_of(row: Row) -> Type:
    return Type[row.type.name]


def effect_of(row: Row) -> Effect:
    return Effect[row.effect.name] if row.effect else Effect.NONE


def kinds_of(table: CardTable[Row]) -> list[Row]:
    """The rows in the order that numbers their kinds."""
    return sorted(table.rows, key=type_of)


def check_table(table: CardTable[Row], options: Options) -> None:
    """Refuse a table that cannot be played with these options."""
    for place, row in enumerate(table.rows):
        if fault := _row_fault(row, options.target):
            raise table.error(*fault, place)

    nanny = [place for place, row in enumerate(table.rows) if type_of(row) < Type.TIME_MACHINE]
    baby = [place for place in range(len(table.rows)) if place not in nanny]
    if len(nanny) > MAX_NANNY_KINDS:
        problem = f"the Nanny Deck may have at most {MAX_NANNY_KINDS} kinds of card"
        raise table.error(problem, "type", nanny[MAX_NANNY_KINDS])
    players = options.num_players
    _check_deck(table, nanny, "Nanny Deck", players, HAND_SIZE * players, MAX_NANNY_CARDS)
    _check_deck(table, baby, "Baby Deck", players, STREAM_SIZE + players, MAX_BABY_CARDS)

    mischief = sum(row.count * (row.mischief or 0) for row in table.rows)
    if mischief < options.target:
        problem = (
            f"the babies have {mischief} Mischief in all, and it takes {options.target} to win"
        )
        raise table.error(problem, "mischief")


def _row_fault(row: Row, target: int) -> tuple[str, str] | None:
    """What is wrong among a row's cells, and in which column."""
    effect, allowed = effect_of(row), EFFECTS_OF_TYPE[type_of(row)]
    symbols = len(row.symbols.split())
    if effect not in allowed:
        words = ", ".join(each.name.lower() for each in allowed if each != Effect.NONE)
        return f"the effects of the type {row.type} are {words}; got '{row.effect or ''}'", "effect"
    if effect in NUMBERED and row.amount is None:
        return f"{row.effect} needs an amount", "amount"
    if effect not in NUMBERED and row.amount:
        return f"{row.effect or 'a card with no effect'} takes no amount", "amount"
    if effect == Effect.BAD_TOY_BONUS and (row.amount or 0) > MAX_BONUS:
        return f"bad_toy_bonus may be at most {MAX_BONUS}", "amount"
    if effect == Effect.HAND_SIZE and (row.amount or 0) <= HAND_SIZE:
        return f"hand_size should be more than the usual {HAND_SIZE}", "amount"

    if row.type == TypeWord.BABY:
        if row.mischief is None:
            return "a baby needs its Mischief", "mischief"
        if row.mischief >= target:
            return f"this baby would win as it is dealt, with a target of {target}", "mischief"
    elif row.mischief:
        return "only a baby has Mischief", "mischief"
    elif effect == Effect.TAKE_BY_SYMBOL and symbols != 1:
        return "take_by_symbol needs exactly one symbol", "symbols"
    elif effect != Effect.TAKE_BY_SYMBOL and symbols:
        return "only babies and take_by_symbol have symbols", "symbols"
    return None


def _check_deck(
    table: CardTable[Row], places: list[int], deck: str, players: int, fewest: int, most: int
) -> None:
    cards = 0
    for place in places:
        cards += table.rows[place].count
        if cards > most:
            raise table.error(f"the {deck} may have at most {most} cards", "count", place)
    if cards < fewest:
        problem = f"the {deck} has {cards} cards, and {players} players need {fewest}"
        raise table.error(problem, "count", places[-1] if places else None)


def build_setup(kinds: list[Row], options: Options) -> Setup:
    setup = Setup.new()
    setup.target = options.target
    setup.toy_kinds = sum(type_of(row) == Type.TOY for row in kinds)
    setup.first_clock_hat = sum(type_of(row) < Type.CLOCK_HAT for row in kinds)
    setup.nanny_kinds = sum(type_of(row) < Type.TIME_MACHINE for row in kinds)
    setup.first_baby = sum(type_of(row) < Type.BABY for row in kinds)
    setup.kinds = len(kinds)
    for kind, row in enumerate(kinds):
        _print_face(setup.faces[kind], row)
    return setup


def _print_face(face: Face, row: Row) -> None:
    effect = effect_of(row)
    symbols = [SYMBOL_WORDS.index(word) for word in row.symbols.split()]
    face.type = type_of(row)
    face.copies = row.count
    face.mischief = row.mischief or 0
    face.effect = effect
    face.amount = symbols[0] if effect == Effect.TAKE_BY_SYMBOL else row.amount or 0
    face.good = effect in (Effect.GOOD, Effect.GOOD_AND_BAD)
    face.bad = effect in (Effect.BAD, Effect.GOOD_AND_BAD)
    if row.type == TypeWord.BABY:
        acts = [Effect.BULLY + symbol for symbol in symbols]
        acts += [effect] if effect in UNSUPERVISED else []
        face.act_count = len(acts)
        for place, act in enumerate(acts):
            face.acts[place] = act
        for symbol in symbols:
            face.symbols[symbol] += 1
