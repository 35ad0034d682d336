"""The AEC environment's hot path: one compiled call for each step, on plain integers.

Making two arrays and passing them in would cost more than the step itself. So observations are
cut from pages that are made in bulk. No row of a page is ever written twice.
"""

from collections.abc import Callable
from types import MethodType
from typing import Any

import numpy as np

from bunny_envs.engine.jit import address_of, brief_driver, kernel
from bunny_envs.engine.jit.arrays import FloatRows, Ints, Masks
from bunny_envs.engine.records import Int64, Record, dtype_of
from bunny_envs.engine.rng import check_seed
from bunny_envs.runtime.state.drivers import payoff_rows
from bunny_envs.runtime.state.program import write_view
from bunny_envs.runtime.state.states import States
from bunny_envs.runtime.state.store import (
    Store,
    is_legal,
    mark_moves,
    play_action,
    program_of,
    resample_row,
    slot_at,
    start_episode,
    state_at,
)

ILLEGAL = -1
FINISHED = -2
_NEXT = -1  # in place of a seed
PAGE_ROWS = 32  # an observation that is kept keeps its page in memory
_FIRST_PAGE_ROWS = 2  # since a clone may take only a step or two
_FLOAT, _WORD = 4, 8  # bytes


class Page(Record):
    store: Int64
    observations: Int64
    masks: Int64  # zero until written
    played: Int64  # actions since the deal. Python reads it as the last word.


_PAGE_WORDS = dtype_of(Page).itemsize // _WORD


class AECBuffers:
    """Blank observations for one game. But for `view`, a caller holds the game's lock.

    Pop a blank first, and then have row `len(blanks)` filled in, so that an interrupt between the
    two can never leave a written row in the list.
    """

    step: Callable[[int, int], int]
    """`_step(action, row)`, once there is a page."""

    def __init__(self, states: States, played: int = 0, seeded: bool = False) -> None:
        self.seeded = seeded
        self.blanks: list[dict[str, Any]] = []
        self.lock, self.num_actions = states.lock, states.variant.num_actions
        self._states = states
        self._page_rows = _FIRST_PAGE_ROWS
        self._page = np.zeros(_PAGE_WORDS, np.int64)  # far quicker to make than a record
        self._address = _attach.unchecked(self._page, states.address, played)

    def __reduce__(self) -> tuple[Any, ...]:
        return AECBuffers, (self._states, self.played, self.seeded)

    @property
    def played(self) -> int:
        """How many actions `step` has played since the deal."""
        return self._page.item(-1)

    def deal(self, seed: int | None, positions: States | None) -> int:
        """Start the seed's stream of games, or go on to the next. Returns the first mover.

        Until a seed is given, each deal draws its own, so that copies and forks deal differently.
        """
        if seed is None and positions is None:
            self._states._before_deal(self._states.all_rows)
            return _deal.unchecked(self._address, _NEXT if self.seeded else check_seed(None))
        self.seeded |= seed is not None
        seed = seed if self.seeded else check_seed(None)
        slot = self._states.slots[0]
        seed, episode = (slot.seed, slot.episode + 1) if seed is None else (seed, 0)
        try:
            self._states.draw_from(positions)
            self._states.start(seed, episodes=episode)
        finally:
            self._states.draw_from(None)
        _attach.unchecked(self._page, self._states.address, 0)
        return int(self._states.movers[0])

    def new_page(self) -> None:
        self.step = MethodType(_step.unchecked, self._address)  # far quicker than a `partial`
        variant, count = self._states.variant, self._page_rows
        self._page_rows = min(4 * count, PAGE_ROWS)
        observations = np.empty((count, variant.observation_size), np.float32)
        masks = np.zeros((count, variant.num_actions), np.int8)
        _point.unchecked(self._address, observations, masks)
        rows = zip(observations, masks, strict=False)
        self.blanks += [{"observation": row, "action_mask": mask} for row, mask in rows]

    def view(self, seat: int) -> dict[str, Any]:
        """Any seat's observation."""
        try:
            self.lock.acquire()  # `with` would cost twice as much
            if not self.blanks:
                self.new_page()
            blank = self.blanks.pop()
            _view.unchecked(self._address, seat, len(self.blanks))
            return blank
        finally:
            self.lock.release()

    def resample(self, seat: int, seed: int) -> None:
        """`States.resample`, for a checked seat and seed, in a game that has been dealt."""
        self._states.variant.link_resampling()
        _resample.unchecked(self._address, seat, seed)

    def settle(self, payoffs: np.ndarray) -> bool:
        """Write a finished game's payoffs. Returns whether it stalled."""
        payoff_rows.unchecked(self._states, self._states.all_rows, payoffs[None])
        return bool(self._states.stalled[0])


@brief_driver
def _attach(memory: Ints, store: int, played: int) -> int:
    """Make that memory the `Page` of a store, and give its address."""
    page = Page.at(address_of(memory))
    page.store, page.played = store, played
    return address_of(page)


@brief_driver
def _resample(address: int, seat: int, seed: int) -> None:
    resample_row(Store.at(Page.at(address).store), 0, seat, seed)


@brief_driver
def _point(address: int, observations: FloatRows, masks: Masks) -> None:
    page = Page.at(address)
    page.observations, page.masks = address_of(observations), address_of(masks)


@kernel
def _fill(address: int, seat: int, row: int) -> None:
    page = Page.at(address)
    store = Store.at(page.store)
    program, state = program_of(store), state_at(store, 0)
    write_view(program, state, seat, page.observations + row * program.view_packing.length * _FLOAT)
    if seat == state.mover:
        mark_moves(store, 0, page.masks + row * program.actions)


_view = brief_driver(_fill)


@brief_driver
def _step(address: int, action: int, row: int) -> int:
    """Returns `ILLEGAL`, `FINISHED`, or the next mover, whose view it writes in that row."""
    page = Page.at(address)
    store = Store.at(page.store)
    if not is_legal(store, 0, action):
        return ILLEGAL
    play_action(store, 0, action)
    page.played += 1
    state = state_at(store, 0)
    if state.over:
        return FINISHED
    _fill(address, state.mover, row)
    return state.mover


@brief_driver
def _deal(address: int, seed: int) -> int:
    page = Page.at(address)
    page.played, store = 0, Store.at(page.store)
    slot = slot_at(store, 0)
    slot.episode += 1
    if seed != _NEXT:
        slot.seed, slot.episode = seed, 0
    start_episode(store, 0)
    return state_at(store, 0).mover
