"""Filling the gaps in a seat's memory of the decks, for a resample."""

from typing import Annotated

from bunny_envs.engine import Array, Record, kernel, piles
from bunny_envs.engine.ledger import remembered
from bunny_envs.games.badass_bunnies.memory import doubtful, gaps
from bunny_envs.games.badass_bunnies.state import KINDS, MAX_PLAYERS, Cards, Setup, State


class Guesses(Record):
    decks: Annotated[Array[Cards], MAX_PLAYERS]  # the cards put in each deck's gaps so far
    gaps: Annotated[Array[int], MAX_PLAYERS]


@kernel
def fill_gaps(state: State, setup: Setup, viewer: int) -> None:
    """Share out the cards that the viewer cannot place, at random but within its bounds."""
    loose, guesses = Cards.new(), Guesses.new()
    for card in range(KINDS):
        piles.add(loose, card, setup.copies[card] - state.supply.of[card])
        for owner in range(state.players):
            piles.remove(loose, card, remembered(state.fewest, viewer, owner, card))
    for owner in range(state.players):
        guesses.gaps[owner] = gaps(state, viewer, owner)

    while loose.count > 0:
        card = piles.random_card(loose, state.rng)
        owner = pick_owner(state, viewer, guesses, card)
        guess = guesses.decks[owner]
        piles.move(loose, guess, card)
        if guess.count > guesses.gaps[owner]:  # only full decks could take it, so one gives way
            displaced = piles.random_card(guess, state.rng)
            piles.move(guess, loose, displaced)

    for owner in range(state.players):
        for card in range(KINDS):
            state.seats[owner].deck.of[card] += guesses.decks[owner].of[card]


@kernel
def pick_owner(state: State, viewer: int, guesses: Guesses, card: int) -> int:
    """A seat that can own one more of the card: by its open gaps, or any one if all are full."""
    open_gaps, takers = Cards.new(), Cards.new()  # counted by seat, not by kind
    for owner in range(state.players):
        if guesses.decks[owner].of[card] < doubtful(state, viewer, owner, card):
            piles.add(open_gaps, owner, guesses.gaps[owner] - guesses.decks[owner].count)
            piles.add(takers, owner)
    return piles.random_card(open_gaps if open_gaps.count > 0 else takers, state.rng)
