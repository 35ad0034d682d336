"""Reaction windows: eligible seats are asked in order, once each, until one of them answers.

Choose the eligible seats on public facts alone, so that a hidden card never decides who is asked.
How far a window has gone is the referee's knowledge, and belongs in no view.
"""

from bunny_envs.engine.jit import kernel
from bunny_envs.engine.play import BaseState, seat_after
from bunny_envs.engine.records import Int32, Record

EVERY_SEAT = -1
"""All the seats, as a set with one bit for each."""


class Window(Record):
    """How far a reaction window has gone. Keep one in the state."""

    waiting: Int32  # one bit for each seat that has yet to be asked


@kernel
def open_window(state: BaseState, window: Window, first: int, eligible: int) -> bool:
    """Open `window`, and make the first eligible seat from `first` on the mover of `state`.

    `eligible` has one bit for each seat to ask. The result is False if there is none.
    """
    window.waiting = eligible & ((1 << state.players) - 1)
    return _ask_from(state, window, first)


@kernel
def ask_next(state: BaseState, window: Window) -> bool:
    """After the mover of `state` passes, ask the next seat of `window`. False if none is left."""
    return _ask_from(state, window, state.mover)


@kernel
def _ask_from(state: BaseState, window: Window, seat: int) -> bool:
    if window.waiting == 0:
        return False
    while not window.waiting >> seat & 1:
        seat = seat_after(state, seat)
    window.waiting &= ~(1 << seat)
    state.mover = seat
    return True
