"""What a seat knows in Kuhn poker, and what it does not."""

from typing import Annotated

from bunny_envs.engine import Array, Axis, Fact, Grid, Record, Tally, kernel, piles

from .rules import CARDS, LONGEST_ROUND, SEATS, Action, Cards, Setup, State, census

SEAT = Axis("players", SEATS)
CARD = Axis("cards", CARDS, first_card=0)
TURN = Axis("turns", LONGEST_ROUND)
ACTION = Axis("actions", len(Action))


class View(Record):
    """The whole information state, laid out as OpenSpiel's `information_state_tensor`."""

    seat: Annotated[Array[int], Fact("Your seat, one-hot", 1, SEAT)]
    card: Annotated[Array[int], Fact("Your card, one-hot", 1, CARD)]
    betting: Annotated[Grid[int], Fact("Each action so far, one-hot", 1, TURN, ACTION)]


class Secrets(Record):
    card: Annotated[Array[int], Fact("The other player's card, one-hot", 1, CARD)]


@kernel
def observe(state: State, setup: Setup, viewer: int, view: View) -> None:
    view.seat[viewer] = 1
    view.card[piles.top(state.hands[viewer])] = 1
    for turn in range(state.played):
        view.betting[turn, state.betting[turn]] = 1


@kernel
def expose(state: State, setup: Setup, viewer: int, secrets: Secrets) -> None:
    secrets.card[piles.top(state.hands[1 - viewer])] = 1


@kernel
def forget(state: State, setup: Setup, viewer: int) -> None:
    piles.erase(state.deck)
    if not state.showdown:
        piles.erase(state.hands[1 - viewer])


@kernel
def redraw(state: State, setup: Setup, viewer: int) -> None:
    placed, unseen = Tally.new(), Cards.new()
    census(state, setup, placed)
    for card in range(CARDS):
        piles.put_copies(unseen, card, 1 - placed.of[card])
    piles.refill_pile(state.hands[1 - viewer], unseen, state.rng)
    piles.refill_pile(state.deck, unseen, state.rng)
