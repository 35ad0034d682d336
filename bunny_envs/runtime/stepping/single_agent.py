"""The compiled loops of single-seat play. Their arrays have one entry for each game."""

from collections.abc import Callable
from enum import IntEnum
from types import MethodType
from typing import Any

from bunny_envs.engine.jit import address_of, kernel
from bunny_envs.engine.jit.arrays import FloatRows, Floats, IntRows, Ints
from bunny_envs.engine.play import NOBODY, random_move
from bunny_envs.engine.rng import Rng, random_below, seed_rng
from bunny_envs.runtime.state.drivers import first_refused, mask_rows
from bunny_envs.runtime.state.history import VectorEncoder, encode_rows
from bunny_envs.runtime.state.program import checked_heuristic_move, payoff
from bunny_envs.runtime.state.states import States
from bunny_envs.runtime.state.store import (
    Store,
    StoreDriver,
    forfeit,
    is_legal,
    play_action,
    program_of,
    slot_at,
    state_at,
)

_FIRST_STREAM = -2  # counts down with the episodes, clear of the deals' and the resampler's


class Style(IntEnum):
    """How an opponent's moves are found. The two baselines play without leaving compiled code."""

    ASKED = 0
    RANDOM = 1
    HEURISTIC = 2


@StoreDriver
def draw_places(
    address: int, rows: Ints, seat: int, pool: int, seats: Ints, drawn: Ints, generators: IntRows
) -> None:
    """For new games, draw an opponent of the pool, and the learner's seat unless one is given."""
    store = Store.at(address)
    for row in rows:
        slot, rng = slot_at(store, row), Rng.at(address_of(generators[row]))
        seed_rng(rng, slot.seed, _FIRST_STREAM - slot.episode)
        any_seat = random_below(rng, program_of(store).players)
        seats[row] = any_seat if seat == NOBODY else seat
        drawn[row] = random_below(rng, pool)


@StoreDriver
def play_on(
    address: int,
    rows: Ints,
    actions: Ints,
    seats: Ints,
    drawn: Ints,
    generators: IntRows,
    styles: Ints,
    waiting: Ints,
) -> int:
    """Play the actions, if there are any, then the baselines' moves up to the learner's next.

    Lists in `waiting` the rows where an opponent must be asked, and returns their number.
    """
    store = Store.at(address)
    count = 0
    for place in range(len(rows)):
        row = rows[place]
        state, style = state_at(store, row), styles[drawn[row]]
        if len(actions) and not state.over:
            if is_legal(store, row, actions[place]):
                play_action(store, row, actions[place])
            else:
                forfeit(store, row)
        while not state.over and state.mover != seats[row]:
            if style == Style.ASKED:
                waiting[count] = row
                count += 1
                break
            _play_baseline(store, row, style, Rng.at(address_of(generators[row])))
    return count


@kernel
def _play_baseline(store: Store, row: int, style: int, rng: Rng) -> None:
    program, moves = program_of(store), slot_at(store, row).moves
    if style == Style.RANDOM:
        code = random_move(moves, rng)
    else:
        code = checked_heuristic_move(program, state_at(store, row), moves, rng)
    play_action(store, row, program.action_of[code])


@StoreDriver
def write_payoffs(address: int, seats: Ints, out: Floats) -> None:
    store = Store.at(address)
    for row in range(len(out)):
        out[row] = payoff(program_of(store), state_at(store, row), seats[row])


class SeatDrivers:
    """These drivers, bound to some games so that a step costs little. Callers hold their lock."""

    def __init__(self, states: States, encoder: VectorEncoder) -> None:
        encoder.check(states)
        if states.variant.game.heuristic:
            states.variant.link("heuristic")
        self._owners = states, encoder
        self.play_on = play_on.bound(states)
        self.first_refused = first_refused.bound(states)
        self.write_payoffs = write_payoffs.bound(states)
        self.write_masks = mask_rows.bound(states)
        self.encode: Callable[[Ints, Ints, FloatRows], None] = MethodType(
            encode_rows.bound(states), encoder.history_address
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return SeatDrivers, self._owners
