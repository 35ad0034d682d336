"""What every state has, and the vocabulary of seats, turns, moves and payoffs."""

from typing import Annotated, Any

import numpy as np

from bunny_envs.engine.jit import kernel, nonzero
from bunny_envs.engine.piles import Hand
from bunny_envs.engine.records import Array, Int8, Int64, Record
from bunny_envs.engine.rng import Rng, random_below

NOBODY = -1
"""The value of a field that names no seat."""
MAX_SEATS = 31
MAX_MOVES = 255  # legal at once
MAX_CODES = 1024
FEW_MOVES = 16


class BaseState(Record):
    """The start of every game's state. The engine zeroes a state and fills these before `deal`."""

    rng: Rng
    log: Int64  # where `emit` writes while a driver runs; 0 at rest
    turns_left: int
    players: Int8
    mover: Int8  # the seat to decide: the referee's knowledge, never part of a view
    forfeiter: Int8
    over: bool
    stalled: bool


class Moves(Record):
    """The action codes that are legal now, each listed once."""

    count: int
    codes: Annotated[Array[int], MAX_MOVES + 1]


@kernel
def allow(moves: Moves, code: int) -> None:
    """List the action `code` in `moves` as legal. It must not be listed already."""
    allow_if(moves, True, code)


@kernel
def allow_if(moves: Moves, condition: bool, code: int) -> None:
    """List `code` in `moves` if `condition` holds. It has no branch, so it is fast in a loop."""
    count = moves.count
    moves.codes[count] = code
    moves.count = count + condition


@kernel
def allow_held(moves: Moves, action: int, cards: Hand, start: int, stop: int) -> None:
    """Allow one action for each kind of card that a hand holds.

    Args:
        moves: The list of legal codes.
        action: The code for kind 0. That for a kind is `action + kind`.
        cards: The hand.
        start: The first kind to consider.
        stop: The kind after the last.
    """
    for kind in nonzero(cards.of, start, stop):
        allow(moves, action + kind)


@kernel
def is_allowed(moves: Moves, code: int) -> bool:
    """Whether `code` is listed in `moves`."""
    found = False
    for place in range(FEW_MOVES):  # one vector comparison, with no branch to mispredict
        found |= (moves.codes[place] == code) & bool(np.int16(place) < moves.count)
    for place in range(FEW_MOVES, moves.count):
        found |= moves.codes[place] == code
    return found


@kernel
def allow_once(moves: Moves, code: int) -> None:
    """List `code` in `moves`, unless it is already there."""
    allow_if(moves, not is_allowed(moves, code), code)


@kernel
def random_move(moves: Moves, rng: Rng) -> int:
    """One of the codes in `moves`, which `rng` picks with equal chances."""
    return moves.codes[random_below(rng, moves.count)]


@kernel
def seat_after(state: BaseState, seat: int, steps: int = 1) -> int:
    """The seat that many `steps` to the left of `seat`, for 0 to `state.players` steps."""
    other = seat + steps
    return other - state.players if other >= state.players else other


@kernel
def steps_to(state: BaseState, seat: int, other: int) -> int:
    """How many places to the left of `seat` the seat `other` sits, at the table of `state`."""
    return other - seat + state.players if other < seat else other - seat


@kernel
def stall(state: BaseState) -> None:
    """End the game in `state` with no result. Check for a natural end first."""
    state.over = True
    state.stalled = True


@kernel
def share_payoff(state: BaseState, share: float) -> float:
    """The payoff for a `share` of the win in `state`: 1 for all, -1 / (players - 1) for none."""
    return (state.players * share - 1) / (state.players - 1)


@kernel
def loser_payoff(state: BaseState, lost: bool) -> float:
    """The payoff where one seat of `state` loses: -1 if it `lost`, else 1 / (players - 1)."""
    return -1.0 if lost else 1 / (state.players - 1)


@kernel
def top_score_payoff(state: Any, setup: Any, seat: int) -> float:
    """A `payoff` by which the seats with the highest `state.seats[seat].score` share the win."""
    score, winners = state.seats[seat].score, 0
    for other in range(state.players):
        if state.stalled or state.seats[other].score > score:
            return share_payoff(state, 0.0)
        winners += state.seats[other].score == score
    return share_payoff(state, 1 / winners)
