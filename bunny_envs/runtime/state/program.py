"""A game as the drivers see it: the addresses of its compiled rules.

Drivers are compiled once and serve every game, so they know a state only as a `BaseState`.
"""

from typing import Annotated

from bunny_envs.engine.jit import (
    address_of,
    call_float,
    call_int,
    call_void,
    clear_bytes,
    kernel,
)
from bunny_envs.engine.play import MAX_CODES, MAX_SEATS, NOBODY, BaseState, Moves, is_allowed
from bunny_envs.engine.records import Array, Int8, Int64, Record
from bunny_envs.engine.rng import Rng, seed_rng
from bunny_envs.runtime.state.layout import Canvas, Packing, clear_view, digest, pack

_RESAMPLE_STREAM = -1  # no episode has this number


class Opaque(Record):
    """A record whose fields only the game knows."""

    first: bool


class Rules(Record):
    """The address of each rule that has been linked."""

    deal: Int64
    legal: Int64
    apply: Int64
    payoff: Int64
    observe: Int64
    expose: Int64
    forget: Int64
    redraw: Int64
    shuffle_unseen: Int64
    heuristic: Int64
    census: Int64


class Program(Rules):
    setup: Int64
    state_bytes: Int64
    players: int
    max_turns: int
    actions: int
    skip_forced: bool
    # Rules use fixed codes that fit the largest table; users see dense action numbers.
    action_of: Annotated[Array[int], MAX_CODES]
    code_of: Annotated[Array[int], MAX_CODES]
    view_packing: Packing
    secrets_packing: Packing
    payoff_scale: float
    forfeit_loss: float
    forfeit_gain: float
    team_of: Annotated[Array[Int8], MAX_SEATS]


@kernel
def rules_of(program: Program) -> Rules:
    """For a GPU, the linker replaces this. Code that runs there finds each rule through it."""
    return Rules.at(address_of(program))


@kernel
def list_moves(program: Program, state: BaseState, moves: Moves) -> None:
    moves.count = 0
    if not state.over:
        call_void(rules_of(program).legal, (state, Opaque.at(program.setup), moves))
        if moves.count == 0:
            raise RuntimeError("The rules gave the seat to decide no legal move")


@kernel
def apply_one(program: Program, state: BaseState, moves: Moves, code: int) -> None:
    """Play one legal code and list the next moves, forced or not."""
    call_void(rules_of(program).apply, (state, Opaque.at(program.setup), code))
    list_moves(program, state, moves)


@kernel
def advance(program: Program, state: BaseState, moves: Moves, code: int) -> None:
    """Play one legal code, then any forced moves that the options skip."""
    apply_one(program, state, moves, code)
    while moves.count == 1 and program.skip_forced:
        apply_one(program, state, moves, moves.codes[0])


@kernel
def clear_table(program: Program, state: BaseState, log: int) -> None:
    """The state that `deal` starts from, but for its generator."""
    clear_bytes(address_of(state), program.state_bytes)
    state.log = log
    state.players = program.players
    state.turns_left = program.max_turns
    state.forfeiter = NOBODY


@kernel
def deal_cards(
    program: Program, state: BaseState, moves: Moves, seed: int, episode: int, log: int
) -> None:
    """Deal, leaving the log attached and forced moves unplayed."""
    clear_table(program, state, log)
    seed_rng(state.rng, seed, episode)
    call_void(rules_of(program).deal, (state, Opaque.at(program.setup)))
    list_moves(program, state, moves)


@kernel
def same_team(program: Program, seat: int, other: int) -> bool:
    return program.team_of[seat] == program.team_of[other]


@kernel
def payoff(program: Program, state: BaseState, seat: int) -> float:
    """A seat's result; 0 while the game goes on."""
    if not state.over:
        return 0.0
    if state.forfeiter != NOBODY:
        lost = same_team(program, seat, state.forfeiter)
        return program.forfeit_loss if lost else program.forfeit_gain
    return call_float(rules_of(program).payoff, (state, Opaque.at(program.setup), seat))


@kernel
def unit_payoff(program: Program, state: BaseState, seat: int) -> float:
    """The payoff on a scale from -1 to 1, which the searches' constants are tuned for."""
    return payoff(program, state, seat) / program.payoff_scale


@kernel
def write_view(
    program: Program, state: BaseState, seat: int, target: int, secrets: bool = False
) -> None:
    """Write a seat's flat observation at an address, or else the `secrets` that it lacks."""
    canvas = Canvas.scratch()
    packing = program.secrets_packing if secrets else program.view_packing
    clear_view(packing, canvas)
    rule = program.expose if secrets else program.observe
    call_void(rule, (state, Opaque.at(program.setup), seat, canvas))
    pack(packing, canvas, target)


@kernel
def view_key(program: Program, state: BaseState, seat: int) -> int:
    """A hash of who a seat is and what it sees."""
    canvas = Canvas.scratch()
    clear_bytes(address_of(canvas), program.view_packing.view_bytes + 2)  # to a whole word
    call_void(program.observe, (state, Opaque.at(program.setup), seat, canvas))
    return digest(program.view_packing, canvas, seat)


@kernel
def forget(program: Program, state: BaseState, seat: int) -> None:
    state.log = 0  # a rule that raised leaves it attached
    call_void(program.forget, (state, Opaque.at(program.setup), seat))
    state.rng.counter = 0


@kernel
def redraw(program: Program, state: BaseState, moves: Moves, seat: int, seed: int) -> None:
    seed_rng(state.rng, seed, _RESAMPLE_STREAM)
    call_void(program.redraw, (state, Opaque.at(program.setup), seat))
    list_moves(program, state, moves)


@kernel
def heuristic_move(program: Program, state: BaseState, moves: Moves, rng: Rng) -> int:
    if moves.count == 1:
        return moves.codes[0]
    return call_int(rules_of(program).heuristic, (state, Opaque.at(program.setup), moves, rng))


@kernel
def checked_heuristic_move(program: Program, state: BaseState, moves: Moves, rng: Rng) -> int:
    code = heuristic_move(program, state, moves, rng)
    if not is_allowed(moves, code):
        raise RuntimeError("The heuristic chose an illegal move")
    return code
