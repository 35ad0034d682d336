"""An estimate with its 95% interval: how it is printed, and how several are combined."""

import math
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np

TAIL = 0.025  # on each side

Stored = TypeVar("Stored", bound=tuple[float, float, float])


class Interval(NamedTuple):
    """An estimate with its 95% interval.

    A format applies to all three numbers: `f"{interval:.1%}"` gives `61.9% [61.2, 62.4]`.
    """

    mean: float
    low: float
    high: float

    @classmethod
    def of(cls, mean: float, low: float, high: float) -> "Interval":
        """An interval that is widened if need be to contain `mean`, and rounded for storing."""
        values = mean, min(low, mean), max(high, mean)
        return cls(*(round(float(value), 8) + 0.0 for value in values))

    def __format__(self, form: str) -> str:
        if not form:
            return repr(self)
        mean, low, high = (format(value, form) for value in self)
        return f"{mean} [{low.removesuffix('%')}, {high.removesuffix('%')}]"

    def percent(self) -> str:
        """A rate in percent, with a second decimal if one would not show its width."""
        return format(self, ".2%" if 0 < self.high - self.low < 0.002 else ".1%")


def in_order(figure: Stored) -> Stored:
    """Validates an estimate and the ends of its interval, as a file gives them."""
    mean, low, high = figure
    if not low - 1e-9 <= mean <= high + 1e-9:
        raise ValueError("should lie within its interval")
    return figure


def average(parts: Sequence[Interval]) -> Interval:
    """The mean of independent estimates. Each side's margins add in squares."""
    means, lows, highs = np.array(parts).T
    below, above = (math.hypot(*margins) / len(parts) for margins in (means - lows, highs - means))
    return Interval.of(means.mean(), means.mean() - below, means.mean() + above)


def over_seeds(
    *tasks: Sequence[Interval | float], bounds: tuple[float, float], trim: float = 0.0
) -> Interval:
    """The mean over training runs, with Student's t interval.

    The standard error is the jackknife's. It leaves a seed out of all tasks at once, since runs
    with one seed may share their luck. A few seeds may agree by chance, so the interval is never
    narrower than the luck of the games alone, which is all that it covers with one seed.

    Args:
        *tasks: Each task's figure for each seed, in the same order, with its interval if known.
        bounds: The least and the greatest value that the figure can have.
        trim: The share to cut from each end. A quarter gives the interquartile mean.
    """
    from scipy import stats  # slow to load

    parts = [Interval(*np.broadcast_to(part, 3)) for task in tasks for part in task]
    values = np.reshape([part.mean for part in parts], (len(tasks), -1))
    seeds, luck = values.shape[1], average(parts)
    mean, margin = float(stats.trim_mean(values, trim, None)), 0.0
    if seeds > 1:
        cut = int(trim * values.size) / values.size
        without = [_trimmed_mean(np.delete(values, seed, 1), cut) for seed in range(seeds)]
        # Only untrimmed seeds count, as in Tukey and McLaughlin's interval, but at least three.
        freedom = max(seeds - 2 * int(trim * seeds), min(seeds, 3)) - 1
        margin = stats.t.isf(TAIL, freedom) * math.sqrt((seeds - 1) * np.var(without))
    below, above = max(margin, luck.mean - luck.low), max(margin, luck.high - luck.mean)
    if below + above < 1e-8:
        # All tie, and their luck is not known. This share of runs could still end anywhere.
        unseen = 1 - TAIL ** (1 / seeds)
        below, above = unseen * (mean - bounds[0]), unseen * (bounds[1] - mean)
    return Interval.of(mean, max(mean - below, bounds[0]), min(mean + above, bounds[1]))


def _trimmed_mean(values: np.ndarray, trim: float) -> float:
    """Cuts exactly this share from each end, so a value on the edge counts in part."""
    edges = np.linspace(0, 1, values.size + 1).clip(trim, 1 - trim)
    return float(np.average(np.sort(values, None), weights=np.diff(edges)))
