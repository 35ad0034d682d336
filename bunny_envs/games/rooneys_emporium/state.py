"""The records, codes and options of Rooney's Weapons Emporium. Both versions use these records."""

from enum import IntEnum
from typing import Annotated

import pydantic

from bunny_envs.engine import (
    Array,
    BaseOptions,
    BaseState,
    Grid,
    Hand,
    Int8,
    Int32,
    Pile,
    Record,
    Whole,
)
from bunny_envs.engine.spec import Worded
from bunny_envs.engine.windows import Window

MAX_PLAYERS = 6
HAND_CARDS = 5
RUN_CARDS = 2
DIE_SIDES = 12
BUNNIES_ON_OFFER = 4  # a larger group is offered four at a time
TRAITS = 8  # of bunnies: three colours, then five breeds
TRIPLET = 3
FULL_PRICE = 100  # a used weapon, as a percentage of its level

# Limits on a card table.
MAX_KINDS = 64
MAX_CARDS = 200
MAX_BUNNIES = 40
MAX_ATTACHED = 40  # Feed and Clover cards
MAX_WEAPONS = 32  # kinds, in v1
OBSERVED_WEAPONS = 16  # kinds, in v2, whose observation has a place for each
OBSERVED_SPECIALS = 8
OBSERVED_BUNNIES = 24
OBSERVED_ATTACHMENTS = 16  # Feed and Clover cards
FACES = 14  # kinds of supply card
DEFENSE_FACES = 6
SUPPLY_CARDS = 24  # in each deck


class Supply(IntEnum):
    """The shops' three face-down decks."""

    DEFENSE = 0
    CABBAGE = 1
    WATER = 2


SUPPLIES = len(Supply)


class Effect(IntEnum):
    """Kinds of card are numbered in this order, so each group below is a range of kinds."""

    WEAPON = 0
    # Specials
    BOOST = 1
    FREE_DEFENSE = 2
    FREE_FOOD = 3
    # Other Run cards
    BUNNY = 4
    CARROTS = 5
    FEED = 6
    CLOVER = 7
    MARKET_PRICES = 8
    CLOSE_MARKET = 9
    EMPORIUM_PRICES = 10
    CLOSE_EMPORIUM = 11
    # Cards that act when drawn, and so are never held
    MISFORTUNE = 12
    DOLLA = 13


class Phase(Worded):
    SET_UP = 0, "Lay your {slot} Run face down. You play it on your {when} turn."
    RUN = 1, "{openings} You may shop first."  # the start of a turn
    PICK_SEAT = 2, "Whose bunny does {card} {verb}?"
    PICK_BUNNY = 3, "Which of {target} bunnies does {card} {verb}?"
    DEFEND = 4, "Protect all of one player's bunnies with Defense cards, or not."
    PAY = 5, "Pay Defense cards to protect {ward} bunnies: {owed} to go. No change is given."
    LAY = 6, "Lay a card in your Run, to play {later}. You may shop first."
    SHOP = 7, "Make any last purchases before your turn ends."  # or play a triplet's second card
    FEED = 8, "Feed your {nth} bunny {cabbage} cabbage and {water} water, or it dies."
    CUT = 9, "Discard down to five cards."
    # from v1 on
    PAY_MORE = 10, "Pay more to protect {ward} bunnies, or leave the last {owed} to others."


class Action(Worded):
    PLAY_RUN = 0, "play top run"
    DISCARD_RUN = 1, "discard top run"
    SAVE_RUN = 2, "save top run"
    PASS = 3, "pass"
    END_SHOPPING = 4, "end shopping"
    FEED = 5, "feed bunny"
    STARVE = 6, "let bunny starve"
    MORE_BUNNIES = 7, "more bunnies"
    BUNNY = 8  # + place among those on offer
    TARGET = BUNNY + BUNNIES_ON_OFFER  # + steps to the seat
    PROTECT = TARGET + MAX_PLAYERS  # + steps to the seat
    PAY = PROTECT + MAX_PLAYERS  # + face
    LAY = PAY + DEFENSE_FACES  # + kind
    CUT = LAY + MAX_KINDS  # + kind
    PLAY_SPECIAL = CUT + MAX_KINDS  # + kind
    DISCARD_SPECIAL = PLAY_SPECIAL + MAX_KINDS  # + kind
    # From here on, shopping: it does not move the turn on.
    BUY_CARROT = DISCARD_SPECIAL + MAX_KINDS
    BUY_SUPPLY = BUY_CARROT + 1  # + supply
    BUY_WEAPON = BUY_SUPPLY + SUPPLIES  # + kind
    USE_SAVED = BUY_WEAPON + MAX_KINDS  # + kind


