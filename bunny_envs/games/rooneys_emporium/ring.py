"""The ring of bunnies: joining it, triplets, Clovers and Feed cards, and dying.

Places run clockwise from 0, and a seat's own bunnies are numbered in that order.
"""

import numpy as np

from bunny_envs.engine import clear, copy, emit, kernel, piles
from bunny_envs.games.rooneys_emporium.state import (
    TRAITS,
    TRIPLET,
    Bunny,
    Effect,
    Event,
    Setup,
    State,
)


@kernel
def group_start(state: State, seat: int) -> int:
    """Where a seat's bunnies start in a ring that is grouped by owner, as v0's is."""
    place = 0
    for earlier in range(seat):
        place += state.seats[earlier].bunnies
    return place


@kernel
def place_of(state: State, seat: int, number: int) -> int:
    """The place of the seat's bunny with this number, from 0."""
    for place in range(state.bunnies):
        number -= state.ring[place].owner == seat
        if number < 0:
            return place
    return state.bunnies


@kernel
def number_at(state: State, place: int) -> int:
    """Which of its owner's bunnies stands here, from 0."""
    number = 0
    for earlier in range(place):
        number += state.ring[earlier].owner == state.ring[place].owner
    return number


@kernel
def has_triplet(state: State, seat: int) -> bool:
    found = False
    for trait in range(TRAITS):
        found |= state.traits[seat, trait] >= TRIPLET
    return found


@kernel
def matches(state: State, setup: Setup, seat: int, card: int) -> int:
    """The most of a seat's bunnies that share one colour or breed with this card."""
    most = np.int8(0)
    for trait in range(TRAITS):  # in 8 bits, the traits make one short vector
        most = max(most, np.int8(state.traits[seat, trait] * setup.traits[card, trait]))
    return int(most)


@kernel
def count_traits(state: State, setup: Setup, bunny: Bunny, change: int) -> None:
    for trait in range(TRAITS):
        state.traits[bunny.owner, trait] += change * setup.traits[bunny.card, trait]


@kernel
def clockwise(state: State, start: int, place: int) -> int:
    """The steps from one place to another."""
    return place - start + (state.bunnies if place < start else 0)


@kernel
def distance(state: State, place: int, other: int) -> int:
    """The shorter way round."""
    apart = abs(place - other)
    return min(apart, state.bunnies - apart)


@kernel
def is_hungry(bunny: Bunny) -> bool:
    return bunny.cabbage + bunny.water > 0


@kernel
def add_bunny(state: State, setup: Setup, seat: int, card: int, place: int) -> None:
    for later in range(state.bunnies, place, -1):
        copy(state.ring[later], state.ring[later - 1])
    for slot in range(state.attached.count):
        state.attached.places[slot] += state.attached.places[slot] >= place
    bunny = state.ring[place]
    clear(bunny)
    bunny.card = card
    bunny.owner = seat
    state.bunnies += 1
    state.seats[seat].bunnies += 1
    count_traits(state, setup, bunny, 1)


@kernel
def attach(state: State, setup: Setup, place: int, card: int) -> None:
    """Put a Clover or a Feed card on a bunny. Both add up."""
    bunny, kind = state.ring[place], setup.cards[card]
    if setup.loots_widely and setup.loot and kind.effect == Effect.FEED:
        bunny.starver = state.turn
    bunny.clovers += kind.amount
    bunny.cabbage += kind.cabbage
    bunny.water += kind.water
    state.attached.places[state.attached.count] = place
    piles.put(state.attached, card)


@kernel
def discard_attached(state: State, setup: Setup, place: int, clovers_too: bool) -> None:
    attached = state.attached
    for slot in range(attached.count - 1, -1, -1):
        card = attached.cards[slot]
        if attached.places[slot] == place and (
            clovers_too or setup.cards[card].effect == Effect.FEED
        ):
            piles.add(state.discards, card)
            last = attached.count - 1
            attached.cards[slot] = attached.cards[last]
            attached.places[slot] = attached.places[last]
            attached.places[last] = 0
            piles.take_top(attached)


@kernel
def kill(state: State, setup: Setup, place: int) -> None:
    """Discard a bunny with all that lies on it, and close the gap."""
    owner = state.ring[place].owner
    count_traits(state, setup, state.ring[place], -1)
    piles.add(state.discards, state.ring[place].card)
    discard_attached(state, setup, place, clovers_too=True)
    for slot in range(state.attached.count):
        state.attached.places[slot] -= state.attached.places[slot] > place
    state.bunnies -= 1
    for later in range(place, state.bunnies):
        copy(state.ring[later], state.ring[later + 1])
    clear(state.ring[state.bunnies])

    state.seats[owner].bunnies -= 1
    if state.seats[owner].bunnies == 0:
        lose_boosts(state, setup, owner)


@kernel
def lose_boosts(state: State, setup: Setup, seat: int) -> None:
    saved = state.seats[seat].saved
    for card in range(setup.weapons, setup.specials_end):
        while setup.cards[card].effect == Effect.BOOST and saved.of[card] > 0:
            piles.move(saved, state.discards, card)
            emit(state, Event.LOSE_BOOST, seat, card=card)
