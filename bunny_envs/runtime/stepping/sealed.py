"""Games in memory that is not ours, such as JAX's: each is one row of words, under a checksum.

The rules trust a state, so they get only a row that this code wrote for the same variant.
"""

import hashlib
import math
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from bunny_envs.engine.jit import address_of, clear, driver, kernel, prefetch
from bunny_envs.engine.jit.arrays import Flags, FloatRows, IntRows, Ints, Masks
from bunny_envs.engine.records import dtype_of
from bunny_envs.runtime.state.program import payoff, write_view
from bunny_envs.runtime.state.store import (
    CACHE_LINE,
    Slot,
    Stamp,
    Store,
    forfeit,
    is_legal,
    mark_moves,
    play_action,
    program_of,
    resample_row,
    slot_at,
    start_episode,
    state_at,
)
from bunny_envs.runtime.state.variant import CORE_RULES, Variant

Seats = Annotated[NDArray[np.int32], np.int32, 1]

DEAL, RESAMPLE, PLAY, PLAY_AND_RESTART, LOOK = range(5)
"""The tasks. A row's number is a seed for the first two, a seat for the last, or an action."""

_WORD = 8  # bytes
_SLOT_BYTES = dtype_of(Slot).itemsize
_SALT_STEP = np.uint64(0x9E3779B97F4A7C15)
_HALF, _LOW_HALF = np.uint64(32), np.uint64(2**32 - 1)


class SealedGames:
    """Works in place on rows of `words` int64s: a `Slot`, a state, and last a checksum."""

    def __init__(self, variant: Variant) -> None:
        variant.link(*CORE_RULES)
        self.variant = variant
        state = dtype_of(variant.game.state)
        lines = math.ceil((_SLOT_BYTES + state.itemsize + _WORD) / CACHE_LINE)
        self.words = lines * CACHE_LINE // _WORD
        rules = variant.layout_key, variant.options, variant.game_spec.setup.tobytes(), state
        key = hashlib.sha256(repr((*rules, dtype_of(Slot))).encode()).digest()
        self._key = int.from_bytes(key[:_WORD], signed=True)
        self._program = address_of(variant.program)

    def run(self, task: int, rows: np.ndarray, numbers: np.ndarray, *results: np.ndarray) -> None:
        """Do a task in each row, and write its mover, observation, mask, rewards and end."""
        _run(self._program, self._key, task, rows, numbers, *results)


@kernel
def _rotated(word: int, bits: int) -> Any:
    return np.uint64(word) << np.uint64(bits) | np.uint64(word) >> np.uint64(64 - bits)


@kernel
def _checksum(key: int, row: Ints) -> int:
    """The NH hash of a row, whose last word it zeroes. It catches accidents, and not forgery."""
    quarter = len(row) // 4
    row[len(row) - 1] = 0
    total = salt = np.uint64(key)
    for place in range(quarter):  # folding four words into one halves the work
        salt += _SALT_STEP
        folded = salt + np.uint64(row[place]) + _rotated(row[place + quarter], 13)
        folded += _rotated(row[place + 2 * quarter], 29) + _rotated(row[place + 3 * quarter], 47)
        total += (folded & _LOW_HALF) * (folded >> _HALF)
    return int(np.int64(total))


@kernel
def _fetch_third(row: Ints, third: int) -> None:
    """Start to load a part of the next row, since the processor drops a longer run of requests."""
    size = len(row) * _WORD
    for offset in range(size * third // 3, size * (third + 1) // 3, CACHE_LINE):
        prefetch(address_of(row) + size + offset)


@driver
def _run(
    program_address: int,
    key: int,
    task: int,
    rows: IntRows,
    numbers: Ints,
    movers: Seats,
    observations: FloatRows,
    masks: Masks,
    rewards: FloatRows,
    ended: Flags,
) -> None:
    store, stamp = Store.new(), Stamp.new()  # a store of one game, moved from row to row
    store.program, store.stamps = program_address, address_of(stamp)
    program, last = program_of(store), rows.shape[1] - 1
    clear(masks)
    clear(rewards)
    for place in range(len(rows)):
        row, number = rows[place], numbers[place]
        store.slots = address_of(row)
        store.states = store.slots + _SLOT_BYTES
        state, slot = state_at(store, 0), slot_at(store, 0)
        if task == DEAL:
            slot.seed, slot.episode = number, 0
            start_episode(store, 0)
        elif row[last] != _checksum(key, row) or (task == LOOK and not 0 <= number < state.players):
            movers[place], ended[place] = 0, True
            observations[place, :] = np.nan
            rewards[place, :] = np.nan
            masks[place, :] = 1
            continue
        elif task == RESAMPLE and not state.over:
            resample_row(store, 0, state.mover, number)
        elif task != LOOK and not state.over:
            _fetch_third(row, 0)
            if is_legal(store, 0, number):
                play_action(store, 0, number)
            else:
                forfeit(store, 0)
            for seat in range(program.players if state.over else 0):
                rewards[place, seat] = payoff(program, state, seat)

        _fetch_third(row, 1)
        ended[place] = state.over
        if state.over and task == PLAY_AND_RESTART:
            slot.episode += 1
            start_episode(store, 0)
        movers[place] = state.mover
        mark_moves(store, 0, address_of(masks[place]))
        if state.over:  # so that a masked softmax is still defined
            masks[place, :] = 1
        viewer = number if task == LOOK else state.mover
        write_view(program, state, viewer, address_of(observations[place]))
        _fetch_third(row, 2)
        row[last] = _checksum(key, row)
