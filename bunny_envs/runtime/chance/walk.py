"""The compiled loops that play a step with every tape.

A *step* is the deal or one action, with the chance and the forced moves that follow it. A *node*
is the history after a step. It is a row of numbers with no state, so a visit replays its path.
"""

from enum import IntEnum
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from bunny_envs.engine.events import card_seen
from bunny_envs.engine.jit import address_of, array_at, call_void, clear, copy, kernel
from bunny_envs.engine.jit.arrays import IntRows, Ints
from bunny_envs.engine.jit.log import LOG_LENGTH, Entry, Log
from bunny_envs.engine.play import NOBODY
from bunny_envs.engine.records import Array, Int32, Int64, Record
from bunny_envs.engine.rng import Rng, mix
from bunny_envs.runtime.chance.tape import LAST, MAX_SPAN, Tape, load_tape
from bunny_envs.runtime.state.history import LEFT_OUT, History
from bunny_envs.runtime.state.layout import MAX_VIEW
from bunny_envs.runtime.state.program import (
    Opaque,
    Program,
    advance,
    checked_heuristic_move,
    clear_table,
    list_moves,
    payoff,
    write_view,
)
from bunny_envs.runtime.state.store import (
    RowLog,
    Store,
    StoreDriver,
    copy_position,
    log_address,
    play_action,
    program_of,
    slot_at,
    state_at,
)

DoubleRows = Annotated[NDArray[np.float64], np.float64, 2]

DEAL = -1
"""The action of the first step."""
ROOT = 0
"""The node before the deal."""
MAX_TAPES = 4_000_000  # of the deal, or of one decision. Ten different cards have 3,628,800
MAX_DEPTH = 500


class Node(IntEnum):
    """The columns of a node. All from `POSITION` on are 64-bit hashes."""

    PARENT = 0
    ACTION = 1
    TAPE = 2
    MOVER = 3  # NOBODY once the game is over
    POSITION = 4  # the step, the state and the memories; 0 if the step had only one tape
    VIEW = 5  # the mover's observation and legal moves
    INFORMATION = 6  # that and the mover's memory: its information state
    MEMORY = 7  # + seat: its own decisions, and the events as it saw them


class Weight(IntEnum):
    """The columns of a node's fractions."""

    CHANCE = 0  # of its tape
    PAYOFF = 1  # + seat


class Lister(Record):
    """What the loops need beside their games."""

    program: Int64  # like the variant's, but with taped rules
    bench: Int64  # a `Store` with one scratch row and a log
    live: Int64  # a mask of the state's bits that can still matter
    history: History  # says which parts of each event are told
    tape: Tape  # the latest
    path: Annotated[Array[Int64], MAX_DEPTH + 1]
    seen: Annotated[Array[Int32], MAX_VIEW + 2]


@kernel
def _fold(digest: int, number: int) -> int:
    return int(np.int64(mix(mix(np.uint64(digest) + np.uint64(1)) + np.uint64(number))))


@kernel
def _fold_words(digest: int, address: int, mask: int, count: int) -> int:
    """Most words are zero, and are skipped. `address` and `mask` are where the two arrays lie."""
    words, masks = array_at(address, (count,), np.int64), array_at(mask, (count,), np.int64)
    for place in range(count):
        word = words[place] & masks[place]
        if word != 0:
            digest = _fold(digest + place, word)
    return digest


@kernel
def _step(lister: Lister, games: Store, row: int, action: int, number: int) -> None:
    """Play a step in a row, with the tape of this number."""
    store = Store.new()
    copy(store, games)
    store.program = lister.program
    program, state, moves = program_of(store), state_at(store, row), slot_at(store, row).moves
    counter, log = state.rng.counter, log_address(store, row)
    if action == DEAL:
        if log:
            clear(RowLog.at(log))
        clear_table(program, state, log)
        load_tape(lister.tape, number, state.rng)
        call_void(program.deal, (state, Opaque.at(program.setup)))
        list_moves(program, state, moves)
        if moves.count == 1 and program.skip_forced:
            advance(program, state, moves, moves.codes[0])
        state.log = 0
    else:
        load_tape(lister.tape, number, state.rng)
        play_action(store, row, action)
    if state.rng.counter != np.uint64(address_of(lister.tape)):
        raise NotImplementedError("its rules write to the generator")
    state.rng.counter = counter


@kernel
def _replay(lister: Lister, store: Store, row: int, nodes: IntRows, node: int) -> None:
    depth = 0
    while node != ROOT:
        lister.path[depth], node = node, nodes[node, Node.PARENT]
        depth += 1
    for place in range(depth - 1, -1, -1):
        node = lister.path[place]
        _step(lister, store, row, nodes[node, Node.ACTION], nodes[node, Node.TAPE])


@kernel
def _as_told(history: History, entry: Entry, viewer: int) -> int:
    """All that an event's wording tells a seat, as one number."""
    parts = history.parts[entry.kind]
    number = entry.amount * (parts.amount != LEFT_OUT) << 8 | entry.kind
    number = number << 8 | (entry.seat + 1) * (parts.seat != LEFT_OUT)
    number = number << 8 | (entry.target + 1) * (parts.target != LEFT_OUT)
    card, other = card_seen(entry, entry.card, viewer), card_seen(entry, entry.other, viewer)
    number = number << 8 | max(card + 1, 0) * (parts.card != LEFT_OUT)
    return number << 8 | max(other + 1, 0) * (parts.other != LEFT_OUT)


