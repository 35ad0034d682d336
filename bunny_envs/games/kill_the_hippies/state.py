"""The records and codes of Kill the Hippies.

Kinds of card are numbered Relics first, then Deeds, Events and Hippies.
"""

from enum import IntEnum
from typing import Annotated

from bunny_envs.engine import Array, BaseState, Grid, Hand, Int8, Pile, Record
from bunny_envs.engine.spec import Worded

MAX_PLAYERS = 6
OPENING_HAND = 3
CARDS_DRAWN = 2
HAND_LIMIT = 7
CONVERT_BONUS = 2  # a converted Hippie scores its Flower Power this many times
IDLE_ROUNDS = 2  # before a stall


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


class Effect(Worded):
    """What a Deed or an Event does, and its text. A card table spells the names in lower case."""

    NONE = 0
    # Deeds
    CONVERT = 1, "Adds {n} Convert to the current Hippie."
    KILL = 2, "Adds {n} Kill to the current Hippie, or a rival's converted one."
    DOUBLE_RELIC = 3, "Doubles the next Relic that you play this turn."
    EXTRA_RELIC = 4, "Allows {n} more Relic{s} this turn."
    DRAW = 5, "Draw {n} card{s}, even past the hand limit."
    STEAL = 6, "Take {n} random card{s} from another player."
    REMOVE_RELIC = 7, "Choose a Relic on any Hippie, and discard it."
    FORCE_DISCARD = 8, "A rival must choose and discard {n} card{s}."
    MISS_TURN = 9, "A rival sits out one turn."
    SWAP_HIPPIE = 10, "Discard all on the current Hippie. Swap it with the next, if any."
    RECOVER_RELIC = 11, "Pick up any discarded Relic."
    # Events
    TOUGHEN = 12, "The current Hippie needs {n} more than its Power."
    ALL_DRAW = 13, "Everyone draws {n} card{s}."
    ALL_DISCARD = 14, "Each hand loses {n} random card{s}."
    MOST_CARDS_DISCARD = 15, "The largest hands must choose and discard {n}."
    CLEAR_CONVERT = 16, "Discard all Convert from the current Hippie."
    CLEAR_KILL = 17, "Discard all Kill from all Hippies, converted ones too."
    LOWEST_SCORE_DRAW = 18, "Whoever is in last place draws {n} card{s}."


class Spot(IntEnum):
    """Where a card can lie. The first two are also the two strengths of a card."""

    CONVERT = 0  # the sides of the current Hippie
    KILL = 1
    TAKEN = 2  # + place in `State.taken`: the Kill side of a converted Hippie


SPOTS = Spot.TAKEN + MAX_IN_PLAY


class Phase(Worded):
    PLAY = 0, "Play {plays}, or end your turn."
    DRAW = 1, "Draw {offer}, or not? Any Event that you draw happens at once."
    DISCARD = 2, "Discard a card ({owes} to go)."
    AIM = 3, "Choose where {card} goes: a side of the current Hippie, or a converted Hippie."
    VICTIM = 4, "Choose the player whom {card} is for."
    RECOVER = 5, "Take a Relic from the discards into your hand."
    REMOVE_FROM = 6, "Choose the side, or the converted Hippie, that loses a Relic."
    REMOVE = 7, "Pick the Relic to discard from there."
    REMOVE_COPY = 8, "Discard the plain copy or the doubled one?"


class Action(Worded):
    END_TURN = 0, "end turn"
    DRAW = 1, "draw"
    NO_DRAW = 2, "do not draw"
    PLAIN = 3, "plain copy"
    DOUBLED = 4, "doubled copy"
    SPOT = 5  # + spot
    PLAYER = SPOT + SPOTS  # + places to the left
    PLAY = PLAYER + MAX_PLAYERS  # + card
    DISCARD = PLAY + HELD_KINDS  # + card
    PICK = DISCARD + HELD_KINDS  # + Relic


class Event(Worded):
    """What the log records; the Event cards are only one of these."""

    APPEAR = 0, "The next Hippie is {card}"
    DRAW = 1, "{seat} draws {card}"
    NO_DRAW = 2, "{seat} does not draw"
    RESHUFFLE = 3, "The discards become a draw pile of {amount} card{s}"
    REVEAL = 4, "{seat} draws the Event {card}"
    HAPPEN = 5, "{card} takes effect"
    PLAY = 6, "{seat} plays {card}"
    ADD_CONVERT = 7, "{seat} adds {amount} Convert to {card}"
    ADD_KILL = 8, "{seat} adds {amount} Kill to {card}"
    ATTACK = 9, "{seat} adds {amount} Kill to {target}'s {card}"
    CONVERT = 10, "{seat} converts {card} for {amount} point{s}"
    KILL = 11, "{seat} kills {card} for {amount} point{s}"
    KILL_CONVERTED = 12, "{seat} kills {target}'s {card}"
    DISCARD = 13, "{seat} discards {card}"
    TARGET = 14, "{seat} aims {card} at {target}"
    STEAL = 15, "{seat} takes {card} from {target}"
    REMOVE = 16, "{seat} removes {card} from {other}"
    RECOVER = 17, "{seat} takes {card} from the discards"
    SWAP = 18, "{card} steps in, and {other} goes on top of the Hippie deck"
    MISS_TURN = 19, "{seat} misses a turn"
    END_TURN = 20, "{seat} ends the turn"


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
    opening_hand: int
    cards_drawn: int
    hand_limit: int
    hippies: int  # in play
    scores_at_limit: bool  # there is no stall, and the scores so far decide
    copies: Annotated[Array[Int8], KINDS]
    effect: Annotated[Array[Int8], KINDS]
    amount: Annotated[Array[Int8], KINDS]
    power: Annotated[Array[Int8], KINDS]
    strength: Annotated[Grid[Int8], Spot.TAKEN, KINDS]  # Deeds that lie on a Hippie have one too
