"""Many games side by side, as compiled code sees them, and what can be done to one row."""

from bunny_envs.engine.arrays import Mask
from bunny_envs.engine.events import Log
from bunny_envs.engine.jit import clear, kernel
from bunny_envs.engine.play import BaseState, Moves, is_allowed
from bunny_envs.engine.program import Program, advance, deal_cards
from bunny_envs.engine.records import Int64, Record, dtype_of


class Slot(Record):
    """What the engine keeps beside each state."""

    seed: Int64
    episode: Int64
    moves: Moves


class Store(Record):
    """The addresses of a `States` object's arrays. A driver takes the address of this."""

    program: Int64
    states: Int64
    slots: Int64
    logs: Int64  # 0 if events are not kept


_SLOT_BYTES = dtype_of(Slot).itemsize
_LOG_BYTES = dtype_of(Log).itemsize


@kernel
def program_of(store: Store) -> Program:
    return Program.at(store.program)


@kernel
def state_at(store: Store, row: int) -> BaseState:
    return BaseState.at(store.states + row * program_of(store).state_bytes)


@kernel
def slot_at(store: Store, row: int) -> Slot:
    return Slot.at(store.slots + row * _SLOT_BYTES)


@kernel
def log_address(store: Store, row: int) -> int:
    return store.logs + row * _LOG_BYTES if store.logs else 0


@kernel
def start_episode(store: Store, row: int) -> None:
    """Deal the slot's episode, and stop at a live decision."""
    program, state, moves = program_of(store), state_at(store, row), slot_at(store, row).moves
    _deal(store, row)
    if moves.count == 1 and program.skip_forced:
        advance(program, state, moves, moves.codes[0])
        if state.over:  # forced moves would end the game, so the first is asked
            _deal(store, row)
    state.log = 0


@kernel
def _deal(store: Store, row: int) -> None:
    slot, log = slot_at(store, row), log_address(store, row)
    if log:
        Log.at(log).count = 0
    deal_cards(program_of(store), state_at(store, row), slot.moves, slot.seed, slot.episode, log)


@kernel
def is_legal(store: Store, row: int, action: int) -> bool:
    program = program_of(store)
    in_range = 0 <= action < program.actions
    return in_range and is_allowed(slot_at(store, row).moves, program.code_of[action])


@kernel
def play_action(store: Store, row: int, action: int) -> None:
    """Play an action that is known to be legal."""
    program, state = program_of(store), state_at(store, row)
    state.log = log_address(store, row)
    advance(program, state, slot_at(store, row).moves, program.code_of[action])
    state.log = 0


@kernel
def forfeit(store: Store, row: int) -> None:
    """End the game against the seat to decide."""
    state = state_at(store, row)
    state.forfeiter = state.mover
    state.over = True
    slot_at(store, row).moves.count = 0


@kernel
def write_mask(store: Store, row: int, mask: Mask) -> None:
    """The mover's mask; all zero once the game is over."""
    program, moves = program_of(store), slot_at(store, row).moves
    clear(mask)
    for place in range(moves.count):
        mask[program.action_of[moves.codes[place]]] = 1
