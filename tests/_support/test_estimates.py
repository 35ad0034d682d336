"""The probability of improvement is rliable's, and its interval never claims too much."""

import itertools

import numpy as np
import pytest
from scipy import stats

from bunny_envs._support.estimates import improvement

OURS = [[61, 55, 58, 49, 66], [30, 42, 38, 35, 35]]
THEIRS = [[52, 60, 55, 47], [33, 35, 41, 28]]


def test_it_is_the_mann_whitney_statistic_averaged_over_tasks():
    shares = [stats.mannwhitneyu(*pair).statistic / 20 for pair in zip(OURS, THEIRS, strict=True)]
    found = improvement(OURS, THEIRS)
    assert found.probability == pytest.approx(np.mean(shares))
    assert dict(found.reversed()) == pytest.approx(dict(improvement(THEIRS, OURS)), abs=0.03)


def test_its_interval_is_that_of_a_bootstrap_of_each_side_in_each_task():
    def share(*samples, axis):
        ours, theirs = samples[:2], samples[2:]
        pairs = zip(ours, theirs, strict=True)
        return sum(stats.mannwhitneyu(*x, axis=axis, method="asymptotic")[0] for x in pairs) / 40

    expected = stats.bootstrap([*OURS, *THEIRS], share, method="percentile", rng=0)
    found = improvement(OURS, THEIRS)
    assert (found.low, found.high) == pytest.approx(expected.confidence_interval, abs=0.026)


@pytest.mark.parametrize(
    ("seeds", "tasks", "is_clear"), [(2, 1, False), (3, 1, False), (4, 1, True), (3, 2, True)]
)
def test_a_clean_sweep_is_clear_only_if_equals_would_rarely_make_one(seeds, tasks, is_clear):
    found = improvement([np.arange(seeds) + 10] * tasks, [np.arange(seeds)] * tasks)
    assert found.low < found.probability == found.high == 1
    assert (found.low > 0.5) == is_clear


def test_three_seeds_on_one_task_never_part_equal_algorithms():
    for ours in itertools.combinations(range(6), 3):
        found = improvement([ours], [sorted({*range(6)} - {*ours})])
        assert found.low < 0.5 < found.high


def test_ties_have_an_interval_and_one_seed_has_none():
    tied = improvement([[0] * 20], [[0] * 20])
    assert tied.low < tied.probability == 0.5 < tied.high
    assert f"{improvement([[3]], [[1, 2, 4, 5]]):.2f}" == "0.50"