class Event(Worded):
    DRAW = 0, "{seat} draws {card}"
    DOLLA = 1, "{seat} banks {card}, just drawn"
    MISFORTUNE = 2, "{seat} draws the Misfortune {card}"
    RESHUFFLE = 3, "The discards and used weapons make a new draw pile of {amount}"
    LAY = 4, "{seat} lays {card} in the Run"
    PLAY = 5, "{seat} plays {card}"
    DISCARD = 6, "{seat} discards {card} from the Run"
    SAVE = 7, "{seat} saves {card}"
    PLAY_SPECIAL = 8, "{seat} plays {card} from the hand"
    USE_SAVED = 9, "{seat} uses the saved {card}"
    ATTACH = 10, "{seat} puts {card} on {target}'s bunny {amount}"
    LAUNCH = 11, "{seat} launches {card} at {target}'s bunny {amount}"
    PROTECT = 12, "{seat} protects {target}"
    PAY = 13, "{seat} pays {card}"
    SURVIVE = 14, "{seat} rolls {amount}, and {card} survives"
    FALL = 15, "{seat} rolls {amount}, and {card} dies"
    LOOT = 16, "{seat} loots a carrot from {target}"
    DIE = 17, "{seat} lets {card} kill {target}'s bunny {amount}"
    LOSE_BOOST = 18, "{seat} loses {card} with the last bunny"
    BUY = 19, "{seat} buys {card} for {amount} Dolla"
    GIFT = 20, "{seat} gets {card} for free"
    BUY_CARROT = 21, "{seat} buys a carrot for {amount} Dolla"
    TAKE_CARROTS = 22, "{seat} takes {amount} carrot{s}"
    FEED = 23, "{seat}'s bunny {amount} is fed"
    STARVE = 24, "{seat}'s bunny {amount} starves"
    CUT = 25, "{seat} cuts {card} from the hand"
    HAND_OVER = 26, "{seat} hands {amount} carrot{s} to {target}, having no bunny"
    MAGIC = 27, "{seat} holds the magic carrot"
    # from v1 on
    DISCARD_SPECIAL = 28, "{seat} discards {card} from the hand"
    JOIN = 29, "{seat} puts {card} in the ring, after {target}'s bunny {amount}"
    # from v2 on
    LOOT_MARKET = 30, "{seat} loots a carrot from the market for {target}'s bunny"


class Kind(Record):
    """One row of the card table. `cards.Row` says what each number means."""

    effect: int
    count: int
    amount: int
    level: int
    reach: int
    fade: int
    cabbage: int
    water: int
    carrot: int
    defense: int
    percent: int
    markup: int
    rating: int  # the number that best tells it from others with its effect


class Face(Record):
    """A kind of supply card. Face f is card number `setup.kinds + f`, and Defense comes first."""

    supply: int
    units: int
    copies: int


class Prices(Record):
    market_open: bool
    emporium_open: bool
    supplies: Annotated[Array[int], SUPPLIES]
    carrot: int
    percent: int  # a used weapon costs this share of its level, rounded up, plus the markup
    markup: int


class Setup(Record):
    magic_carrot: bool
    loot: bool
    # The rules that v1 adds. Its triplets follow from the cards' traits.
    shops_at_any_time: bool
    pools_defense: bool
    free_ring: bool  # a bunny joins the ring anywhere, and not beside its owner's others
    discards_specials: bool
    follows_purchases: bool  # a bought weapon's way through the Run is remembered
    # The rules that v2 adds.
    keeps_carrots: bool  # a seat with no bunny hands none over at the end
    loots_widely: bool  # Feed cards loot too, and the market pays for a rival with no carrot
    names_the_dead: bool  # every event of a death gives the bunny's card
    forgets_reshuffles: bool  # no seat remembers which cards went into the draw pile
    carrots: int
    prices: Prices  # at the start
    weapons: int  # kinds below this are weapons
    specials_end: int  # from the weapons up to this, Specials
    first_attachment: int  # the first kind of Feed card. The Clovers come next
    held_kinds: int  # kinds below this can be in a hand
    kinds: int
    faces: Annotated[Array[Face], FACES]
    cards: Annotated[Array[Kind], MAX_KINDS]
    traits: Annotated[Grid[Int8], MAX_KINDS, TRAITS]  # of each kind of bunny; a wild one has all


class Kinds(Hand):
    of: Annotated[Array[Int8], MAX_KINDS]


class Run(Pile):
    """The Top Run is `cards[0]`."""

    cards: Annotated[Array[Int8], RUN_CARDS]


class Deck(Pile):
    cards: Annotated[Array[Int8], MAX_CARDS]


class SupplyDeck(Pile):
    cards: Annotated[Array[Int8], SUPPLY_CARDS]


class Attached(Pile):
    """The Feed and Clover cards in the ring, each with the place of its bunny."""

    cards: Annotated[Array[Int8], MAX_ATTACHED]
    places: Annotated[Array[Int8], MAX_ATTACHED]


