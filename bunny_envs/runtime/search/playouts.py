"""Whole playouts in one compiled call, for searches that are written in Python."""

from bunny_envs.engine.jit.arrays import Ints
from bunny_envs.engine.play import is_allowed
from bunny_envs.engine.rng import Rng, seed_rng
from bunny_envs.runtime.state.program import apply_one, heuristic_move
from bunny_envs.runtime.state.store import Store, StoreDriver, program_of, slot_at, state_at


@StoreDriver
def play_out(address: int, rows: Ints, seed: int, call: int) -> None:
    """Finish each game with the heuristic, which must be linked, in every seat. Logs nothing."""
    store = Store.at(address)
    program = program_of(store)
    rng = Rng.new()
    seed_rng(rng, seed, call)
    for row in rows:
        state, moves = state_at(store, row), slot_at(store, row).moves
        while not state.over:
            code = heuristic_move(program, state, moves, rng)
            if not is_allowed(moves, code):
                raise RuntimeError("The heuristic chose an illegal move")
            apply_one(program, state, moves, code)
