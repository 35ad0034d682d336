"""The batch's step, as one compiled call."""

from typing import Any

import numpy as np

from bunny_envs._support.memory import allocating
from bunny_envs.engine.jit import (
    address_of,
    array_at,
    brief_driver,
    call_void,
    clear,
    driver,
    kernel,
    prefetch,
)
from bunny_envs.engine.jit.arrays import Flags, FloatBlocks, FloatRows, Ints, Masks
from bunny_envs.engine.records import Int64, Record, dtype_of
from bunny_envs.runtime.state.arguments import whole_actions
from bunny_envs.runtime.state.drivers import mask_rows
from bunny_envs.runtime.state.history import (
    History,
    VectorEncoder,
    encode_rows,
    write_history,
    write_observation,
)
from bunny_envs.runtime.state.layout import Canvas, clear_view, pack
from bunny_envs.runtime.state.program import Opaque, payoff
from bunny_envs.runtime.state.rows import row_bytes
from bunny_envs.runtime.state.states import States
from bunny_envs.runtime.state.store import (
    CACHE_LINE,
    ROWS_AHEAD,
    Store,
    forfeit,
    is_legal,
    mark_moves,
    play_action,
    program_of,
    slot_at,
    start_episode,
    state_at,
)
from bunny_envs.runtime.stepping import crew
from bunny_envs.runtime.stepping.crew import LEADER, NO_BLOCK, Board, Crew

_FLOAT, _WORD = 4, 8  # bytes
_NO_FINALS = np.empty((0, 0, 0), np.float32)
_BLOCK_ROWS = 64  # that a thread takes at once: a cache line of `done`
_CHECK, _PLAY = range(2)
_NONE_REFUSED = -1
_FETCH_BYTES = 4 * CACHE_LINE
_MOST_FETCHES = 6  # in a row


class Step(Record):
    """A step's inputs and the addresses of its arrays."""

    store: Int64
    history: Int64
    games: Int64
    width: Int64  # of an observation
    actions: Int64
    observations: Int64
    masks: Int64
    seats: Int64
    rewards: Int64
    done: Int64
    stalled: Int64
    finals: Int64
    final_rows: Int64  # 0 if they are not wanted
    reused: bool  # the arrays may hold an earlier step's finals
    forfeits: bool  # an illegal action does, if it is in range
    refused: bool  # some thread has found an action to refuse


_STEP_WORDS = dtype_of(Step).itemsize // _WORD


class BatchArrays:
    """The seven arrays that a step writes. Callers get views, which cannot free them."""

    def __init__(
        self, states: States, encoder: VectorEncoder, finals: bool, forfeits: bool, reused: bool
    ) -> None:
        encoder.check(states)
        self.made_for = states, encoder, finals, forfeits, reused
        self.states, self.encoder = states, encoder
        games, players, size = len(states), states.variant.players, encoder.size
        with allocating(batch_bytes(encoder, games, finals), f"num_envs={games:,}"):
            self._actions = np.empty(games, np.int64)
            self._arrays: list[Any] = [
                np.empty((games, size), np.float32),
                np.empty((games, states.variant.num_actions), np.int8),
                np.empty(games, np.int64),
                np.empty((games, players), np.float32),
                np.empty(games, np.bool_),
                np.empty(games, np.bool_),
                np.zeros((games, players, size), np.float32) if finals else _NO_FINALS,
            ]
        self.views: list[Any] = [array.view() for array in self._arrays[: 6 + finals]]
        self._step = np.zeros(_STEP_WORDS, np.int64)  # far quicker to make than a record
        inputs = states.address, encoder.history_address, forfeits, reused, self._actions
        self._address = _point.unchecked(self._step, *inputs, *self._arrays)

    def observe(self) -> None:
        """Write the games as they stand, with no outcome."""
        states, (observations, masks, seats, *outcomes) = self.states, self._arrays
        seats[:] = states.movers
        history = self.encoder.history_address
        encode_rows.unchecked(states, history, states.rows(None), seats, observations)
        mask_rows.unchecked(states, states.all_rows, False, masks)
        for outcome in outcomes:
            outcome.fill(0)

    def step(self, actions: Any, threads: Crew | None) -> None:
        """Play a user's actions, unless one is refused. The caller holds the lock."""
        # A copy, which no other thread can change once it is checked.
        self._actions[:] = whole_actions(actions, self.states.rows(None))
        if threads:
            threads.run(_step_together.unchecked, self._address, (_CHECK, _PLAY))
            row = _refused_together.unchecked(self._address)
        else:
            row = _step_alone.unchecked(self._address)
        if row != _NONE_REFUSED:
            self.states.refuse(row, int(np.asarray(actions)[row]))


def batch_bytes(encoder: VectorEncoder, games: int, finals: bool) -> int:
    """About the memory that games and one step's arrays take."""
    variant = encoder.variant
    observations = encoder.size * _FLOAT * (1 + finals * variant.players)
    return games * (row_bytes(variant, encoder.events > 0) + observations + variant.num_actions)


