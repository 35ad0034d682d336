"""Information-set Monte Carlo tree search, compiled, for any game.

Each iteration plays in a world redrawn from what the searching seat knows. A node is one seat's
view, so no seat in the tree acts on cards that it cannot see, and each is credited with its own
payoff. Beyond the tree every seat plays the heuristic.

The root spends its iterations by sequential halving, and tries its moves in the same worlds, so
that the luck of the deal cancels. Deeper nodes choose by PUCT, leaning to the heuristic's move.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np

from bunny_envs._support.memory import allocating
from bunny_envs._support.threads import in_threads
from bunny_envs.engine.jit import address_of, clear_bytes, copy_bytes, kernel
from bunny_envs.engine.jit.arrays import FloatRows, Ints
from bunny_envs.engine.play import MAX_MOVES, MAX_SEATS, BaseState, Moves
from bunny_envs.engine.records import Array, Int32, Int64, Record, dtype_of, new_records
from bunny_envs.engine.rng import Rng, random_bits, seed_rng
from bunny_envs.runtime.state.meters import count_simulated
from bunny_envs.runtime.state.program import (
    Program,
    apply_one,
    forget,
    heuristic_move,
    redraw,
    unit_payoff,
    view_key,
)
from bunny_envs.runtime.state.states import States
from bunny_envs.runtime.state.store import Store, StoreDriver, program_of, slot_at, state_at
from bunny_envs.runtime.state.variant import Variant

MAX_DEPTH = 64
EDGES_PER_NODE = 16  # on average; a tree that needs more stops growing
_BRIEF_ITERATIONS = 10_000  # so few that Ctrl-C can wait for them
EXPLORATION = 2.0
HEURISTIC_PRIOR = 0.7  # a node's prior on the heuristic's move; the rest is spread evenly
HEURISTIC_LEAD = 0.5  # at the root, a move must beat the heuristic's by this / sqrt(visits)


class SearchNode(Record):
    key: Int64  # 0 while the slot is free
    first_edge: Int32
    edge_count: Int32
    visits: Int32
    favourite: Int32  # the place of the heuristic's move


class Edge(Record):
    visits: Int32
    total: float  # of the payoffs to the seat that chose it


class SearchTree(Record):
    """One thread's working memory. The addresses are of arrays that Python owns."""

    nodes: Int64  # a hash table that is never more than half full
    edges: Int64
    known: Int64  # the root state, less all that its mover does not know
    world: Int64
    node_capacity: Int64  # a power of two
    edge_capacity: Int64
    edges_used: Int64
    decisions: Int64  # unforced ones played, in all searches so far
    depth: int
    aborted: bool  # set by another thread
    path: Annotated[Array[Int32], MAX_DEPTH]  # the edges of this iteration
    choosers: Annotated[Array[int], MAX_DEPTH]
    payoffs: Annotated[Array[float], MAX_SEATS]


class Root(Record):
    """The race between the root's moves. `order` lists their places, best first."""

    favourite: int
    order: Annotated[Array[int], MAX_MOVES]
    edges: Annotated[Array[Edge], MAX_MOVES]


_NODE_BYTES = dtype_of(SearchNode).itemsize
_EDGE_BYTES = dtype_of(Edge).itemsize


class SearchResult(NamedTuple):
    actions: np.ndarray
    visits: np.ndarray  # for each row and action
    values: np.ndarray  # the mean payoff of those visits


