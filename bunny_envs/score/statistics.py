"""Intervals for a worst case and a score, from those of single matches."""

from collections.abc import Sequence

import numpy as np

from bunny_envs._support.intervals import TAIL, Interval


def worst(parts: Sequence[Interval], seeds: int) -> Interval:
    """The lowest of several win rates, each from that many seeds.

    The lowest estimate is likely to be an unlucky one, so the upper end has Bonferroni's margin.
    """
    means, lows, highs = np.array(parts).T
    widening = _quantile(TAIL / len(parts), seeds) / _quantile(TAIL, seeds)
    mean, high = means.min(), min((means + widening * (highs - means)).min(), 1)
    return Interval.of(mean, lows.min(), high)


def normalised(win_rate: Interval, par: float) -> Interval:
    """A win rate on a scale where 0 never wins, 50 is par, and 100 always wins."""
    return Interval.of(*np.interp(win_rate, (0, par, 1), (0, 50, 100)))


def _quantile(tail: float, seeds: int) -> float:
    from scipy import stats

    return float(stats.t.isf(tail, seeds - 1) if seeds > 1 else stats.norm.isf(tail))
