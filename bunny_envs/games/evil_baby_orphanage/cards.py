"""The card table of Evil Baby Orphanage: its columns, its vocabulary and its limits."""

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
    type: Type = pydantic.Field(description="Which sort of card it is")
    mischief: Number | None = pydantic.Field(None, description="A baby's Mischief")
    symbols: str = pydantic.Field(
        "", description="A baby's symbols in order, or the one that `take_by_symbol` looks for"
    )
    effect: Effect | None = pydantic.Field(None, description="What the card does")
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


def effect_of(row: Row) -> Effect:
    return row.effect or Effect.NONE


def kinds_of(table: CardTable[Row]) -> list[Row]:
    """The rows in the order that numbers their kinds."""
    return sorted(table.rows, key=lambda row: row.type)


def check_table(table: CardTable[Row], options: Options) -> None:
    """Refuse a table that cannot be played with these options."""
    for place, row in enumerate(table.rows):
        if fault := _row_fault(row, options.target):
            raise table.error(*fault, place)

    players, first = options.num_players, Type.TIME_MACHINE
    nanny = table.limit(
        "Nanny cards", lambda row: row.type < first, MAX_NANNY_CARDS, MAX_NANNY_KINDS
    )
    baby = table.limit("Baby Deck cards", lambda row: row.type >= first, MAX_BABY_CARDS)
    decks = {"Nanny": (nanny, HAND_SIZE * players), "Baby": (baby, STREAM_SIZE + players)}
    for deck, (cards, fewest) in decks.items():
        if cards < fewest:
            problem = f"the {deck} Deck has {cards} cards, and {players} players need {fewest}"
            raise table.error(problem, "count")

    mischief = sum(row.count * (row.mischief or 0) for row in table.rows)
    if mischief < options.target:
        problem = (
            f"the babies have {mischief} Mischief in all, and it takes {options.target} to win"
        )
        raise table.error(problem, "mischief")


def _row_fault(row: Row, target: int) -> tuple[str, str] | None:
    """What is wrong among a row's cells, and in which column."""
    effect, allowed = effect_of(row), EFFECTS_OF_TYPE[row.type]
    symbols, word = len(row.symbols.split()), effect.name.lower() if effect else ""
    if effect not in allowed:
        words = ", ".join(each.name.lower() for each in allowed if each != Effect.NONE)
        sort = row.type.name.lower()
        return f"the effects of the type {sort} are {words}; got '{word}'", "effect"
    if effect in NUMBERED and row.amount is None:
        return f"{word} needs an amount", "amount"
    if effect not in NUMBERED and row.amount:
        return f"{word or 'a card with no effect'} takes no amount", "amount"
    if effect == Effect.BAD_TOY_BONUS and (row.amount or 0) > MAX_BONUS:
        return f"bad_toy_bonus may be at most {MAX_BONUS}", "amount"
    if effect == Effect.HAND_SIZE and (row.amount or 0) <= HAND_SIZE:
        return f"hand_size should be more than the usual {HAND_SIZE}", "amount"

    if row.type == Type.BABY:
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


def build_setup(kinds: list[Row], options: Options) -> Setup:
    setup = Setup.new()
    setup.target = options.target
    setup.toy_kinds = sum(row.type == Type.TOY for row in kinds)
    setup.first_clock_hat = sum(row.type < Type.CLOCK_HAT for row in kinds)
    setup.nanny_kinds = sum(row.type < Type.TIME_MACHINE for row in kinds)
    setup.first_baby = sum(row.type < Type.BABY for row in kinds)
    setup.kinds = len(kinds)
    for kind, row in enumerate(kinds):
        _print_face(setup.faces[kind], row)
    return setup


def _print_face(face: Face, row: Row) -> None:
    effect = effect_of(row)
    symbols = [SYMBOL_WORDS.index(word) for word in row.symbols.split()]
    face.type = row.type
    face.copies = row.count
    face.mischief = row.mischief or 0
    face.effect = effect
    face.amount = symbols[0] if effect == Effect.TAKE_BY_SYMBOL else row.amount or 0
    face.good = effect in (Effect.GOOD, Effect.GOOD_AND_BAD)
    face.bad = effect in (Effect.BAD, Effect.GOOD_AND_BAD)
    if row.type == Type.BABY:
        acts = [Effect.BULLY + symbol for symbol in symbols]
        acts += [effect] if effect in UNSUPERVISED else []
        face.act_count = len(acts)
        for place, act in enumerate(acts):
            face.acts[place] = act
        for symbol in symbols:
            face.symbols[symbol] += 1
