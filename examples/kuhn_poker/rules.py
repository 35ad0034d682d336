"""The rules of Kuhn poker: three cards, two players, and one round of betting."""

from enum import IntEnum
from typing import Annotated

from bunny_envs import engine
from bunny_envs.engine import Array, Int8, Moves, Rng, Tally, allow, emit, kernel, piles

SEATS = 2
CARDS = 3
LONGEST_ROUND = 3  # pass, bet, and the answer to that bet
ANTE = 1
MOST_CHIPS = 2


class Card(IntEnum):
    JACK = 0
    QUEEN = 1
    KING = 2


class Action(IntEnum):
    PASS = 0  # check, or fold
    BET = 1  # bet, or call


class Event(IntEnum):
    PASS = 0
    BET = 1
    SHOW = 2


class Cards(engine.Pile):
    cards: Annotated[Array[Int8], CARDS]


class State(engine.BaseState):
    deck: Cards
    hands: Annotated[Array[Cards], SEATS]
    chips: Annotated[Array[Int8], SEATS]  # in the pot
    betting: Annotated[Array[Int8], LONGEST_ROUND]
    played: Int8
    showdown: bool


class Setup(engine.Record):
    """Options and card tables go here. Kuhn poker has only its stake."""

    bet: int


@kernel
def deal(state: State, setup: Setup) -> None:
    for card in range(CARDS):
        piles.put(state.deck, card)
    piles.shuffle(state.deck, state.rng)
    for seat in range(SEATS):
        piles.put(state.hands[seat], piles.take_top(state.deck))
        state.chips[seat] = ANTE


@kernel
def legal(state: State, setup: Setup, moves: Moves) -> None:
    allow(moves, Action.PASS)
    allow(moves, Action.BET)


@kernel
def apply(state: State, setup: Setup, code: int) -> None:
    seat, other = state.mover, 1 - state.mover
    state.betting[state.played] = code
    state.played += 1
    state.turns_left -= 1
    if code == Action.BET:
        state.chips[seat] += setup.bet
    emit(state, Event.BET if code == Action.BET else Event.PASS, seat)

    if state.chips[seat] < state.chips[other]:  # a fold
        state.over = True
    elif state.chips[seat] == state.chips[other] and state.played >= SEATS:
        state.over = state.showdown = True
        for shower in range(SEATS):
            emit(state, Event.SHOW, shower, card=piles.top(state.hands[shower]))
    elif state.turns_left == 0:
        engine.stall(state)
    else:
        state.mover = other


@kernel
def payoff(state: State, setup: Setup, seat: int) -> float:
    """The chips won, divided by the most that can be, so from -1 to 1."""
    if state.stalled:
        return -1.0
    other = 1 - seat
    if state.showdown:
        wins = piles.top(state.hands[seat]) > piles.top(state.hands[other])
    else:
        wins = state.chips[seat] > state.chips[other]
    return (state.chips[other] if wins else -state.chips[seat]) / MOST_CHIPS


@kernel
def census(state: State, setup: Setup, tally: Tally) -> None:
    piles.tally_pile(tally, state.deck)
    for seat in range(SEATS):
        piles.tally_pile(tally, state.hands[seat])


@kernel
def heuristic(state: State, setup: Setup, moves: Moves, rng: Rng) -> int:
    """Bet the king, call with the queen, and never bluff."""
    card = piles.top(state.hands[state.mover])
    faces_bet = state.chips[state.mover] < state.chips[1 - state.mover]
    if card == Card.KING or (card == Card.QUEEN and faces_bet):
        return Action.BET
    return Action.PASS
