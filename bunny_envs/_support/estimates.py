"""Figures over the seeds of algorithms, for a sweep's summary and its scores alike.

They are those of Agarwal et al., "Deep Reinforcement Learning at the Edge of the Statistical
Precipice" (2021), and of its library rliable. Its bootstrap is too narrow for the mean of a few
seeds, so that interval is Student's t.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bunny_envs._support.intervals import TAIL, Interval, over_seeds
from bunny_envs._support.settings import Settings

_RESAMPLES = 10_000


class Estimate(Settings):
    """An interquartile mean with its 95% interval. One seed gives no interval."""

    iqm: float
    low: float | None
    high: float | None

    def __format__(self, form: str) -> str:
        return _formatted(self.iqm, self.low, self.high, form)


class Improvement(Settings):
    """How likely a run of one algorithm is to beat a run of another, with its 95% interval.

    If either has only one seed, there is no interval.
    """

    probability: float
    low: float | None
    high: float | None

    def __format__(self, form: str) -> str:
        return _formatted(self.probability, self.low, self.high, form)

    def reversed(self) -> "Improvement":
        """The second algorithm's probability of improvement over the first."""
        low, high = (None if end is None else round(1 - end, 8) for end in (self.high, self.low))
        return Improvement(probability=round(1 - self.probability, 8), low=low, high=high)


def _formatted(value: float, low: float | None, high: float | None, form: str) -> str:
    return format(value if low is None or high is None else Interval(value, low, high), form)


def estimate(*tasks: Sequence[Any], bounds: tuple[float, float] = (0, 1)) -> Estimate:
    """From each task's figure for each seed, with the interval of that seed's own games."""
    iqm, low, high = over_seeds(*tasks, bounds=bounds, trim=0.25)
    if len(tasks[0]) == 1:  # it would cover the luck of the games, and not that of training
        return Estimate(iqm=iqm, low=None, high=None)
    return Estimate(iqm=iqm, low=low, high=high)


def improvement(ours: Sequence[Sequence[float]], theirs: Sequence[Sequence[float]]) -> Improvement:
    """The share of pairs of runs in which ours scores more, averaged over tasks. A tie is half.

    Each argument has each task's score for each seed. The interval is the middle of a bootstrap
    that draws each side's runs afresh in each task. That has no width where every pair agrees, so
    neither end may come closer than a clean sweep by so few runs would justify.
    """
    wins = (1 + np.sign(np.array(ours)[:, :, None] - np.array(theirs)[:, None, :])) / 2
    tasks, *seeds = wins.shape
    mean = float(wins.mean())
    if min(seeds) == 1:
        return Improvement(probability=round(mean, 8), low=None, high=None)
    rng, draws = np.random.default_rng(0), np.zeros(_RESAMPLES)
    for task in wins:
        rows, columns = (rng.multinomial(n, np.full(n, 1 / n), _RESAMPLES) / n for n in seeds)
        draws += (rows @ task * columns).sum(axis=1) / tasks
    low, high = np.quantile(draws, [TAIL, 1 - TAIL])
    sure = _after_clean_sweep(min(seeds), tasks)
    found = Interval.of(mean, min(low, sure * mean), max(high, 1 - sure * (1 - mean)))
    return Improvement(probability=found.mean, low=found.low, high=found.high)


def _after_clean_sweep(seeds: int, tasks: int) -> float:
    """The lower end of the interval, if every run beats every rival run in every task.

    A weaker algorithm would do that less often than `TAIL`, under Lehmann's model of ranks. For
    equal algorithms the model is exact, and is the Mann-Whitney test.
    """
    from scipy.optimize import brentq  # slow to load

    ranks = np.arange(1, seeds + 1)

    def excess(chance: float) -> float:
        odds_against = (1 - chance) / chance
        return float(tasks * np.log(ranks / (ranks + seeds * odds_against)).sum() - np.log(TAIL))

    return float(brentq(excess, 1e-9, 1))
