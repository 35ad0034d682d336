"""95% intervals by the Bayesian bootstrap over deals, in memory that does not grow with them."""

import numpy as np

from bunny_envs._support.intervals import TAIL, Interval

RESAMPLES = 4000
MAX_GROUPS = 1000
PRIOR_DEALS = 0.5
# Sums are whole numbers, so the order in which blocks arrive cannot change them.
_UNIT = 720_720  # divisible by 1 to 16


def around(mean: float, resampled: np.ndarray) -> Interval:
    """An estimate, with the middle 95% of a bootstrap's estimates."""
    return Interval.of(mean, *np.quantile(resampled, (TAIL, 1 - TAIL)))


class Sums:
    """Running sums of one figure for each game, kept apart for each group of deals."""

    def __init__(self, deals: int) -> None:
        self._units = np.zeros(min(deals, MAX_GROUPS), np.int64)

    def add(self, first_deal: int, values: np.ndarray) -> None:
        """Add values of shape (deals, games of each deal)."""
        groups = (first_deal + np.arange(len(values))) % len(self._units)
        units = np.rint(np.asarray(values, np.float64) * _UNIT).astype(np.int64)
        np.add.at(self._units, groups, units.sum(axis=1))

    @property
    def groups(self) -> np.ndarray:
        return self._units / _UNIT


class Bootstrap:
    """One set of random weights for a run's deals, so that all its figures vary together.

    Beyond `MAX_GROUPS` deals, deals are weighted in groups. Half an imagined deal at each extreme
    keeps an interval open after a clean sweep; for yes-or-no data this is Jeffreys' interval.
    """

    def __init__(self, deals: int, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        self._deals = deals
        groups = min(deals, MAX_GROUPS)
        sizes = deals // groups + (np.arange(groups) < deals % groups)
        self._weights = self.rng.standard_exponential((RESAMPLES, groups), np.float32)
        self._priors = self.rng.standard_gamma(PRIOR_DEALS, (RESAMPLES, 2))
        self._totals = self.resample(sizes) + self._priors.sum(axis=1)

    def resample(self, groups: np.ndarray) -> np.ndarray:
        """The total of the groups' sums under each set of weights."""
        # Not a matrix product, whose last digits may depend on the number of BLAS threads.
        totals: np.ndarray = np.einsum("rg,g->r", self._weights, groups, dtype=np.float64)
        return totals

    def mean(self, groups: np.ndarray, extremes: tuple[float, float] = (0, 1)) -> Interval:
        """The mean over deals of a figure that lies between these extremes."""
        return around(groups.sum() / self._deals, self._means(groups, extremes))

    def p_value(self, groups: np.ndarray, extremes: tuple[float, float]) -> float:
        """Two-sided, for a true mean of 0: twice the share of draws on the rarer side of it."""
        means = self._means(groups, extremes)
        rarer = int(min(np.sum(means <= 0), np.sum(means >= 0)))
        return min(2 * max(rarer, 1) / RESAMPLES, 1.0)

    def _means(self, groups: np.ndarray, extremes: tuple[float, float]) -> np.ndarray:
        imagined = (self._priors * extremes).sum(axis=1)
        return np.asarray((self.resample(groups) + imagined) / self._totals)
