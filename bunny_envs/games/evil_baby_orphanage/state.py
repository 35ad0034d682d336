"""The records, codes and options of Evil Baby Orphanage."""

from enum import IntEnum
from typing import Annotated

import pydantic

from bunny_envs.engine import Array, BaseOptions, BaseState, Hand, Int8, Pile, Record, Whole
from bunny_envs.engine.spec import Worded
from bunny_envs.engine.windows import Window

MAX_PLAYERS = 6
HAND_SIZE = 4
STREAM_SIZE = 3
SYMBOLS = 5
STREAM = MAX_PLAYERS  # the Time Stream is the line after the last seat's
NOWHERE = -1  # as a place in a line

# Limits of a card table.
MAX_NANNY_KINDS = 32
MAX_NANNY_CARDS = 120
MAX_BABY_CARDS = 80  # Time Machines included
MAX_KINDS = MAX_NANNY_KINDS + MAX_BABY_CARDS
MAX_SYMBOLS = 4  # on one baby
MAX_NUMBER = 9  # printed on a card
MAX_BONUS = 3  # for each Bad Toy, so that any Orphanage's Mischief fits 16 bits


class Type(IntEnum):
    """Kinds of card are numbered in this order, so each deck's kinds are a range."""

    TOY = 0
    ACTION = 1
    CLOCK_HAT = 2
    TIME_MACHINE = 3
    BABY = 4


_GOOD = "Good Toy: spend it to supervise a baby in your Supervise step."
_BAD = "Bad Toy: spend it in your Activity step to make any baby act."


class Effect(Worded):
    """What a card does, and its text. Those up to `ADOPT` take decisions to resolve."""

    NONE = 0
    # Symbols
    BULLY = 1, "Bully: a player of your choice gives a baby to a neighbour."
    BITER = 2, "Biter: give another of your babies to a neighbour."
    GRABBY = 3, "Grabby: take a neighbour's toy."
    BABBLING = 4, "Babbling: both neighbours draw a card."
    CREEPY = 5, "Creepy: it moves to a neighbour."
    # Written unsupervised effects
    DISCARD_CARD = 6, "Unsupervised: discard a Nanny card."
    DISCARD_TOY = 7, "Unsupervised: discard one of your toys."
    SWAP_WITH_STREAM = 8, "Unsupervised: it trades places with a Time Stream baby."
    # Toys spent in the Activity step
    BAD = 9, _BAD
    TAKE_BY_SYMBOL = 10, "Spend it in your Activity step to take another player's {symbol} baby."
    # Actions
    SUPERVISE_ALL = 11, "No baby acts in this turn's Supervise step."
    TAKE_SMALL = 12, "Take another player's baby of Mischief {amount} or less."
    SWAP_BABIES = 13, "Trade babies with another player, one for one."
    TAKE_TOY = 14, "Take another player's toy or Time Machine."
    FLUSH_STREAM = 15, "Deal a new Time Stream. The old one goes under the deck."
    BURY_BABY = 16, "Send a rival's baby to the bottom of the Baby Deck."
    # On no card: an adoption under way
    ADOPT = 17
    # Babies' continuous and situational effects
    BAD_TOY_BONUS = 18, "Each of your Bad Toys in play adds {amount} Mischief."
    CANNOT_BE_TAKEN = 19, "No Nanny card can take, swap or bury it."
    SPOILS_TOYS = 20, "Each Good Toy of yours counts as Bad too."
    DRAW_WHEN_ADOPTED = 21, "Draw {amount} when you adopt it."
    # Other toys and Time Machines
    GOOD = 22, _GOOD
    GOOD_AND_BAD = 23, f"{_GOOD} {_BAD}"
    SUPERVISE_LEFTMOST = 24, "Your leftmost baby is supervised."
    HAND_SIZE = 25, "You draw until you hold {amount} cards."
    ADOPT_UNSEEN = 26, "Lets you adopt blind, straight off the Baby Deck."
    ADOPT_AGAIN = 27, "Spend it in your Activity step to adopt one more card."
    # Clock-Hats
    KEEP_BABY = 28, "A baby that is about to leave your Orphanage stays."
    CANCEL_ACTION = 29, "Answer a rival's Action: it has no effect."
    SUPERVISE_ANY = 30, "Stop a baby, yours or not, just before it acts."


class Step(IntEnum):
    """The steps of a turn that take decisions. The Win step comes before them."""

    ACTIVITY = 0
    SUPERVISE = 1
    ADOPT = 2
    DRAW = 3


class Phase(Worded):
    """The question that is open, and its prompt where that is always the same."""

    ACTIVITY = 0, "Play cards or spend toys. When you go on, your babies act from left to right."
    GOOD_TOY = 1, "Spend a Good Toy to supervise {acting}, or let it act."
    DISCARDS = 2, "Discard any cards that you do not want. Then draw until you hold {hand_size}."
    SEAT = 3  # whose Orphanage
    BABY = 4  # which kind of card in a line or the stream
    COPY = 5  # which one, where a line has several of that kind
    TOY = 6
    NEIGHBOUR = 7, "{chosen} leaves your Orphanage. Which neighbour gets it?"
    END = 8, "Put {arriving} on one end of your line. {order}"
    FORCED_DISCARD = 9, "{source} makes you discard a card."
    KEEP_MACHINE = 10, "You may own only one Time Machine. Choose the one that you keep."
    GIVE_MACHINE = 11, "Who gets your other Time Machine?"
    CANCEL_WINDOW = 12, "Cancel {source}, or let it happen."
    KEEP_WINDOW = 13, "A baby is about to leave your Orphanage. Keep it, or let it go."
    SUPERVISE_WINDOW = 14, "Supervise {acting}, or let it act."
    NONE = 15  # only while the rules run on to the next question


