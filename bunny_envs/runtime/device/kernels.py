"""What one GPU thread does for one game. All of it is built from the CPU's own row kernels."""

from bunny_envs.engine.jit import address_of
from bunny_envs.engine.jit.arrays import Flags, FloatRows, Floats, Ints, Masks
from bunny_envs.engine.play import random_move
from bunny_envs.engine.rng import Rng, seed_rng, skip_draws
from bunny_envs.runtime.device.parallel import parallel
from bunny_envs.runtime.search.rollouts import move_draw
from bunny_envs.runtime.state import drivers
from bunny_envs.runtime.state.history import History, mark_history
from bunny_envs.runtime.state.program import payoff
from bunny_envs.runtime.state.store import (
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

_DRAWS_APART = 2**32  # far more than one move of a heuristic takes


@parallel("deal", "legal", "apply", "payoff")
def play_games(
    start: int,
    stop: int,
    address: int,
    forfeits: bool,
    restarts: bool,
    actions: Ints,
    rewards: FloatRows,
    done: Flags,
    stalled: Flags,
    illegal: Flags,
) -> None:
    """Play an action in each game that goes on. With no actions, it only restarts games."""
    store = Store.at(address)
    program = program_of(store)
    for row in range(start, stop):
        state = state_at(store, row)
        if len(actions):
            legal = is_legal(store, row, actions[row])
            illegal[row] = not legal
            done[row] = stalled[row] = False  # they stay so if a rule raises
            if legal:
                play_action(store, row, actions[row])
            elif forfeits and not state.over and 0 <= actions[row] < program.actions:
                forfeit(store, row)
            done[row] = state.over
            stalled[row] = state.stalled
            for seat in range(program.players):
                rewards[row, seat] = payoff(program, state, seat)
        if restarts and state.over:
            slot_at(store, row).episode += 1
            start_episode(store, row)


@parallel()
def add_history(
    start: int, stop: int, address: int, history: int, rows: Ints, seats: Ints, out: FloatRows
) -> None:
    """Mark the events in vectors that hold zeros for them."""
    for place in range(start, stop):
        mark_history(Store.at(address), History.at(history), rows[place], seats[place], out[place])


@parallel()
def mark_masks(start: int, stop: int, address: int, rows: Ints, masks: Masks) -> None:
    """Set the legal actions in zeroed masks."""
    for place in range(start, stop):
        mark_moves(Store.at(address), rows[place], address_of(masks[place]))


draw_uniforms = parallel()(drivers.draw_uniforms)


@parallel()
def draw_for_moves(
    start: int, stop: int, address: int, rows: Ints, steps: Ints, out: Floats
) -> None:
    for place in range(start, stop):
        out[place] = move_draw(Store.at(address), rows[place], steps[place])


@parallel()
def random_actions(
    start: int, stop: int, address: int, rows: Ints, seed: int, call: int, out: Ints
) -> None:
    """Each place takes the draw that it has on the CPU, where they are drawn in turn."""
    store, rng = Store.at(address), Rng.new()
    for place in range(start, stop):
        seed_rng(rng, seed, call)
        skip_draws(rng, place)
        moves = slot_at(store, rows[place]).moves
        out[place] = program_of(store).action_of[random_move(moves, rng)] if moves.count else 0


@parallel("heuristic")
def heuristic_actions(
    start: int, stop: int, address: int, rows: Ints, seed: int, call: int, out: Ints
) -> None:
    """A heuristic takes any number of draws, so each place has a stretch of its own."""
    rng = Rng.new()
    for place in range(start, stop):
        seed_rng(rng, seed, call)
        skip_draws(rng, place * _DRAWS_APART)
        out[place] = 0  # it stays so if the heuristic raises
        out[place] = drivers.heuristic_action(Store.at(address), rows[place], rng)