def search_rows(
    states: States, rows: np.ndarray, seeds: np.ndarray, iterations: int, threads: int
) -> SearchResult:
    """Search each of these checked rows, with the seed beside it. Ctrl-C stops it at once."""
    states.variant.link("forget", "redraw", "heuristic")
    run = _search_rows.bound(states)
    actions = np.empty(len(rows), np.int64)
    visits, values = np.zeros((2, len(rows), states.variant.num_actions), np.float32)
    nodes, edges = 2 << iterations.bit_length(), EDGES_PER_NODE * iterations + MAX_MOVES
    threads = max(min(threads, len(rows)), 1)
    needed = threads * (nodes * _NODE_BYTES + edges * _EDGE_BYTES)
    with allocating(needed, f"ismcts:{iterations} with threads={threads}"):
        spaces = [_new_tree(states.variant, nodes, edges) for _ in range(threads)]
    unused = spaces.copy()

    def work(start: int, stop: int) -> None:
        share, tree = slice(start, stop), address_of(unused.pop()[0])
        out = actions[share], visits[share], values[share]
        run(tree, rows[share], seeds[share], iterations, *out)

    def abort() -> None:
        for tree, _ in spaces:
            tree.aborted = True

    with states.lock:
        is_long = len(rows) * iterations > _BRIEF_ITERATIONS
        in_threads(work, len(rows), threads, abort if is_long else None)
    first_moves = int(visits.sum(dtype=np.float64))
    count_simulated(first_moves + sum(int(tree.decisions) for tree, _ in spaces))
    return SearchResult(actions, visits, values * states.variant.payoff_scale)


def _new_tree(variant: Variant, nodes: int, edges: int) -> tuple[SearchTree, object]:
    """A `SearchTree`, and the arrays that it points to, which must be kept as long as it is."""
    tree, states = SearchTree.new(), new_records(variant.game.state, 2)
    arrays = new_records(SearchNode, nodes), new_records(Edge, edges), states, states[1:]
    tree.nodes, tree.edges, tree.known, tree.world = map(address_of, arrays)
    tree.node_capacity, tree.edge_capacity = nodes, edges
    return tree, arrays


@StoreDriver
def _search_rows(
    address: int,
    workspace: int,
    rows: Ints,
    seeds: Ints,
    iterations: int,
    actions: Ints,
    visits: FloatRows,
    values: FloatRows,
) -> None:
    store, tree = Store.at(address), SearchTree.at(workspace)
    program = program_of(store)
    for index in range(len(rows)):
        state, moves = state_at(store, rows[index]), slot_at(store, rows[index]).moves
        if tree.aborted:
            return
        root = Root.new()
        if moves.count > 1:
            plant(program, tree, state)
            search(program, tree, root, moves, seeds[index], iterations)
        actions[index] = program.action_of[moves.codes[root.order[0]]] if moves.count else 0
        for place in range(moves.count):
            action, edge = program.action_of[moves.codes[place]], root.edges[place]
            visits[index, action] = edge.visits
            values[index, action] = edge.total / max(edge.visits, 1)


@kernel
def plant(program: Program, tree: SearchTree, state: BaseState) -> None:
    """Start an empty tree. From here on, the true state is out of reach."""
    clear_bytes(tree.nodes, tree.node_capacity * _NODE_BYTES)
    tree.edges_used = 0
    copy_bytes(tree.known, address_of(state), program.state_bytes)
    forget(program, BaseState.at(tree.known), state.mover)


