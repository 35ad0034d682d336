"""The records, codes and options of Dumb Bunny."""

from enum import IntEnum
from typing import Annotated, Self

import pydantic

from bunny_envs.engine import Array, BaseOptions, BaseState, Grid, Hand, Int8, Pile, Record, Whole
from bunny_envs.engine.spec import Worded

MAX_PLAYERS = 17
MAX_DECKS = 3
SUITS = 4
RANKS = 13
RANK_SLOTS = 16  # arrays by rank are padded, so that a loop over one is a single vector operation
DECK = SUITS * RANKS
TABLE_CARDS = 3  # face down, and again face up
HAND_CARDS = 3
CARDS_TO_CLEAR = 4


class Rank(IntEnum):
    """In order of strength. A two counts as zero."""

    TWO = 0
    THREE = 1
    FOUR = 2
    FIVE = 3
    SIX = 4
    SEVEN = 5
    EIGHT = 6
    NINE = 7
    TEN = 8
    JACK = 9
    QUEEN = 10
    KING = 11
    ACE = 12


class Phase(Worded):
    LAYING = 0, "Lay a card face up. You play your face-up cards once your hand is empty."
    PLAYING = 1, "Play on the pile, or take it if you cannot."
    TAKING = 2, "Choose a face-up card to take with the pile."


class Event(Worded):
    LAY = 0, "{seat} lays {card} on the table"
    START = 1, "The pile starts with {card}"
    PLAY = 2, "{seat} plays {card} x{amount}"
    FLIP = 3, "{seat} flips {card}"
    CLEAR = 4, "{seat} clears the pile of {amount} card{s}"
    PICK_UP = 5, "{seat} picks up {amount} card{s}"
    TAKE = 6, "{seat} takes {card} back from the table"
    OUT = 7, "{seat} is out of cards"


class Action(Worded):
    PICK_UP = 0, "pick up"
    FLIP = 1, "flip"
    TABLE = 2  # + rank
    PLAY = TABLE + RANKS  # + rank * MAX_COPIES + copies - 1


MAX_COPIES = SUITS * MAX_DECKS


class Ranks(Hand):
    of: Annotated[Array[Int8], RANK_SLOTS]


class FaceDown(Pile):
    cards: Annotated[Array[Int8], TABLE_CARDS]


class Deck(Pile):
    cards: Annotated[Array[Int8], DECK * MAX_DECKS]


class Seat(Record):
    hand: Ranks
    face_up: Ranks
    face_down: FaceDown


class State(BaseState):
    phase: Int8
    to_beat: Int8  # the count: the lowest rank that an ordinary card needs
    top_card: Int8
    holders: Int8  # seats that still hold cards
    pile: Ranks
    cleared: Ranks
    deck: Deck
    seats: Annotated[Array[Seat], MAX_PLAYERS]
    ledger: Annotated[Grid[Int8], 1, MAX_PLAYERS, RANK_SLOTS]


class Setup(Record):
    copies: Annotated[Array[Int8], RANK_SLOTS]
    table_cards: int
    hand_cards: int
    counts_at_limit: bool  # the turn limit is no stall, and the cards that are held decide
    tens_always: bool
    voluntary_pickup: bool
    pickup_takes_table_card: bool


def fewest_decks(players: int) -> int:
    """Enough for nine cards a seat and the starter."""
    return -(-(players * (2 * TABLE_CARDS + HAND_CARDS) + 1) // DECK)


class Options(BaseOptions):
    decks: Annotated[Whole, pydantic.Field(ge=1, le=MAX_DECKS)] | None = pydantic.Field(
        None, description="1 to 3 decks; by default the fewest that seat the table"
    )
    tens_always: bool = pydantic.Field(False, description="A 10 fits any count, even an Ace")
    voluntary_pickup: bool = pydantic.Field(
        False, description="A player who could play may pick up instead"
    )
    pickup_takes_table_card: bool = pydantic.Field(
        False, description="If no face-up card fits, one of them is picked up with the pile"
    )

    @pydantic.model_validator(mode="after")
    def _enough_decks(self) -> Self:
        needed = fewest_decks(self.num_players)
        if self.decks is not None and self.decks < needed <= MAX_DECKS:
            raise ValueError(f"{self.num_players} players need decks={needed}, not {self.decks}")
        return self
