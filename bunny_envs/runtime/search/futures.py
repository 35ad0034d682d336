"""Copies of a game that differ from it only in the luck that is still to come."""

import numpy as np

from bunny_envs.engine.jit import call_void
from bunny_envs.engine.rng import random_bits, seed_rng
from bunny_envs.runtime.state.program import Opaque
from bunny_envs.runtime.state.states import States
from bunny_envs.runtime.state.store import Store, StoreDriver, program_of, slot_at, state_at


@StoreDriver
def _renew_luck(address: int, count: int, seed: int) -> None:
    store = Store.at(address)
    program = program_of(store)
    for row in range(count):
        state = state_at(store, row)
        seed_rng(state.rng, seed, row)
        slot_at(store, row).seed = random_bits(state.rng)
        if program.shuffle_unseen:
            call_void(program.shuffle_unseen, (state, Opaque.at(program.setup)))


def sample_futures(states: States, rows: np.ndarray, count: int, seed: int) -> States:
    """`count` copies of each row, each with a new generator and its unseen cards in a new order.

    Unlike a resample, a copy keeps every seat's secrets. So given all that any seat has seen, it
    is exactly as likely as the real game.
    """
    if states.variant.game.shuffle_unseen:
        states.variant.link("shuffle_unseen")
    futures = states.take(np.repeat(rows, count))
    _renew_luck(futures, len(futures), seed)
    return futures