@kernel
def search(
    program: Program, tree: SearchTree, root: Root, moves: Moves, seed: int, iterations: int
) -> None:
    """Sequential halving: each round shares out its iterations and drops the worse half."""
    rng, scratch = Rng.new(), Moves.scratch()
    imagine(program, tree, scratch, rng, seed, 0)
    root.favourite = place_of(moves, heuristic_move(program, BaseState.at(tree.world), moves, rng))
    for place in range(moves.count):
        root.order[place] = (root.favourite + place) % moves.count

    racing = min(moves.count, iterations)
    while racing > 1:
        rounds = math.ceil(math.log2(racing))
        for _ in range(min(max(iterations // (racing * rounds), 1), iterations // racing)):
            for rank in range(racing):
                edge = root.edges[root.order[rank]]
                imagine(program, tree, scratch, rng, seed, edge.visits)
                simulate(program, tree, scratch, rng, moves.codes[root.order[rank]])
                edge.visits += 1
                edge.total += tree.payoffs[BaseState.at(tree.known).mover]
            iterations -= racing
            if tree.aborted:
                return
        rank_moves(root, racing)
        racing = (racing + 1) // 2


@kernel
def rank_moves(root: Root, racing: int) -> None:
    for rank in range(1, racing):
        place = root.order[rank]
        while rank > 0 and standing(root, place) > standing(root, root.order[rank - 1]):
            root.order[rank] = root.order[rank - 1]
            rank -= 1
        root.order[rank] = place


@kernel
def standing(root: Root, place: int) -> float:
    edge = root.edges[place]
    lead = HEURISTIC_LEAD * math.sqrt(edge.visits) if place == root.favourite else 0.0
    return edge.total + lead  # the moves still racing have equal visits


@kernel
def imagine(
    program: Program, tree: SearchTree, moves: Moves, rng: Rng, seed: int, number: int
) -> None:
    """Set up this search's world with that number."""
    seed_rng(rng, seed, number)
    copy_bytes(tree.world, tree.known, program.state_bytes)
    world = BaseState.at(tree.world)
    redraw(program, world, moves, world.mover, random_bits(rng))


@kernel
def simulate(program: Program, tree: SearchTree, moves: Moves, rng: Rng, code: int) -> None:
    """Play a root move, walk the tree, add a node, play the game out, and credit the path."""
    world = BaseState.at(tree.world)
    tree.depth = 0
    in_tree = True
    apply_one(program, world, moves, code)
    while not world.over:
        tree.decisions += moves.count > 1
        code = heuristic_move(program, world, moves, rng)
        if in_tree and moves.count > 1:
            place, in_tree = visit(program, tree, moves, code)
            code = moves.codes[place]
        apply_one(program, world, moves, code)

    for seat in range(program.players):
        tree.payoffs[seat] = unit_payoff(program, world, seat)
    for step in range(tree.depth):
        edge = edge_at(tree, tree.path[step])
        edge.visits += 1
        edge.total += tree.payoffs[tree.choosers[step]]


@kernel
def visit(program: Program, tree: SearchTree, moves: Moves, suggested: int) -> tuple[int, bool]:
    """The place of the move to play at the mover's node, and whether the walk goes on."""
    world = BaseState.at(tree.world)
    key = view_key(program, world, world.mover) | 1
    node = find_node(tree, key, moves.count)
    is_new = node.key == 0
    if is_new:
        if tree.edges_used + moves.count > tree.edge_capacity:
            return place_of(moves, suggested), False
        node.key, node.first_edge, node.edge_count = key, tree.edges_used, moves.count
        node.favourite = place_of(moves, suggested)
        clear_bytes(tree.edges + tree.edges_used * _EDGE_BYTES, moves.count * _EDGE_BYTES)
        tree.edges_used += moves.count
    place = node.favourite if is_new else select(tree, node)
    node.visits += 1
    tree.path[tree.depth] = node.first_edge + place
    tree.choosers[tree.depth] = world.mover
    tree.depth += 1
    return place, not is_new and tree.depth < MAX_DEPTH


@kernel
def find_node(tree: SearchTree, key: int, edge_count: int) -> SearchNode:
    """The node with this key, or the free slot where it belongs."""
    slot = key >> 32
    while True:
        node = SearchNode.at(tree.nodes + (slot & (tree.node_capacity - 1)) * _NODE_BYTES)
        if node.key == 0 or (node.key == key and node.edge_count == edge_count):
            return node
        slot += 1


@kernel
def select(tree: SearchTree, node: SearchNode) -> int:
    """PUCT. Each move starts with one imagined visit at the node's mean."""
    total = 0.0
    for place in range(node.edge_count):
        total += edge_at(tree, node.first_edge + place).total
    mean, urge = total / node.visits, EXPLORATION * math.sqrt(node.visits)
    best, best_score = 0, -np.inf
    for place in range(node.edge_count):
        edge = edge_at(tree, node.first_edge + place)
        prior = (1 - HEURISTIC_PRIOR) / node.edge_count
        prior += HEURISTIC_PRIOR * (place == node.favourite)
        score = (edge.total + mean + urge * prior) / (edge.visits + 1)
        if score > best_score:
            best, best_score = place, score
    return best


@kernel
def edge_at(tree: SearchTree, index: int) -> Edge:
    return Edge.at(tree.edges + index * _EDGE_BYTES)


@kernel
def place_of(moves: Moves, code: int) -> int:
    for place in range(moves.count):
        if moves.codes[place] == code:
            return place
    raise RuntimeError("The heuristic chose an illegal move")
