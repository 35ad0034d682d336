"""Whole games played in compiled code, with the rules audited at every decision."""

from collections.abc import Callable
from enum import IntEnum
from typing import Annotated

from bunny_envs.engine.events import EVERYONE
from bunny_envs.engine.jit import address_of, call_void, copy_bytes, kernel
from bunny_envs.engine.jit.arrays import FloatRows, Floats, IntRows
from bunny_envs.engine.jit.log import LOG_LENGTH, Log
from bunny_envs.engine.piles import MAX_KINDS, Tally
from bunny_envs.engine.play import MAX_CODES, MAX_SEATS, BaseState, Moves, random_move
from bunny_envs.engine.records import Array, Grid, Int64, Record
from bunny_envs.engine.rng import Rng, random_below, random_bits, random_unit, seed_rng
from bunny_envs.runtime.state.history import MAX_EVENT_KINDS
from bunny_envs.runtime.state.layout import MAX_VIEW
from bunny_envs.runtime.state.program import (
    Opaque,
    Program,
    apply_one,
    checked_heuristic_move,
    deal_cards,
    forget,
    payoff,
    redraw,
    write_view,
)
from bunny_envs.runtime.state.states import States
from bunny_envs.runtime.state.store import Store, StoreDriver, program_of, slot_at, state_at
from bunny_envs.runtime.state.variant import Variant

MIXED = -1.0  # as a seat's noise: one of `_NOISES`, drawn for each game
_NOISES = (0.0, 0.0, 0.1, 0.3, 1.0)
_AGENT_STREAM = -2  # neither an episode's nor a resample's
LONGEST_TURN = 20_000  # decisions
_RESAMPLE_EVERY = 64  # decisions, on average
_MOVES_IN_BRANCH = 6


class Count(IntEnum):
    """What is counted in each game."""

    TURNS = 0
    DECISIONS = 1  # with a choice
    LEGAL = 2  # summed over those decisions
    STALLED = 3


class Branch(IntEnum):
    """What is being tried on a copy of the game."""

    NONE = 0
    RESAMPLE = 1
    NEW_MOVE = 2


class Audit(Record):
    """What a run is to do, how far it has got, and what it has met."""

    copies: Tally
    kinds: int
    noise: Annotated[Array[float], MAX_SEATS]  # each seat's chance of a random move
    drawn_noise: Annotated[Array[float], MAX_SEATS]  # the same in this game, with none `MIXED`
    seed: Int64
    moves: Int64
    branch: int
    logs: bool
    aborted: bool  # set by another thread
    codes: Annotated[Array[Int64], MAX_CODES]
    events: Annotated[Array[Int64], MAX_EVENT_KINDS]
    cards: Annotated[Grid[Int64], MAX_EVENT_KINDS, MAX_KINDS + 1]  # named in public, by event
    vector: Annotated[Array[float], MAX_VIEW]


def auditor(variant: Variant, audit: Audit) -> Callable[[int, IntRows, FloatRows], None]:
    """Compile a function that plays the deals from a seed on, into their counts and payoffs."""
    states = States(variant, 2)  # the game, and a copy for trying other moves
    optional = ("census", "heuristic", "forget", "redraw", "expose")
    variant.link(*(rule for rule in optional if getattr(variant.game, rule)))
    audit.logs = variant.game.has("events")
    play = _audit_games.driver.unchecked
    return lambda seed, *out: play(states.address, address_of(audit), seed, *out)


@StoreDriver
def _audit_games(address: int, at: int, seed: int, counts: IntRows, payoffs: FloatRows) -> None:
    store, audit = Store.at(address), Audit.at(at)
    state = state_at(store, 0)
    for game in range(len(counts)):
        if audit.aborted:
            return
        audit.seed = seed + game
        decisions, legal = _play_game(store, audit)
        counts[game, Count.TURNS] = program_of(store).max_turns - state.turns_left
        counts[game, Count.DECISIONS] = decisions
        counts[game, Count.LEGAL] = legal
        counts[game, Count.STALLED] = state.stalled
        _finish(program_of(store), state, audit, payoffs[game])