class Bunny(Record):
    card: Int8
    owner: Int8
    starver: Int8  # while it is hungry, the seat that played the last Feed card on it
    strength: int  # of the weapon in flight, here; 0 if it is not hit
    clovers: int
    cabbage: int  # owed
    water: int


class Seat(Record):
    dolla: Int32
    carrots: Int8
    bunnies: Int8
    units: Annotated[Array[int], SUPPLIES]  # of Defense, cabbage and water
    defense: Annotated[Array[Int8], DEFENSE_FACES]
    hit: bool  # by the weapon in flight
    protected: bool
    paid: Int8  # Defense units, by anybody, towards protecting this seat
    behind: Annotated[Array[int], RUN_CARDS]  # the totals of its rows of `State.behind`
    run: Run
    hand: Kinds
    saved: Kinds


class State(BaseState):
    phase: Int8
    turn: Int8
    card: Int8  # the card in play, face up
    target: Int8  # the seat that it is for
    place: Int8  # in the ring: the first bunny on offer, the weapon's target, or the one to feed
    ward: Int8  # the seat being protected
    asks_again: bool  # a part was paid, so the defense window will go round once more
    to_draw: Int8
    keeps_run: bool  # this turn's card came from the hand
    played_twice: bool  # this turn's second card is played
    carrots: Int8  # in the market
    bunnies: Int8  # in the ring
    winner: Int8
    window: Window
    prices: Prices
    unsold: Annotated[Array[Int8], FACES]  # what the supply decks hold, as anyone can work out
    used: Annotated[Array[Int8], FACES]  # supply cards that have left the game
    supplies: Annotated[Array[SupplyDeck], SUPPLIES]
    emporium: Kinds
    discards: Kinds
    aside: Kinds  # Dolla and Misfortunes, until the draw is over
    traits: Annotated[Grid[Int8], MAX_PLAYERS, TRAITS]  # each seat's bunnies that have each
    attached: Attached
    deck: Deck
    seats: Annotated[Array[Seat], MAX_PLAYERS]
    bought: Annotated[Grid[Int8], 1, MAX_PLAYERS, MAX_KINDS]  # a ledger of weapons
    reshuffled: Annotated[Grid[Int8], MAX_PLAYERS + 1, 1, MAX_KINDS]  # a ledger of the draw pile
    # A batch prefetches only the start of a state, so what is seldom all read comes last.
    ring: Annotated[Array[Bunny], MAX_BUNNIES]
    # In v1, the bought weapons known to be behind each slot of the Run. The hand is behind both.
    behind: Annotated[Grid[Int8], RUN_CARDS, MAX_PLAYERS, MAX_WEAPONS]


class StateV2(State):
    """Smaller, and so faster in a batch."""

    bought: Annotated[Grid[Int8], 1, MAX_PLAYERS, OBSERVED_WEAPONS]
    reshuffled: Annotated[Grid[Int8], 1, 1, 1]  # unused
    ring: Annotated[Array[Bunny], OBSERVED_BUNNIES]
    behind: Annotated[Grid[Int8], RUN_CARDS, MAX_PLAYERS, OBSERVED_WEAPONS]


class Options(BaseOptions):
    magic_carrot: bool = pydantic.Field(
        True,
        description="One random carrot wins. If false, a seat's share of the carrots is its share "
        "of the win",
    )


Number = Annotated[Whole, pydantic.Field(ge=1, le=100)]


class OptionsV1(Options):
    carrots: Number | None = pydantic.Field(
        None, description="Carrots in the market at the start. None means 8, and 2 for each player"
    )
    carrot_price: Number | None = pydantic.Field(
        None, description="The first price of a carrot. None means 5 for each player, less 3"
    )
    cabbage_price: Number = pydantic.Field(1, description="The first price of a cabbage card")
    water_price: Number = pydantic.Field(1, description="The first price of a water card")
    defense_price: Number = pydantic.Field(12, description="The first price of a Defense card")
    loot: bool = pydantic.Field(
        True, description="An attacker takes a carrot from each rival who loses a bunny"
    )

    def carrots_and_price(self) -> tuple[int, int]:
        """A larger table needs a longer game, and there a carrot is a larger edge over par."""
        players = self.num_players
        return self.carrots or 8 + 2 * players, self.carrot_price or 5 * players - 3


class OptionsV2(OptionsV1):
    carrot_price: Number | None = pydantic.Field(
        None, description="The first price of a carrot. None means 6 for each player"
    )
    defense_price: Number = pydantic.Field(9, description="The first price of a Defense card")
    loot: bool = pydantic.Field(True, description="Killing a rival's bunny earns a carrot")

    def carrots_and_price(self) -> tuple[int, int]:
        carrots, _ = super().carrots_and_price()
        return carrots, self.carrot_price or 6 * self.num_players
