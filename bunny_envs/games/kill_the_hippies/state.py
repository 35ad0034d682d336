"""The records and codes of Kill the Hippies.

Kinds of card are numbered Relics first, then Deeds, Events and Hippies.
"""

from enum import IntEnum
from typing import Annotated

from bunny_envs.engine import Array, BaseState, Grid, Hand, Int8, Pile, Record, kernel

MAX_PLAYERS = 6
OPENING_HAND = 3
CARDS_DRAWN = 2
HAND_LIMIT = 7
CONVERT_BONUS = 2  # a converted Hippie scores its Flower Power this many times
IDLE_ROUNDS = 2  # before a stall


@kernel
def hippies_in_play(players: int) -> int:
    """Five for two players, and two more for each further player."""
    return 2 * players + 1


MAX_IN_PLAY = hippies_in_play(MAX_PLAYERS)

# The limits of a card table.
HELD_KINDS = 72  # Relics and Deeds
EVENT_KINDS = 24
HIPPIE_KINDS = 24
MAIN_KINDS = HELD_KINDS + EVENT_KINDS
KINDS = MAIN_KINDS + HIPPIE_KINDS
MAX_MAIN_CARDS = 160
MAX_EVENT_CARDS = 40
MAX_HIPPIE_CARDS = 40

DECK = MAX_PLAYERS  # the draw pile, as a holder in the ledger


class Effect(IntEnum):
    """What a Deed or an Event does. A card table spells these in lower case."""

    NONE = 0
    # Deeds
    CONVERT = 1
    KILL = 2
    DOUBLE_RELIC = 3
    EXTRA_RELIC = 4
    DRAW = 5
    STEAL = 6
    REMOVE_RELIC = 7
    FORCE_DISCARD = 8
    MISS_TURN = 9
    SWAP_HIPPIE = 10
    RECOVER_RELIC = 11
    # Events
    TOUGHEN = 12
    ALL_DRAW = 13
    ALL_DISCARD = 14
    MOST_CARDS_DISCARD = 15
    CLEAR_CONVERT = 16
    CLEAR_KILL = 17
    LOWEST_SCORE_DRAW = 18


class Spot(IntEnum):
    """Where a card can lie. The first two are also the two strengths of a card."""

    CONVERT = 0  # the sides of the current Hippie
    KILL = 1
    TAKEN = 2  # + place in `State.taken`: the Kill side of a converted Hippie


SPOTS = Spot.TAKEN + MAX_IN_PLAY


class Phase(IntEnum):
    PLAY = 0
    DRAW = 1
    DISCARD = 2
    AIM = 3  # where the card in play is to lie
    VICTIM = 4  # which player the Deed in play is for
    RECOVER = 5  # which Relic comes back from the discards
    REMOVE_FROM = 6  # a Relic is to be removed: from which spot,
    REMOVE = 7  # of which kind,
    REMOVE_COPY = 8  # and, where both lie there, the plain or the doubled one


class Action(IntEnum):
    END_TURN = 0
    DRAW = 1
    NO_DRAW = 2
    PLAIN = 3
    DOUBLED = 4
    SPOT = 5  # + spot
    PLAYER = SPOT + SPOTS  # + places to the left
    PLAY = PLAYER + MAX_PLAYERS  # + card
    DISCARD = PLAY + HELD_KINDS  # + card
    PICK = DISCARD + HELD_KINDS  # + Relic


class Event(IntEnum):
    """What the log records; the Event cards are only one of these."""

    APPEAR = 0
    DRAW = 1
    NO_DRAW = 2
    RESHUFFLE = 3
    REVEAL = 4
    HAPPEN = 5
    PLAY = 6
    ADD_CONVERT = 7
    ADD_KILL = 8
    ATTACK = 9
    CONVERT = 10
    KILL = 11
    KILL_CONVERTED = 12
    DISCARD = 13
    TARGET = 14
    STEAL = 15
    REMOVE = 16
    RECOVER = 17
    SWAP = 18
    MISS_TURN = 19
    END_TURN = 20


class Held(Hand):
    of: Annotated[Array[Int8], HELD_KINDS]


class Discards(Hand):
    of: Annotated[Array[Int8], MAIN_KINDS]


class Deck(Pile):
    cards: Annotated[Array[Int8], MAX_MAIN_CARDS]


class Hippies(Pile):
    cards: Annotated[Array[Int8], MAX_HIPPIE_CARDS]


class Chain(Pile):
    """The Event cards drawn since play last stood still, in order."""

    cards: Annotated[Array[Int8], MAX_EVENT_CARDS]
    drawers: Annotated[Array[Int8], MAX_EVENT_CARDS]


class Laid(Record):
    """A card that lies on a Hippie."""

    card: Int8
    spot: Int8
    doubled: bool


class Taken(Record):
    card: Int8
    owner: Int8
    alive: bool  # converted, and not killed since


class Seat(Record):
    score: int
    owes: int  # cards still to discard by choice
    misses_turn: bool
    hand: Held


class State(BaseState):
    phase: Int8
    turn: Int8
    first_round: bool
    may_draw: bool
    deeds_left: Int8
    relics_left: Int8
    doubling: bool
    active: bool  # this turn a card was played, or could have been drawn
    idle_turns: Int8
    in_play: Int8  # the card whose choices are being made, or NO_CARD
    chosen_spot: Int8
    chosen_relic: Int8
    first_debtor: Int8  # owed discards go round from this seat
    resolved: Int8  # Events of the chain
    reshuffled: bool

    current: Int8  # NO_CARD once the last Hippie is taken
    extra: Int8  # what it needs beyond its Flower Power
    to_come: Int8  # the top of `hippies` is the Hippie deck; the rest stay in the box
    next_known: bool
    taken_count: Int8
    laid_count: int
    totals: Annotated[Array[int], SPOTS]
    taken: Annotated[Array[Taken], MAX_IN_PLAY]

    seats: Annotated[Array[Seat], MAX_PLAYERS]
    discards: Discards
    chain: Chain
    laid: Annotated[Array[Laid], MAX_MAIN_CARDS]
    deck: Deck
    hippies: Hippies
    ledger: Annotated[Grid[Int8], MAX_PLAYERS + 1, MAX_PLAYERS + 1, HELD_KINDS]


class Setup(Record):
    relic_kinds: int
    held_kinds: int  # Relics and Deeds
    main_kinds: int  # and Events
    kinds: int  # and Hippies
    copies: Annotated[Array[Int8], KINDS]
    effect: Annotated[Array[Int8], KINDS]
    amount: Annotated[Array[Int8], KINDS]
    power: Annotated[Array[Int8], KINDS]
    strength: Annotated[Grid[Int8], Spot.TAKEN, KINDS]  # Deeds that lie on a Hippie have one too
