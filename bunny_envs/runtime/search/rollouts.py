"""Many short games of a network against itself, with all but the network in compiled code.

A few games are in play at a time, each in a *lane*. A lane whose rollout ends takes up the next,
so the network always gets a full batch, and the games stay in the processor's cache.
"""

from collections.abc import Callable

import numpy as np

from bunny_envs.engine.jit import address_of, array_at, kernel
from bunny_envs.engine.jit.arrays import FloatRows, Floats, IntRows, Ints
from bunny_envs.engine.records import Int64, Record, dtype_of, new_records
from bunny_envs.engine.rng import Rng, random_unit, seed_rng
from bunny_envs.runtime.sampling import Softmax, sample_action
from bunny_envs.runtime.search.sparse import padded
from bunny_envs.runtime.state.history import VectorEncoder, write_observation
from bunny_envs.runtime.state.meters import count_simulated
from bunny_envs.runtime.state.program import same_team, unit_payoff
from bunny_envs.runtime.state.states import States
from bunny_envs.runtime.state.store import (
    MaskRoom,
    Store,
    StoreDriver,
    copy_position,
    play_action,
    program_of,
    slot_at,
    state_at,
    write_mask,
)

Network = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From `padded` observations, and the `LANE`, `ROLLOUT` and `SEAT` of each, to float32 rows of a
logit for each action and then a value."""

LANE, ROLLOUT, SEAT = range(3)
_TURN_BITS = 20  # room for the decisions of one turn, in the number of a random stream


class _RolloutLane(Record):
    rollout: Int64
    searcher: Int64
    first_turn: Int64  # the `turns_left` at its start
    turn: Int64
    step: Int64  # decisions so far in this turn
    horizon: Int64  # the place of the next one to reach
    played: Int64  # in all its rollouts


class _Queue(Record):
    lanes: Int64
    worlds: Int64
    history: Int64
    started: Int64


_LANE_BYTES = dtype_of(_RolloutLane).itemsize


@kernel
def move_draw(store: Store, row: int, step: int) -> float:
    """The uniform number that picks the move at that step of the row's turn.

    It depends on the world and the turn, and on nothing played before that turn. So rollouts in
    one world keep making the same choices where they can.
    """
    rng = Rng.new()
    seed_rng(rng, slot_at(store, row).seed, (state_at(store, row).turns_left << _TURN_BITS) + step)
    return random_unit(rng)


@kernel
def _sampled(store: Store, row: int, lane: _RolloutLane, logits: Floats) -> int:
    turn, room = state_at(store, row).turns_left, MaskRoom.scratch()
    lane.turn, lane.step = turn, lane.step + 1 if turn == lane.turn else 0
    mask = array_at(address_of(room), (int(program_of(store).actions),), np.int8)
    write_mask(store, row, mask)
    return sample_action(Softmax.scratch(), logits, mask, move_draw(store, row, lane.step))


@kernel
def _plays_on(
    store: Store, row: int, lane: _RolloutLane, outputs: Floats, horizons: Ints, returns: Floats
) -> bool:
    """Note the value at any horizon that is reached, and make a move if others remain."""
    state = state_at(store, row)
    if same_team(program_of(store), state.mover, lane.searcher):
        turns = lane.first_turn - state.turns_left
        while lane.horizon < len(horizons) and horizons[lane.horizon] <= turns:
            returns[lane.horizon] = min(max(outputs[program_of(store).actions], -1.0), 1.0)
            lane.horizon += 1
        if lane.horizon == len(horizons):
            return False
    return _survives(store, row, lane, _sampled(store, row, lane, outputs), returns)


@kernel
def _survives(store: Store, row: int, lane: _RolloutLane, action: int, returns: Floats) -> bool:
    """Play a move. If it ends the game, the payoff stands for every horizon that is left."""
    play_action(store, row, action)
    lane.played += 1
    state = state_at(store, row)
    if state.over:
        for place in range(lane.horizon, len(returns)):
            returns[place] = unit_payoff(program_of(store), state, lane.searcher)
    return not state.over


@StoreDriver
def _advance(
    address: int,
    queue_address: int,
    starts: IntRows,
    horizons: Ints,
    outputs: FloatRows,
    asked: IntRows,
    observations: FloatRows,
    returns: FloatRows,
) -> int:
    """Play the moves that the network chose, and write the next observations. Returns how many."""
    store, queue = Store.at(address), _Queue.at(queue_address)
    worlds, count = Store.at(queue.worlds), 0
    for place in range(len(outputs) if len(outputs) else len(asked)):
        row = asked[place, LANE] if len(outputs) else place
        lane, state = _RolloutLane.at(queue.lanes + row * _LANE_BYTES), state_at(store, row)
        live = len(outputs) > 0 and _plays_on(
            store, row, lane, outputs[place], horizons, returns[lane.rollout]
        )
        while not live and queue.started < len(starts):
            lane.rollout = queue.started
            queue.started += 1
            world, action = starts[lane.rollout, 0], starts[lane.rollout, 1]
            copy_position(store, row, worlds, world)
            slot_at(store, row).seed = slot_at(worlds, world).seed
            lane.searcher, lane.first_turn, lane.turn = state.mover, state.turns_left, -1
            lane.horizon = 0
            live = _survives(store, row, lane, action, returns[lane.rollout])
        if live:
            asked[count, LANE], asked[count, ROLLOUT] = row, lane.rollout
            asked[count, SEAT] = state.mover
            write_observation(store, queue.history, row, state.mover, observations[count])
            count += 1
    return count


def roll_out(
    worlds: States,
    rows: np.ndarray,
    actions: np.ndarray,
    horizons: np.ndarray,
    encoder: VectorEncoder,
    network: Network,
    lanes: int,
) -> np.ndarray:
    """What each action is worth to the mover in its row, of shape (rows, horizons).

    After the action, the network plays every seat. A horizon is a number of turns, in ascending
    order. Its result is the network's value at the first decision of the mover's team once that
    many turns have ended, or the payoff if the game ends first, in units of `payoff_scale`.
    A world's seed fixes the network's choices.
    """
    encoder.check(worlds)
    starts = np.stack([worlds.rows(rows), worlds.check(actions, rows)], axis=1)
    lanes = min(lanes, len(starts))
    games = States(worlds.variant, lanes, log=encoder.events > 0)
    notes, queue = new_records(_RolloutLane, lanes), _Queue.new()
    queue.lanes, queue.worlds = address_of(notes), worlds.address
    queue.history = encoder.history_address
    asked = np.zeros((lanes, 3), np.int64)
    observations = np.zeros((lanes, padded(encoder.size)), np.float32)
    returns = np.empty((len(starts), len(horizons)), np.float32)
    outputs, plan = observations[:0], (address_of(queue), starts, horizons)
    while count := _advance(games, *plan, outputs, asked, observations, returns):
        outputs = network(observations[:count], asked[:count])
        if len(outputs) != count or outputs.shape[1] <= worlds.variant.num_actions:
            raise ValueError(f"Outputs of shape {outputs.shape} are not logits and a value")
    count_simulated(int(notes["played"].sum()))
    return returns
