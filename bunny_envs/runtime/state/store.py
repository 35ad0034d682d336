"""Many games side by side, as compiled code sees them, and what can be done to one row."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from types import MethodType
from typing import Annotated, Concatenate, Generic, ParamSpec, Protocol, TypeVar

from bunny_envs.engine.events import scrub
from bunny_envs.engine.jit import address_of, clear, copy, copy_bytes, driver, kernel
from bunny_envs.engine.jit.arrays import Mask
from bunny_envs.engine.jit.log import Log
from bunny_envs.engine.play import MAX_CODES, MAX_SEATS, BaseState, Moves, is_allowed
from bunny_envs.engine.records import Array, Int8, Int32, Int64, Record, dtype_of
from bunny_envs.engine.rng import Rng, random_bits, seed_rng
from bunny_envs.runtime.state.program import Program, advance, deal_cards, forget, redraw

P = ParamSpec("P")
R = TypeVar("R")


class Slot(Record):
    """What the engine keeps beside each state."""

    seed: Int64
    episode: Int64
    moves: Moves


class Stamp(Record):
    """Which game a row holds. Unlike a `Slot`, it differs between two deals of the same seed."""

    serial: Int64
    unlogged: bool  # the game began before its events were kept


class RowLog(Log):
    """A row's events, and how many there had been at each seat's last decision."""

    decided: Annotated[Array[Int32], MAX_SEATS + 1]


class Store(Record):
    """The addresses of a `States` object's arrays. A driver takes the address of this."""

    program: Int64
    states: Int64
    slots: Int64
    stamps: Int64
    logs: Int64  # 0 if events are not kept
    starts: Int64  # a `Store` of positions that new games are drawn from, in place of deals
    start_count: Int64


_SLOT_BYTES = dtype_of(Slot).itemsize
_STAMP_BYTES = dtype_of(Stamp).itemsize
_START_STREAM = 1 << 62  # added to an episode's number, which no deal's reaches
_LOG_BYTES = dtype_of(RowLog).itemsize
_USUAL_MOVES = 8
CACHE_LINE = 64
ROWS_AHEAD = 16  # at which a loop that only reads moves starts to load them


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
def stamp_at(store: Store, row: int) -> Stamp:
    return Stamp.at(store.stamps + row * _STAMP_BYTES)


@kernel
def log_address(store: Store, row: int) -> int:
    return store.logs + row * _LOG_BYTES if store.logs else 0


@kernel
def start_episode(store: Store, row: int) -> None:
    """Deal the slot's episode, and stop at a live decision."""
    program, state, moves = program_of(store), state_at(store, row), slot_at(store, row).moves
    stamp = stamp_at(store, row)
    stamp.serial += 1
    stamp.unlogged = False
    if store.starts:
        slot, rng = slot_at(store, row), Rng.new()
        seed_rng(rng, slot.seed, _START_STREAM + slot.episode)
        copy_position(store, row, Store.at(store.starts), random_bits(rng) % store.start_count)
        return
    _deal(store, row)
    if moves.count == 1 and program.skip_forced:
        advance(program, state, moves, moves.codes[0])
        if state.over:  # forced moves would end the game, so the first is asked
            _deal(store, row)
    state.log = 0


@kernel
def copy_position(store: Store, row: int, source: Store, other: int) -> None:
    """Overwrite a row's game with one from another store. The row keeps its stream of episodes."""
    size = program_of(store).state_bytes
    copy_bytes(address_of(state_at(store, row)), address_of(state_at(source, other)), size)
    copy(slot_at(store, row).moves, slot_at(source, other).moves)
    stamp_at(store, row).unlogged = not source.logs or stamp_at(source, other).unlogged
    if store.logs and source.logs:
        copy_bytes(log_address(store, row), log_address(source, other), _LOG_BYTES)
    elif store.logs:
        _empty_log(RowLog.at(log_address(store, row)))


@kernel
def _empty_log(log: RowLog) -> None:
    log.count = 0
    clear(log.decided)


@kernel
def resample_row(store: Store, row: int, seat: int, seed: int) -> None:
    state, slot = state_at(store, row), slot_at(store, row)
    forget(program_of(store), state, seat)
    redraw(program_of(store), state, slot.moves, seat, seed)
    slot.seed = seed  # the old seed would give the deal away
    slot.episode = 0
    if store.logs:
        scrub(Log.at(log_address(store, row)), seat)
        hide_decisions(RowLog.at(log_address(store, row)), seat)


@kernel
def hide_decisions(log: RowLog, viewer: int) -> None:
    """When another seat was asked can show what it holds, so leave only the viewer's mark."""
    for seat in range(MAX_SEATS):
        log.decided[seat] = log.decided[viewer]


@kernel
def _deal(store: Store, row: int) -> None:
    slot, log = slot_at(store, row), log_address(store, row)
    if log:
        _empty_log(RowLog.at(log))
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
    if state.log:
        log = RowLog.at(state.log)
        log.decided[state.mover] = log.count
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
    clear(mask)
    mark_moves(store, row, address_of(mask))


class MaskRoom(Record):
    of: Annotated[Array[Int8], MAX_CODES]


@kernel
def mark_moves(store: Store, row: int, target: int) -> None:
    """Set the legal actions in the zeroed mask at an address."""
    program, moves, mask = program_of(store), slot_at(store, row).moves, MaskRoom.at(target).of
    if moves.count == 0:
        return
    for place in range(_USUAL_MOVES):  # to repeat the last move costs less than a branch
        mask[program.action_of[moves.codes[min(place, moves.count - 1)]]] = 1
    for place in range(_USUAL_MOVES, moves.count):
        mask[program.action_of[moves.codes[place]]] = 1


class HasStore(Protocol):
    @property
    def address(self) -> int: ...
    @property
    def lock(self) -> AbstractContextManager[object]: ...


class StoreDriver(Generic[P, R]):
    """A driver whose first argument is the address of a `Store`. Python passes the `States`.

    It runs without the GIL, so it holds their lock meanwhile.
    """

    def __init__(self, function: Callable[Concatenate[int, P], R]) -> None:
        self.driver = driver(function)

    def __call__(self, states: HasStore, /, *args: P.args, **kwargs: P.kwargs) -> R:
        with states.lock:
            return self.driver(states.address, *args, **kwargs)

    def bound(self, states: HasStore) -> Callable[P, R]:
        """The compiled function itself, for a caller that holds the lock and keeps the games."""
        return MethodType(self.driver.unchecked, states.address)

    def unchecked(self, states: HasStore, /, *args: P.args, **kwargs: P.kwargs) -> R:
        """For hot paths, whose arrays are known to be of the right types."""
        with states.lock:
            return self.driver.unchecked(states.address, *args, **kwargs)