@kernel
def _remember(lister: Lister, parent: Ints, since: int, child: Ints) -> None:
    """Each seat's memory after the step that the scratch row has just played."""
    scratch = Store.at(lister.bench)
    for seat in range(program_of(scratch).players):
        memory = parent[Node.MEMORY + seat]
        if seat == parent[Node.MOVER]:
            memory = _fold(parent[Node.INFORMATION], child[Node.ACTION])
        if scratch.logs:
            log = Log.at(scratch.logs)
            if log.count - since > LOG_LENGTH:
                raise NotImplementedError("one step has more events than a log holds")
            for number in range(since, log.count):
                told = _as_told(lister.history, log.entries[number % LOG_LENGTH], seat)
                memory = _fold(memory, told)
        child[Node.MEMORY + seat] = memory


@kernel
def _describe(lister: Lister, child: Ints) -> None:
    """Fill in what the scratch row shows, once the memories are there."""
    scratch = Store.at(lister.bench)
    program, state, moves = program_of(scratch), state_at(scratch, 0), slot_at(scratch, 0).moves
    child[Node.MOVER] = NOBODY if state.over else state.mover
    child[Node.POSITION] = child[Node.VIEW] = child[Node.INFORMATION] = 0
    if lister.tape.span > 1:
        digest = _fold(child[Node.PARENT], child[Node.ACTION])
        for seat in range(program.players):
            digest = _fold(digest, child[Node.MEMORY + seat])
        words = program.state_bytes // 8
        child[Node.POSITION] = _fold_words(digest, address_of(state), lister.live, words)
    if not state.over:
        length, digest = program.view_packing.length, _fold(-2, state.mover)
        view = address_of(lister.seen)
        write_view(program, state, state.mover, view)
        lister.seen[length] = 0  # to a whole word
        for place in range(moves.count):  # a sum, since a mask has no order
            digest += _fold(-1, moves.codes[place])
        child[Node.VIEW] = _fold_words(digest, view, view, (length + 1) // 2)
        child[Node.INFORMATION] = _fold(child[Node.MEMORY + state.mover], child[Node.VIEW])


@kernel
def _branch(
    lister: Lister,
    source: Store,
    nodes: IntRows,
    node: int,
    action: int,
    children: IntRows,
    weights: DoubleRows,
    count: int,
    stop: int,
) -> int:
    """From the game in `source`, write a child for each tape of a step. It gives the new count."""
    scratch, number = Store.at(lister.bench), 0
    program = program_of(scratch)
    since = Log.at(source.logs).count if source.logs and action != DEAL else 0
    while number != LAST:
        copy_position(scratch, 0, source, 0)
        _step(lister, scratch, 0, action, number)
        if count == stop or lister.tape.span > MAX_SPAN:
            raise OverflowError
        child = children[count]
        child[Node.PARENT], child[Node.ACTION], child[Node.TAPE] = node, action, number
        _remember(lister, nodes[node], since, child)
        _describe(lister, child)
        weights[count, Weight.CHANCE] = lister.tape.chance
        for seat in range(program.players):
            weights[count, Weight.PAYOFF + seat] = payoff(program, state_at(scratch, 0), seat)
        number, count = lister.tape.following, count + 1
    return count


@StoreDriver
def list_children(
    address: int, own: int, nodes: IntRows, parents: Ints, children: IntRows, weights: DoubleRows
) -> int:
    """Write the children of as many `parents` as surely fit, and count them. Row 0 is used."""
    lister, store, count = Lister.at(own), Store.at(address), 0
    moves = slot_at(store, 0).moves
    for node in parents:
        stop = count + MAX_TAPES
        if stop > len(children):
            break
        _replay(lister, store, 0, nodes, node)
        for place in range(1 if node == ROOT else moves.count):
            action = DEAL if node == ROOT else program_of(store).action_of[moves.codes[place]]
            count = _branch(lister, store, nodes, node, action, children, weights, count, stop)
    return count


@StoreDriver
def list_step(
    address: int, own: int, root: IntRows, action: int, children: IntRows, weights: DoubleRows
) -> int:
    """Write the children of one step from the game in row 0, and count them."""
    store = Store.at(address)
    return _branch(Lister.at(own), store, root, ROOT, action, children, weights, 0, len(children))


@StoreDriver
def play_step(address: int, own: int, action: int, number: int) -> None:
    _step(Lister.at(own), Store.at(address), 0, action, number)


@StoreDriver
def replay_rows(address: int, own: int, nodes: IntRows, wanted: Ints) -> None:
    for row in range(len(wanted)):
        _replay(Lister.at(own), Store.at(address), row, nodes, wanted[row])


@StoreDriver
def weigh_heuristic(address: int, own: int, out: DoubleRows) -> None:
    """Add up the chance of each of the taped heuristic's actions, in each row."""
    lister, store, generator = Lister.at(own), Store.at(address), Rng.new()
    program, tape = Program.at(lister.program), lister.tape
    for row in range(len(out)):
        state, moves, number, count = state_at(store, row), slot_at(store, row).moves, 0, 0
        while number != LAST:
            load_tape(tape, number, generator)
            code = checked_heuristic_move(program, state, moves, generator)
            out[row, program.action_of[code]] += tape.chance
            number, count = tape.following, count + 1
            if count * len(out) > MAX_TAPES or tape.span > MAX_SPAN:
                raise OverflowError
