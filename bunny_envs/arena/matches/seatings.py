"""The orders in which a line-up sits down to a deal.

Rotating one order is not enough: it keeps each agent's neighbours, which can be worth more than
its skill. A line-up gives each agent's number once for each team that it holds. Without
partnerships, a team is one seat.
"""

import math
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

import numpy as np

ALWAYS_ALL = 120  # the orders of five different agents


def count_orders(lineup: tuple[int, ...]) -> int:
    """How many times each deal is played."""
    players = len(lineup)
    return 2 * players * (players - 1) if is_sampled(lineup) else _distinct(lineup)


def is_sampled(lineup: tuple[int, ...]) -> bool:
    """Whether there are too many distinct orders to play them all."""
    players = len(lineup)
    return _distinct(lineup) > max(ALWAYS_ALL, 2 * players * (players - 1))


def _distinct(lineup: tuple[int, ...]) -> int:
    repeats = math.prod(math.factorial(copies) for copies in Counter(lineup).values())
    return math.factorial(len(lineup)) // repeats


@lru_cache(maxsize=64)
def all_orders(lineup: tuple[int, ...]) -> np.ndarray:
    """Each distinct order as a row, sorted."""
    return np.array(list(_orders(lineup)))


def _orders(rest: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
    if not rest:
        yield ()
    for first in sorted(set(rest)):
        place = rest.index(first)
        for tail in _orders(rest[:place] + rest[place + 1 :]):
            yield (first, *tail)


def balanced_orders(players: int) -> np.ndarray:
    """Orders in which each player follows each other twice in every pair of adjacent seats.

    This is Walecki's construction: one player stays put, and the rest zigzag round a ring.
    """
    ring = players - 1
    steps = np.arange(ring)
    zigzag = np.where(steps % 2, (steps + 1) // 2, -steps // 2)
    circles = np.column_stack([np.full(ring, ring), (steps[:, None] + zigzag) % ring])
    both_ways = np.concatenate([circles, circles[:, ::-1]])
    return np.concatenate([np.roll(both_ways, turn, axis=1) for turn in range(players)])
