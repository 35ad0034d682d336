"""The cards, records, codes and options of Badass Bunnies."""

from enum import IntEnum
from typing import Annotated, NamedTuple

import pydantic

from bunny_envs.engine import Array, BaseOptions, BaseState, Grid, Hand, Int8, Record, Whole
from bunny_envs.engine.spec import Worded

MAX_PLAYERS = 4
MAX_TARGET = 100
FOXES_TO_BUST = 2
SLEEPERS_TO_GIVE = 2
SLEEPERS_TO_GIVE_OWN = 3  # when the supply is out of Nasty Foxes


class Kind(IntEnum):
    """The cards for sale come first, cheapest first. A Sleeping Fox never enters a deck."""

    CARROT = 0
    HUNGRY = 1
    STEALING = 2
    IN_LOVE = 3
    SCOUT = 4
    GUN = 5
    BABY = 6
    NASTY_FOX = 7
    SLEEPING_FOX = 8


FOR_SALE = int(Kind.BABY)
KINDS = int(Kind.SLEEPING_FOX)  # that a deck can hold


class Printed(NamedTuple):
    in_box: int
    at_start: int = 0  # in each deck
    bunnies: int = 0
    carrots: int = 0
    cost: int = 0


PRINTED = {
    Kind.CARROT: Printed(28, at_start=2, carrots=1, cost=2),
    Kind.HUNGRY: Printed(28, at_start=2, bunnies=1, carrots=1, cost=3),
    Kind.STEALING: Printed(4, bunnies=1, cost=4),
    Kind.IN_LOVE: Printed(4, bunnies=2, cost=5),
    Kind.SCOUT: Printed(4, bunnies=1, cost=6),
    Kind.GUN: Printed(4, bunnies=1, cost=7),
    Kind.BABY: Printed(12, bunnies=1),
    Kind.NASTY_FOX: Printed(12, at_start=2),
    Kind.SLEEPING_FOX: Printed(12),
}
IN_BOX, AT_START, BUNNIES, CARROTS, COST = zip(*PRINTED.values(), strict=True)


class Phase(IntEnum):
    REVEALING = 0
    STEALING = 1
    BUYING = 2
    GIVING = 3  # choosing who gets a Nasty Fox
    DONE = 4  # the turn has no decision left


class Event(Worded):
    REVEAL = 0, "{seat} reveals {card}"
    PEEK = 1, "{seat} scouts {card}"
    COVER = 2, "{seat} covers the fox with a Gun"
    STOP = 3, "{seat} stops with {amount} carrot{s}"
    RUN_OUT = 4, "{seat} runs out of cards with {amount} carrot{s}"
    BUST = 5, "{seat} busts, taking a {card} and no payout"
    BABIES = 6, "{seat} takes Baby Bunny x{amount}"
    STEAL = 7, "{seat} steals {card} from {target}"
    BUY = 8, "{seat} buys {card}"
    GIVE = 9, "{seat} gives {target} a Nasty Fox from the supply"
    GIVE_OWN = 10, "{seat} gives {target} a Nasty Fox from the row"
    SCORE = 11, "{seat} ends the turn with a count of {amount}"
    LAST_ROUND = 12, "{seat} has reached the target: this is the last round"


class Action(Worded):
    REVEAL = 0, "reveal"
    STOP = 1, "stop"
    STOP_STEALING = 2, "stop stealing"
    STOP_BUYING = 3, "stop buying"
    BUY = 4  # + kind
    STEAL = BUY + FOR_SALE  # + steps to the victim - 1
    GIVE = STEAL + MAX_PLAYERS - 1  # + steps to the receiver - 1


class Cards(Hand):
    of: Annotated[Array[Int8], KINDS]


class Seat(Record):
    # In no order: a deck is shuffled before each turn, and a thief takes a random card.
    deck: Cards
    sleeping_foxes: Int8
    score: Int8  # the bunnies of its latest turn


class Turn(Record):
    row: Cards  # revealed so far, covered foxes included
    bunnies: Int8
    carrots: Int8  # left to spend
    live_foxes: Int8
    free_guns: Int8
    steals: Int8  # left to use


Ledger = Annotated[Grid[Int8], MAX_PLAYERS + 1, MAX_PLAYERS, KINDS]


class State(BaseState):
    phase: Int8
    top_card: Int8  # of the mover's deck, which still counts it; NO_CARD unless revealing
    best: Int8  # the highest score that has reached the target; 0 until the last round
    spare_sleepers: Int8  # Sleeping Foxes in the supply
    turn: Turn
    supply: Cards
    seats: Annotated[Array[Seat], MAX_PLAYERS]
    fewest: Ledger
    most: Ledger


class Setup(Record):
    copies: Annotated[Array[Int8], len(Kind)]  # in use at this table
    target: int
    bust_scores_zero: bool


def copies_in_use(players: int) -> list[int]:
    """The supply gets one Stealing Bunny and one Nasty Fox a seat; the rest stay in the box."""
    return [
        players * (card.at_start + 1) if kind in (Kind.STEALING, Kind.NASTY_FOX) else card.in_box
        for kind, card in PRINTED.items()
    ]


class Options(BaseOptions):
    target: Annotated[Whole, pydantic.Field(ge=1, le=MAX_TARGET)] = pydantic.Field(
        10, description=f"Bunnies in one turn that end the game, 1 to {MAX_TARGET}"
    )
    bust_scores_zero: bool = pydantic.Field(False, description="Busting sets the turn's count to 0")
