"""The compiled hot paths: one call for an AEC step, and one for a whole batch's step."""

from bunny_envs.engine.arrays import Flags, FloatBlocks, FloatRows, Floats, Ints, Mask, Masks
from bunny_envs.engine.jit import address_of, clear, driver
from bunny_envs.engine.program import payoff, write_view
from bunny_envs.engine.store import (
    Store,
    forfeit,
    is_legal,
    play_action,
    program_of,
    slot_at,
    start_episode,
    state_at,
    write_mask,
)
from bunny_envs.envs.history import write_observation

ILLEGAL = -1
FINISHED = -2


@driver
def step_one(address: int, action: int, observation: Floats, mask: Mask) -> int:
    """Play in row 0. Returns `ILLEGAL`, `FINISHED`, or the next mover, whose view it writes."""
    store = Store.at(address)
    if not is_legal(store, 0, action):
        return ILLEGAL
    play_action(store, 0, action)
    state = state_at(store, 0)
    if state.over:
        return FINISHED
    write_view(program_of(store), state, state.mover, address_of(observation))
    write_mask(store, 0, mask)
    return state.mover


@driver
def step_batch(
    address: int,
    history: int,
    start: int,
    stop: int,
    actions: Ints,
    observations: FloatRows,
    masks: Masks,
    seats: Ints,
    rewards: FloatRows,
    done: Flags,
    stalled: Flags,
    finals: FloatBlocks,
) -> None:
    """Step a range of rows, restarting finished games. `finals` may have no rows."""
    store = Store.at(address)
    program = program_of(store)
    clear(rewards[start:stop])
    for row in range(start, stop):
        state = state_at(store, row)
        if is_legal(store, row, actions[row]):
            play_action(store, row, actions[row])
        else:
            forfeit(store, row)
        done[row] = state.over
        stalled[row] = state.stalled
        if state.over:
            for seat in range(program.players):
                rewards[row, seat] = payoff(program, state, seat)
                if len(finals):
                    write_observation(store, history, row, seat, finals[row, seat])
            slot_at(store, row).episode += 1
            start_episode(store, row)
        seats[row] = state.mover
        write_observation(store, history, row, state.mover, observations[row])
        write_mask(store, row, masks[row])