@brief_driver
def _point(
    memory: Ints,
    store: int,
    history: int,
    forfeits: bool,
    reused: bool,
    actions: Ints,
    observations: FloatRows,
    masks: Masks,
    seats: Ints,
    rewards: FloatRows,
    done: Flags,
    stalled: Flags,
    finals: FloatBlocks,
) -> int:
    """Fill in a `Step` in that memory, and give its address."""
    step = Step.at(address_of(memory))
    step.store, step.history, step.forfeits = store, history, forfeits
    step.reused = reused
    step.games, step.width = observations.shape
    step.actions, step.seats = address_of(actions), address_of(seats)
    step.observations, step.masks = address_of(observations), address_of(masks)
    step.rewards = address_of(rewards)
    step.done, step.stalled = address_of(done), address_of(stalled)
    step.finals, step.final_rows = address_of(finals), len(finals)
    return address_of(step)


@driver
def _step_alone(address: int) -> int:
    """Returns the first row whose action is refused, and then plays none."""
    step = Step.at(address)
    row = _first_refused(step, 0, step.games)
    if row == _NONE_REFUSED:
        _play_rows(step, 0, step.games)
    return row


@driver
def _step_together(board_address: int, lane: int, address: int, task: int) -> bool:
    """One half of `_step_alone`, for each thread of a `Crew`."""
    board, step = Board.at(board_address), Step.at(address)
    if lane == LEADER:
        if task == _CHECK:
            step.refused = False
        elif step.refused:
            return True
        crew.post(board, address, task, (step.games + _BLOCK_ROWS - 1) // _BLOCK_ROWS)
    _do_blocks(board, lane)
    return lane == LEADER and crew.finish(board_address)


@brief_driver
def _refused_together(address: int) -> int:
    step = Step.at(address)
    return _first_refused(step, 0, step.games) if step.refused else _NONE_REFUSED


@kernel
def _do_blocks(board: Board, lane: int) -> None:
    block = crew.next_block(board, lane)
    while block != NO_BLOCK:
        step = Step.at(board.job)
        start = min(block * _BLOCK_ROWS, step.games)
        stop = min(start + _BLOCK_ROWS, step.games)
        if board.task == _PLAY:
            _play_rows(step, start, stop)
        elif _first_refused(step, start, stop) != _NONE_REFUSED:
            step.refused = True
        block = crew.next_block(board, lane)


@kernel
def _first_refused(step: Step, start: int, stop: int) -> int:
    store, actions = Store.at(step.store), array_at(step.actions, (step.games,), np.int64)
    for row in range(start, stop):
        prefetch(address_of(slot_at(store, row + ROWS_AHEAD)))
        if step.forfeits:
            if not 0 <= actions[row] < program_of(store).actions:
                return row
        elif not is_legal(store, row, actions[row]):
            return row
    return _NONE_REFUSED


@kernel
def _fetch(address: int, count: int) -> int:
    """Start to load `count` times `_FETCH_BYTES`, which need not exist. Returns where they end."""
    for _ in range(count):
        for offset in range(0, _FETCH_BYTES, CACHE_LINE):
            prefetch(address + offset)
        address += _FETCH_BYTES
    return address


@kernel
def _play_rows(step: Step, start: int, stop: int) -> None:
    """Step a range of rows whose actions were not refused, restarting finished games."""
    store, games, history = Store.at(step.store), step.games, step.history
    program = program_of(store)
    actions = array_at(step.actions, (games,), np.int64)
    observations = array_at(step.observations, (games, step.width), np.float32)
    masks = array_at(step.masks, (games, int(program.actions)), np.int8)
    seats = array_at(step.seats, (games,), np.int64)
    rewards = array_at(step.rewards, (games, int(program.players)), np.float32)
    done = array_at(step.done, (games,), np.bool_)
    stalled = array_at(step.stalled, (games,), np.bool_)
    finals = array_at(step.finals, (step.final_rows, int(program.players), step.width), np.float32)

    clear(masks[start:stop])
    clear(rewards[start:stop])
    if step.reused:
        clear(finals[start:stop])
    packing, canvas = program.view_packing, Canvas.scratch()
    burst = min(program.state_bytes // (3 * _FETCH_BYTES) + 1, _MOST_FETCHES)
    for row in range(start, stop):
        # The next state is loaded in thirds, since the processor drops a longer run of requests.
        prefetch(address_of(slot_at(store, row + 1)))
        ahead = _fetch(address_of(state_at(store, row + 1)), burst)
        state = state_at(store, row)
        if not step.forfeits or is_legal(store, row, actions[row]):
            play_action(store, row, actions[row])
        else:
            forfeit(store, row)
        ahead = _fetch(ahead, burst)
        done[row], stalled[row] = state.over, state.stalled
        if state.over:
            for seat in range(program.players):
                rewards[row, seat] = payoff(program, state, seat)
                if len(finals):
                    write_observation(store, history, row, seat, finals[row, seat])
            slot_at(store, row).episode += 1
            start_episode(store, row)
        seats[row] = state.mover
        mark_moves(store, row, address_of(masks[row]))
        clear_view(packing, canvas)
        call_void(program.observe, (state, Opaque.at(program.setup), state.mover, canvas))
        _fetch(ahead, burst)
        pack(packing, canvas, address_of(observations[row]))
        if history:
            write_history(store, History.at(history), row, state.mover, observations[row])
