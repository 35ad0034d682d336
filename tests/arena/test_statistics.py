"""The intervals and ratings, against known answers."""

import tracemalloc

import numpy as np
import pytest
from arena_helpers import KUHN
from scipy import stats

from bunny_envs import Agent, make_agent
from bunny_envs.arena import duel, run_arena
from bunny_envs.arena.stats.bootstrap import Bootstrap, Sums
from bunny_envs.games import make_variant


def interval(values, seed=0):
    sums = Sums(len(values))
    sums.add(0, np.reshape(values, (-1, 1)))
    return Bootstrap(len(values), seed).mean(sums.groups)


@pytest.mark.parametrize(("wins", "deals"), [(7, 20), (1, 50), (300, 1000), (12_345, 50_001)])
def test_yes_or_no_results_get_jeffreys_interval(wins, deals):
    found = interval(np.random.default_rng(0).permutation(deals) < wins)
    low, high = stats.beta(wins + 0.5, deals - wins + 0.5).interval(0.95)
    assert found == pytest.approx((wins / deals, low, high), abs=(high - low) * 0.06)


def test_a_clean_sweep_leaves_room_for_doubt():
    found = interval(np.ones(10))
    assert found.mean == found.high == 1
    assert found.low == pytest.approx(stats.beta(10.5, 0.5).ppf(0.025), abs=0.03)


def test_intervals_agree_with_scipys_bootstrap():
    values = np.random.default_rng(1).choice([0, 0.25, 1 / 3, 1], 3000)
    low, high = stats.bootstrap([values], np.mean, n_resamples=2000, rng=0).confidence_interval
    assert interval(values)[1:] == pytest.approx((low, high), abs=(high - low) * 0.06)


def test_about_95_percent_of_intervals_cover_par_between_equal_agents():
    variant = make_variant(KUHN)
    scores = [duel(variant, "random", "random", deals=100, seed=seed) for seed in range(600)]
    covered = np.mean([score.win_rate.low <= score.par <= score.win_rate.high for score in scores])
    assert 0.93 <= covered <= 0.975


def test_replaying_deals_narrows_intervals():
    score = duel("dumb_bunny", "heuristic", "heuristic", deals=1000)
    independent = 2 * 1.96 * np.sqrt(0.25 / score.games)
    assert score.win_rate.high - score.win_rate.low < independent / 2


class Blundering(Agent):
    """The heuristic, but for a share of random moves."""

    def __init__(self, variant, share):
        self.share = share
        super().__init__(variant, 0)

    def reseed(self, seed):
        super().reseed(seed)
        self.rng = np.random.default_rng(seed)
        self.parts = [make_agent(name, self.variant, seed) for name in ("random", "heuristic")]

    def choose(self, states, rows):
        choices = [part.choose(states, rows) for part in self.parts]
        return np.where(self.rng.random(len(rows)) < self.share, *choices)


def test_ratings_predict_each_agents_total_of_wins():
    variant = make_variant("dumb_bunny")
    agents = {f"{share}": Blundering(variant, share) for share in (0, 0.1, 0.4)}
    results = run_arena(variant, agents, deals=400, block=400)
    ratings = {agent.name: agent.rating.mean for agent in results.agents}
    assert sorted(ratings, key=ratings.get, reverse=True) == list(agents)
    assert sum(ratings.values()) == pytest.approx(0, abs=1e-5)
    for name in agents:  # the equations that a Bradley-Terry fit solves
        own = [score for score in results.scores if score.agent == name]
        odds = [10 ** ((ratings[name] - ratings[score.opponent]) / 400) for score in own]
        expected = sum((1 - s.stall_rate) * o / (1 + o) for s, o in zip(own, odds, strict=True))
        assert sum(score.win_rate.mean for score in own) == pytest.approx(expected, abs=0.003)


def test_an_agent_that_never_wins_has_a_finite_rating():
    agents = {"a": "heuristic", "b": "random", "none": lambda observations, masks: None}
    rating = run_arena("dumb_bunny", agents, deals=10).agents[2].rating
    assert -np.inf < rating.low < rating.mean < rating.high < 0


def test_memory_does_not_grow_with_the_games(tmp_path):
    def peak(deals):
        tracemalloc.start()
        tops = []
        record = lambda done, total: tops.append(tracemalloc.get_traced_memory()[0])  # noqa: E731
        run_arena(KUHN, ["heuristic", "random"], deals=deals, progress=record)
        tops.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        return np.array([max(tops[:-1]), tops[-1]])

    peak(10)
    assert (peak(200_000) < peak(20_000) + 100_000).all()