class Action(Worded):
    PASS = 0, "pass"
    LEFT_END = 1, "left end"
    RIGHT_END = 2, "right end"
    TOP_CARD = 3
    SEAT = 4  # + steps to the left
    PLAY = SEAT + MAX_PLAYERS  # + kind, from the hand
    DISCARD = PLAY + MAX_NANNY_KINDS  # + kind, from the hand
    SPEND = DISCARD + MAX_NANNY_KINDS  # + kind, from the Orphanage
    CHOOSE = SPEND + MAX_KINDS  # + kind
    COPY = CHOOSE + MAX_KINDS  # + how many of its kind stand to its left


class Event(Worded):
    TURN = 0, "{seat} starts a turn"
    PLAY = 1, "{seat} plays {card}"
    SPEND = 2, "{seat} spends {card}"
    DISCARD = 3, "{seat} discards {card}"
    DRAW = 4, "{seat} draws {amount} card{s}"
    RESHUFFLE = 5, "The Spent Pile becomes a new deck of {amount} card{s}"
    SUPERVISED = 6, "{seat}'s {card} is supervised"
    ACT = 7, "{seat}'s {card} acts up"
    BULLY = 8, "{seat} bullies {target}"
    AIM = 9, "{seat} picks {target}'s {card}"
    OFFER = 10, "{seat} offers {card} in a swap"
    GIVE = 11, "{seat} gives {card} to {target}"
    TAKE = 12, "{seat} takes {card} from {target}"
    SWAP = 13, "{seat} swaps {card} for {target}'s {other}"
    SWAP_WITH_STREAM = 14, "{seat} swaps {card} for {other} from the Time Stream"
    BURY = 15, "{card} goes under the Baby Deck"
    ADOPT = 16, "{seat} adopts {card}"
    LEFT_END = 17, "{seat} puts {card} on the left end"
    RIGHT_END = 18, "{seat} puts {card} on the right end"
    REVEAL = 19, "{card} joins the Time Stream"
    WIN = 20, "{seat} wins with {amount} Mischief"


class Mark(IntEnum):
    """A card in a line is its kind plus these bits, which go wherever it goes until turn's end."""

    RESOLVED = 128  # the Supervise walk has done with it
    PROVOKED = 256  # it has taken a Bad Toy
    ACTING = 512


KIND_BITS = Mark.RESOLVED - 1


class Line(Pile):
    """Marked cards from left to right; for the Baby Deck, from the bottom up."""

    cards: Annotated[Array[int], MAX_BABY_CARDS]


class NannyCards(Hand):
    of: Annotated[Array[Int8], MAX_NANNY_KINDS]


class NannyDeck(Pile):
    cards: Annotated[Array[Int8], MAX_NANNY_CARDS]


class Totals(Record):
    """What an Orphanage adds up to. `recount` keeps it current."""

    mischief: int
    symbols: Annotated[Array[int], SYMBOLS]
    good_toys: Int8
    bad_toys: Int8
    hand_size: Int8
    spoils_toys: bool
    supervises_leftmost: bool
    housed: Annotated[Array[Int8], MAX_BABY_CARDS]  # its babies and machine, by Baby Deck kind


class Seat(Record):
    totals: Totals
    arriving: int  # a marked baby that waits for its end of the line, or NO_CARD
    machine: Int8  # or NO_CARD
    hand: NannyCards
    toys: NannyCards
    drawn: NannyCards  # since the last reshuffle: this seat's private memory


class Task(Record):
    """The effect being resolved, and the choices made for it so far. All of it is public."""

    effect: Int8
    card: Int8  # the card that it comes from, or NO_CARD
    actor: Int8
    target: Int8  # the seat, or STREAM, whose card is chosen
    kind: Int8  # of the chosen card
    place: Int8  # of the chosen card in the target's line
    offered: Int8  # in a swap, the place of the actor's own baby
    receiver: Int8


class State(BaseState):
    turn: Int8
    step: Int8
    phase: Int8
    winner: Int8
    all_supervised: bool
    machine_spent: bool
    acting: Int8  # the kind of the baby that acts or is about to, or NO_CARD
    owner: Int8  # whose it was when it began
    acts_done: Int8
    arrivals: Int8  # seats with a baby arriving
    spare_machine: Int8  # a second Time Machine, or NO_CARD
    spare_holder: Int8
    buried: Int8  # cards at the bottom of the Baby Deck that all saw go there
    task: Task
    window: Window
    spent: NannyCards
    recycled: NannyCards  # the Spent Pile as it was last shuffled into a new deck
    seats: Annotated[Array[Seat], MAX_PLAYERS]
    nanny_deck: NannyDeck
    baby_deck: Line
    lines: Annotated[Array[Line], STREAM + 1]


class Face(Record):
    """What is printed on one kind of card."""

    type: Int8
    copies: Int8
    mischief: Int8
    effect: Int8
    amount: Int8  # for TAKE_BY_SYMBOL, the symbol's place in `symbols`
    good: bool
    bad: bool
    symbols: Annotated[Array[Int8], SYMBOLS]  # how many of each, from Bully on
    act_count: Int8
    acts: Annotated[Array[Int8], MAX_SYMBOLS + 1]  # the unsupervised effects, in order


class Setup(Record):
    target: int
    toy_kinds: int
    first_clock_hat: int
    nanny_kinds: int  # also the first kind of the Baby Deck
    first_baby: int
    kinds: int
    faces: Annotated[Array[Face], MAX_KINDS]


class Options(BaseOptions):
    target: Annotated[Whole, pydantic.Field(ge=5, le=100)] = pydantic.Field(
        10, description="Mischief that wins, from 5 to 100; 12 or 15 make a longer game"
    )
