"""The score's intervals hold what they claim, as often as they claim."""

import numpy as np
import pytest
from scipy import stats

from bunny_envs._support.intervals import average, over_seeds
from bunny_envs.arena import Interval
from bunny_envs.score.statistics import normalised, worst

TRIALS = 1500


def played(rng, rates, games):
    """Jeffreys' intervals, which are the arena's for wins and losses."""
    wins = rng.binomial(games, rates)
    low, high = stats.beta.ppf([[0.025], [0.975]], wins + 0.5, games - wins + 0.5)
    means = wins / games
    return list(map(Interval, means, np.minimum(low, means), np.maximum(high, means)))


def coverage(intervals, truth):
    return np.mean([low <= truth <= high for _, low, high in intervals])


def test_the_mean_over_opponents_covers_the_truth():
    rng, rates = np.random.default_rng(0), np.array([0.3, 0.5, 0.55, 0.8, 0.99])
    games = np.array([120, 2400, 2400, 2400, 2400])
    means = (average(played(rng, rates, games)) for _ in range(TRIALS))
    assert coverage(means, rates.mean()) == pytest.approx(0.95, abs=0.02)


@pytest.mark.parametrize("rates", [[0.5] * 9, [0.3, 0.6, 0.6, 0.9], [0.5, 0.51, 0.52, 0.53, 0.9]])
def test_the_worst_case_covers_the_truth_even_among_equal_opponents(rates):
    rng = np.random.default_rng(1)
    found = [worst(played(rng, np.array(rates), 600), 1) for _ in range(TRIALS)]
    assert coverage(found, min(rates)) > 0.94
    assert np.mean([high - low for _, low, high in found]) < 0.1


@pytest.mark.parametrize("seeds", [2, 3, 5])
@pytest.mark.parametrize("spread", [0.0, 0.05])
def test_the_mean_over_seeds_covers_the_luck_of_training(seeds, spread):
    rng = np.random.default_rng(seeds)
    runs = (played(rng, rng.normal(0.5, spread, seeds), 2400) for _ in range(TRIALS))
    assert coverage((over_seeds(own, bounds=(0, 1)) for own in runs), 0.5) > 0.935


def test_seeds_that_agree_keep_the_luck_of_the_games():
    assert over_seeds([Interval(1, 0.96, 1)] * 4, bounds=(0, 1)) == (1, 0.98, 1)


def test_five_seeds_give_students_interval():
    means = [0.4, 0.5, 0.45, 0.6, 0.55]
    found = over_seeds([Interval(mean, mean, mean) for mean in means], bounds=(0, 1))
    assert found[1:] == pytest.approx(stats.ttest_1samp(means, 0).confidence_interval())


@pytest.mark.parametrize("par", [0.25, 0.5, 0.75])
def test_par_scores_fifty_on_every_task(par):
    assert normalised(Interval(par, 0, 1), par) == (50, 0, 100)
    assert normalised(Interval(par / 2, par / 2, (1 + par) / 2), par) == (25, 25, 75)


@pytest.mark.parametrize("trim", [0, 0.25])
@pytest.mark.parametrize("tied", [0.0, 0.3, 1.0])
def test_seeds_that_tie_never_give_an_interval_of_no_width(tied, trim):
    few, many = (over_seeds([tied] * seeds, bounds=(0, 1), trim=trim) for seeds in (3, 30))
    assert few.mean == many.mean == tied
    assert few.high - few.low > many.high - many.low > 0.1


def test_an_interval_prints_in_one_style():
    rate = Interval(0.619, 0.612, 0.624)
    assert (f"{rate:.1%}", f"{rate:+.2f}") == ("61.9% [61.2, 62.4]", "+0.62 [+0.61, +0.62]")
    assert f"{rate}" == repr(rate)
