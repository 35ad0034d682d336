"""A small game's whole tree, and from it the sequence form that best responses need."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from bunny_envs.engine.game import Game
from bunny_envs.engine.play import NOBODY
from bunny_envs.games import make_variant
from bunny_envs.runtime.chance.steps import Children, Steps, too_large
from bunny_envs.runtime.chance.walk import MAX_DEPTH, MAX_TAPES, ROOT, Node, Weight
from bunny_envs.runtime.state.variant import CORE_RULES, Variant

MAX_HISTORIES = 30_000_000  # divided by the number of players. It keeps memory under 4 GB
_SAMPLED = 256  # nodes of each level, for an estimate
_SAMPLED_IN_DEBUG_MODE = 8
_HOPELESS = 1e15
_ROUNDING = 1e-6


class Decisions(NamedTuple):
    """Each information state. They are in order of how often their seat has decided before."""

    seats: np.ndarray
    parents: np.ndarray  # the seat's sequence that leads here
    views: np.ndarray  # a hash of the observation and the mask
    examples: np.ndarray  # the first node that is in it, and the last
    rounds: list[slice]  # those with no earlier decision, with one, and so on
    starts: np.ndarray  # its first sequence. One more ends the last


class Endings(NamedTuple):
    """Each finished history."""

    chances: np.ndarray  # the probability of its chance outcomes
    payoffs: np.ndarray  # for each seat
    sequences: np.ndarray  # each seat's last


class Tree:
    """Every history of a small game. `game_tree` makes one.

    Attributes:
        variant: The game and its options.
        histories: The number of decisions and endings.
        information_states: The number of decisions that a seat with perfect recall can tell apart.
        depth: The most decisions in one game.
        most_outcomes: The most outcomes that chance has in one step.
        utility_sum: What the payoffs of every ending sum to, or None if that varies.
        payoff_range: The lowest payoff of any ending, and the highest.
    """

    def __init__(self, variant: Variant) -> None:
        self.variant, self.steps = variant, Steps(variant)
        (self.deals,) = self.steps.children(self.steps.root(), np.array([ROOT]))
        _check_size(self.steps, self.deals)
        self.nodes, levels = _grow(self.steps, self.deals)
        self.histories, self.depth = sum(len(level.parents) for level in levels), len(levels) - 1
        self.most_outcomes = max(level.most_outcomes for level in levels)
        self._sequence_form(levels)
        self.information_states = len(self.decisions.seats)
        sums = self.endings.payoffs.sum(axis=1)
        total = float(sums[0]) if abs(sums[0]) > _ROUNDING else 0.0
        self.utility_sum = total if np.ptp(sums) < _ROUNDING else None
        self.payoff_range = float(self.endings.payoffs.min()), float(self.endings.payoffs.max())

    def _sequence_form(self, levels: "list[_Level]") -> None:
        """A sequence is an information state with one of its actions. The last number is none."""
        nodes, width = self.nodes, self.variant.num_actions
        decisions, owners = _decisions(nodes, levels, self.variant.players)
        moves = [owners[level.parents] * width + level.actions for level in levels[1:]]
        known = np.unique(np.concatenate([np.unique(each) for each in moves] or [owners[:0]]))
        self.actions = known % width
        starts = np.searchsorted(known, np.arange(len(decisions.seats) + 1) * width)

        chances = np.ones(len(nodes))
        latest = np.full((len(nodes), self.variant.players), len(known), np.int32)
        endings = []
        for level, move in zip(levels, [None, *moves], strict=True):
            chance, sequences = chances[level.parents] * level.chances, latest[level.parents]
            if move is not None:
                movers = nodes[level.parents, Node.MOVER]
                sequences[np.arange(len(move)), movers] = np.searchsorted(known, move)
            chances[level.places], latest[level.places] = chance[level.live], sequences[level.live]
            endings.append((chance[~level.live], level.payoffs, sequences[~level.live]))
        self.endings = Endings(*map(np.concatenate, zip(*endings, strict=True)))
        parents = latest[decisions.examples[:, 0], decisions.seats]
        self.decisions = decisions._replace(parents=parents, starts=starts)


class _Level(NamedTuple):
    """The histories with the same number of steps."""

    parents: np.ndarray
    actions: np.ndarray
    chances: np.ndarray
    live: np.ndarray
    places: slice  # of the live ones, among the nodes
    payoffs: np.ndarray  # of the others
    most_outcomes: int


def _limit(variant: Variant) -> int:
    return MAX_HISTORIES // variant.players


def _about(number: float) -> str:
    if number < 1e9:
        return f"about {float(f'{number:.2g}'):,.0f}"
    return f"about 10^{math.log10(number):.0f}"


def _too_many(variant: Variant, size: str) -> Exception:
    return too_large(variant, f"it has {size} histories, and the limit is {_limit(variant):,}")


def _check_size(steps: Steps, deals: Children) -> None:
    """Estimate the tree from a sample of each level, in which one node stands for many."""
    variant, rng = steps.variant, np.random.default_rng(0)
    nodes, level, weight, size, work = steps.root(), deals.nodes, 1.0, float(deals.tapes), 0
    most = _SAMPLED_IN_DEBUG_MODE if variant.debug else _SAMPLED
    for _ in range(MAX_DEPTH):
        live = np.flatnonzero(level[:, Node.MOVER] != NOBODY)
        if not len(live):
            if size > 1.5 * _limit(variant):  # a near miss may be the sample's error
                raise _too_many(variant, _about(size))
            return
        sample = rng.choice(live, min(len(live), most), replace=False)
        weight *= len(live) / len(sample)
        parents, nodes = len(nodes) + np.arange(len(sample)), np.concatenate([nodes, level[sample]])
        parts = []
        for part in steps.children(nodes, parents):
            size, work = size + weight * part.tapes, work + part.tapes
            if size > _HOPELESS or (work > MAX_TAPES and size > 1.5 * _limit(variant)):
                raise _too_many(variant, f"at least {_about(size)}")
            parts.append(part.nodes)
        level = np.concatenate(parts)
    raise _too_deep(variant)


def _too_deep(variant: Variant) -> Exception:
    return too_large(variant, f"a game can have {MAX_DEPTH} decisions or more")


def _grow(steps: Steps, deals: Children) -> tuple[np.ndarray, list[_Level]]:
    """The nodes at which somebody decides, after the root, and all histories level by level."""
    variant, root = steps.variant, steps.root()
    nodes = np.empty((_limit(variant) + 1, root.shape[1]), np.int64)  # only used pages take memory
    nodes[ROOT], count, tapes = root, 1, 0
    parts: Iterator[Children] = iter([deals])
    levels: list[_Level] = []
    while len(levels) < MAX_DEPTH:
        start, columns, most = count, [], 1
        for children, weights, played in parts:
            if (tapes := tapes + played) > _limit(variant):
                raise too_large(variant, f"it has over {_limit(variant):,} histories, the limit")
            live = children[:, Node.MOVER] != NOBODY
            nodes[count : (count := count + int(live.sum()))] = children[live]
            parents, actions = children[:, Node.PARENT], children[:, Node.ACTION]
            ends = np.flatnonzero(np.diff(parents) | np.diff(actions))
            most = max(most, int(np.diff(ends, prepend=-1, append=len(parents) - 1).max()))
            small = parents.astype(np.int32), actions.astype(np.int16)
            chances, payoffs = weights[:, Weight.CHANCE].copy(), weights[~live, Weight.PAYOFF :]
            columns.append((*small, chances, live, payoffs))
        parents, actions, chances, live, payoffs = map(np.concatenate, zip(*columns, strict=True))
        levels.append(_Level(parents, actions, chances, live, slice(start, count), payoffs, most))
        if count == start:
            return nodes[:count], levels
        parts = steps.children(nodes, np.arange(start, count))
    raise _too_deep(variant)


def _decisions(
    nodes: np.ndarray, levels: list[_Level], players: int
) -> tuple[Decisions, np.ndarray]:
    """The information states, still without their sequences, and the one that each node is in."""
    decided = np.zeros((len(nodes), players), np.int16)
    for level in levels[1:]:
        parents = nodes[level.places, Node.PARENT]
        movers = nodes[parents, Node.MOVER, None] == np.arange(players)
        decided[level.places] = decided[parents] + movers
    _, firsts, groups = np.unique(nodes[1:, Node.INFORMATION], True, True)
    examples = np.stack([firsts + 1, firsts + 1], axis=1)
    np.maximum.at(examples[:, 1], groups, np.arange(1, len(nodes)))

    earlier = decided[firsts + 1, nodes[firsts + 1, Node.MOVER]]
    order = np.argsort(earlier, kind="stable")
    examples, owners = examples[order], np.concatenate([[-1], np.argsort(order)[groups]])
    bounds = [0, *np.bincount(earlier).cumsum().tolist()]
    seats, views = nodes[examples[:, 0], Node.MOVER], nodes[examples[:, 0], Node.VIEW]
    rounds = [*map(slice, bounds, bounds[1:])]
    return Decisions(seats, owners[:0], views, examples, rounds, owners[:0]), owners


@dataclass(frozen=True)
class _ListedRules:
    """Equal for variants that have the same tree. An edited kernel has another address."""

    variant: Variant = field(compare=False)
    identity: tuple[object, ...]

    @classmethod
    def of(cls, variant: Variant) -> "_ListedRules":
        variant.link(*CORE_RULES)
        addresses = [int(getattr(variant.program, rule)) for rule in CORE_RULES]
        spec, setup = json.dumps(variant.spec()), variant.game_spec.setup.tobytes()
        return cls(variant, (variant.game, spec, setup, *addresses))


@lru_cache(64)
def _estimate_deals(rules: _ListedRules) -> float:
    """As plain Python, so that a large game is refused without compiling it again."""
    return Steps(rules.variant, interpreted=True).estimate_deals()


@lru_cache(3)
def _tree(rules: _ListedRules) -> Tree:
    if (deals := _estimate_deals(rules)) > 100 * MAX_TAPES:
        reason = f"its deal alone has {_about(deals)} outcomes, and the limit is {MAX_TAPES:,}"
        raise too_large(rules.variant, reason)
    return Tree(rules.variant)


def game_tree(game: str | Game | Variant, /, **options: Any) -> Tree:
    """List a small game, or raise `TooLargeError`. A process keeps its three latest trees.

    Args:
        game: A game, its name, or a `Variant`.
        **options: The game's options.
    """
    return _tree(_ListedRules.of(make_variant(game, **options)))
