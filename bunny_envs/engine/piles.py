"""Ordered piles, unordered hands, and tallies. A card is the number of its kind.

To change a capacity, subclass and declare the array again; every function here still applies.
"""

from typing import Annotated

from bunny_envs.engine.jit import clear, kernel
from bunny_envs.engine.records import Array, Int8, Record
from bunny_envs.engine.rng import Rng, random_below

MAX_KINDS = 127
_FEW_KINDS = 16  # to visit them all costs less than a branch that is hard to predict
UNKNOWN = -1
"""A card that `forget` has erased."""
NO_CARD = -2
"""The value of a slot that holds no card."""


class Pile(Record):
    """Cards in order, from the bottom (`cards[0]`) to the top (`cards[count - 1]`)."""

    count: int
    cards: Annotated[Array[Int8], 200]


class Hand(Record):
    """Cards in no order: `of[kind]` copies of each kind, `count` in all."""

    count: int
    of: Annotated[Array[Int8], 64]


class Tally(Record):
    """A number for each kind of card."""

    of: Annotated[Array[int], MAX_KINDS + 1]


@kernel
def put(pile: Pile, card: int) -> None:
    """Put `card` on top of `pile`."""
    count = pile.count  # read once, as the compiler must assume that a card may overwrite it
    pile.cards[count] = card
    pile.count = count + 1


@kernel
def put_copies(pile: Pile, card: int, copies: int) -> None:
    """Put that many `copies` of `card` on top of `pile`."""
    for _ in range(copies):
        put(pile, card)


@kernel
def put_at(pile: Pile, place: int, card: int) -> None:
    """Slide `card` into `pile` at `place`, where 0 is the bottom."""
    for above in range(pile.count, place, -1):
        pile.cards[above] = pile.cards[above - 1]
    pile.cards[place] = card
    pile.count += 1


@kernel
def top(pile: Pile, depth: int = 0) -> int:
    """The top card of `pile`, or the one `depth` places under it. It stays in the pile."""
    return pile.cards[pile.count - 1 - depth]


@kernel
def take_top(pile: Pile) -> int:
    """Take the top card of `pile`. Like every way of taking a card, this zeroes its slot."""
    pile.count -= 1
    card = pile.cards[pile.count]
    pile.cards[pile.count] = 0
    return card


@kernel
def take_at(pile: Pile, place: int) -> int:
    """Take the card at `place` out of `pile`, keeping the others in order."""
    card = pile.cards[place]
    for above in range(place + 1, pile.count):
        pile.cards[above - 1] = pile.cards[above]
    take_top(pile)
    return card


@kernel
def take_random(pile: Pile, rng: Rng) -> int:
    """Take a card of `pile` that `rng` picks. The top card fills its place."""
    place = random_below(rng, pile.count)
    card = pile.cards[place]
    pile.cards[place] = top(pile)
    take_top(pile)
    return card


@kernel
def find(pile: Pile, card: int) -> int:
    """The lowest place in `pile` that holds `card`, or -1."""
    for place in range(pile.count):
        if pile.cards[place] == card:
            return place
    return -1


@kernel
def move_all(source: Pile, target: Pile) -> None:
    """Deal the pile `source` onto `target`, which reverses its order."""
    while source.count > 0:
        put(target, take_top(source))


@kernel
def shuffle(pile: Pile, rng: Rng) -> None:
    """Shuffle `pile` with the generator `rng`."""
    shuffle_between(pile, 0, pile.count, rng)


@kernel
def shuffle_between(pile: Pile, start: int, stop: int, rng: Rng) -> None:
    """Shuffle the cards of `pile` from place `start` up to `stop - 1`, with `rng`."""
    for place in range(stop - 1, start, -1):
        other = start + random_below(rng, place + 1 - start)
        card = pile.cards[place]
        pile.cards[place] = pile.cards[other]
        pile.cards[other] = card


@kernel
def add(hand: Hand, card: int, copies: int = 1) -> None:
    """Add that many `copies` of `card` to `hand`."""
    hand.of[card] += copies
    hand.count += copies


@kernel
def remove(hand: Hand, card: int, copies: int = 1) -> None:
    """Take that many `copies` of `card` out of `hand`, which must hold them."""
    hand.of[card] -= copies
    hand.count -= copies


@kernel
def move(source: Hand, target: Hand, card: int) -> None:
    """Move one `card` from the hand `source`, which must hold it, to the hand `target`."""
    remove(source, card)
    add(target, card)


@kernel
def merge(source: Hand, target: Hand) -> None:
    """Move all of the hand `source` into `target`, which has room for the same kinds."""
    for card in range(len(source.of)):
        target.of[card] += source.of[card]
    target.count += source.count
    clear(source)


@kernel
def reshuffle(discards: Hand, deck: Pile, rng: Rng) -> None:
    """Move all the `discards` into `deck`, and shuffle it with `rng`."""
    for card in range(len(discards.of)):
        put_copies(deck, card, discards.of[card])
    clear(discards)
    shuffle(deck, rng)


@kernel
def random_card(hand: Hand, rng: Rng) -> int:
    """One of the cards in `hand`, picked with `rng`. The hand keeps it."""
    skip = random_below(rng, hand.count)
    card = 0
    if len(hand.of) <= _FEW_KINDS:
        for kind in range(len(hand.of)):
            skip -= hand.of[kind]
            card += skip >= 0
        return card
    while skip >= hand.of[card]:
        skip -= hand.of[card]
        card += 1
    return card


@kernel
def tally_card(tally: Tally, card: int) -> None:
    """Count `card` in `tally`, unless it is `NO_CARD` or `UNKNOWN`."""
    if card >= 0:
        tally.of[card & MAX_KINDS] += 1  # a game may keep marks in the higher bits


@kernel
def tally_pile(tally: Tally, pile: Pile) -> None:
    """Count the cards of `pile` in `tally`, leaving out erased ones."""
    for place in range(pile.count):
        tally_card(tally, pile.cards[place])


@kernel
def tally_hand(tally: Tally, hand: Hand) -> None:
    """Count the cards of `hand` in `tally`."""
    for card in range(len(hand.of)):
        tally.of[card] += hand.of[card]


@kernel
def erase(pile: Pile, start: int = 0) -> None:
    """For `forget`: make the cards of `pile` from place `start` upwards `UNKNOWN`."""
    for place in range(start, pile.count):
        pile.cards[place] = UNKNOWN


@kernel
def refill_pile(pile: Pile, unseen: Pile, rng: Rng) -> None:
    """For `redraw`: replace each erased card of `pile` with one that `rng` takes from `unseen`."""
    for place in range(pile.count):
        if pile.cards[place] == UNKNOWN:
            pile.cards[place] = take_random(unseen, rng)


@kernel
def refill_hand(hand: Hand, unseen: Pile, rng: Rng) -> None:
    """For `redraw`: take cards from `unseen` with `rng`, until `hand` has its count again."""
    missing = int(hand.count)
    for card in range(len(hand.of)):
        missing -= hand.of[card]
    for _ in range(missing):
        hand.of[take_random(unseen, rng)] += 1


def pile_cards(pile: Pile) -> list[int]:
    """For plain Python: the cards of `pile`, from the bottom up."""
    return [int(pile.cards[place]) for place in range(pile.count)]


def hand_cards(hand: Hand) -> list[int]:
    """For plain Python: the cards of `hand`, in order of kind."""
    return [card for card, copies in enumerate(hand.of) for _ in range(copies)]