@kernel
def _play_game(store: Store, audit: Audit) -> tuple[int, int]:
    program, state, moves = program_of(store), state_at(store, 0), slot_at(store, 0).moves
    rng, noise, log = Rng.new(), audit.drawn_noise, Log.new()
    seed_rng(rng, audit.seed, _AGENT_STREAM)
    for seat in range(program.players):
        drawn = _NOISES[random_below(rng, len(_NOISES))]
        noise[seat] = drawn if audit.noise[seat] == MIXED else audit.noise[seat]

    audit.moves = decisions = legal = turn_started = 0
    deal_cards(program, state, moves, audit.seed, 0, address_of(log) if audit.logs else 0)
    if state.over:
        raise RuntimeError("The deal ended the game, with no decision")
    while not state.over:
        _inspect(program, state, moves, audit)
        _note_events(log, audit)
        if random_below(rng, _RESAMPLE_EVERY) == 0:
            _try_resample(store, audit, rng)
        for place in range(moves.count):
            if audit.codes[moves.codes[place]] == 0:
                _try_new_move(store, audit, moves.codes[place])
        if moves.count > 1:
            write_view(program, state, state.mover, address_of(audit.vector))
            decisions += 1
            legal += moves.count

        code = _choose(program, state, moves, rng, noise[state.mover])
        turns_left = state.turns_left
        audit.codes[code] += 1
        audit.moves += 1
        apply_one(program, state, moves, code)
        if state.turns_left < turns_left:
            turn_started = audit.moves
        if audit.moves - turn_started > LONGEST_TURN or state.turns_left < 0:
            raise RuntimeError("The game hangs: a turn never ends, or play goes past max_turns")
    _inspect(program, state, moves, audit)
    _note_events(log, audit)
    state.log = 0
    return decisions, legal


@kernel
def _choose(program: Program, state: BaseState, moves: Moves, rng: Rng, noise: float) -> int:
    if random_unit(rng) < noise or not program.heuristic:
        return random_move(moves, rng)
    return checked_heuristic_move(program, state, moves, rng)


@kernel
def _inspect(program: Program, state: BaseState, moves: Moves, audit: Audit) -> None:
    if program.census:
        tally = Tally.new()
        call_void(program.census, (state, Opaque.at(program.setup), tally))
        for card in range(audit.kinds):
            if tally.of[card] != audit.copies.of[card]:
                raise RuntimeError("A card was lost or duplicated")
    if not 0 <= state.mover < program.players:
        raise RuntimeError("The mover is not a seat at this table")
    for place in range(moves.count):
        code = moves.codes[place]
        if not 0 <= code < MAX_CODES or program.action_of[code] >= program.actions:
            raise RuntimeError("A legal move has no name in the spec's actions")
        for earlier in range(place):
            if moves.codes[earlier] == code:
                raise RuntimeError("A legal move is listed twice")


@kernel
def _note_events(log: Log, audit: Audit) -> None:
    for place in range(min(log.count, LOG_LENGTH)):
        entry = log.entries[place]
        audit.events[entry.kind] += 1
        for card in (entry.card, entry.other):
            if card >= audit.kinds:
                raise RuntimeError("An event names a card that is not in the spec's cards")
            if card >= 0 and entry.seen_by == EVERYONE:
                audit.cards[entry.kind, card] += 1
    log.count = 0


@kernel
def _try_resample(store: Store, audit: Audit, rng: Rng) -> None:
    """Look from any seat, then play a few moves from its resample."""
    program, twin = program_of(store), _branch(store)
    seat = random_below(rng, program.players)
    write_view(program, twin, seat, address_of(audit.vector))
    if program.expose:
        write_view(program, twin, seat, address_of(audit.vector), True)
    if program.forget:
        audit.branch = Branch.RESAMPLE
        forget(program, twin, seat)
        redraw(program, twin, slot_at(store, 1).moves, seat, random_bits(rng))
        _follow_branch(store, audit)


@kernel
def _try_new_move(store: Store, audit: Audit, code: int) -> None:
    """Play a move the first time it is legal, since some are too rare to be chosen as well."""
    audit.branch = Branch.NEW_MOVE
    audit.codes[code] += 1
    apply_one(program_of(store), _branch(store), slot_at(store, 1).moves, code)
    _follow_branch(store, audit)


@kernel
def _branch(store: Store) -> BaseState:
    """A copy of the game, in the spare row."""
    twin = state_at(store, 1)
    copy_bytes(address_of(twin), address_of(state_at(store, 0)), program_of(store).state_bytes)
    twin.log = 0
    return twin


@kernel
def _follow_branch(store: Store, audit: Audit) -> None:
    program, twin, moves = program_of(store), state_at(store, 1), slot_at(store, 1).moves
    rng = Rng.new()  # its own, so that a branch changes nothing in the game
    seed_rng(rng, audit.seed, audit.moves)
    for _ in range(_MOVES_IN_BRANCH):
        _inspect(program, twin, moves, audit)
        if not twin.over:
            apply_one(program, twin, moves, _choose(program, twin, moves, rng, 0.5))
    audit.branch = Branch.NONE


@kernel
def _finish(program: Program, state: BaseState, audit: Audit, payoffs: Floats) -> None:
    for seat in range(program.players):
        write_view(program, state, seat, address_of(audit.vector))
        payoffs[seat] = payoff(program, state, seat)
