"""Compiled rollouts, and the perceptron behind them, agree with plain NumPy."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bunny_envs import IllegalActionError, States, make_agent
from bunny_envs.agents.policies.policy import Layer, Policy
from bunny_envs.agents.search.playouts import Playouts
from bunny_envs.games import make_variant
from bunny_envs.runtime.search.sparse import SparsePerceptron, padded


@given(st.lists(st.sampled_from([1, 7, 96, 97, 200]), min_size=2, max_size=4))
def test_the_sparse_perceptron_is_a_perceptron(widths):
    rng = np.random.default_rng(0)
    layers = [(rng.normal(size=(b, a)), rng.normal(size=b)) for a, b in pairwise(widths)]
    inputs = np.zeros((5, padded(widths[0])), np.float32)
    inputs[:, : widths[0]] = expected = rng.random((5, widths[0])).round() * rng.random()
    for depth, (weight, bias) in enumerate(layers):
        expected = (expected.clip(0) if depth else expected) @ weight.T + bias
    found = SparsePerceptron(layers)(inputs)[:, : widths[-1]]
    assert found == pytest.approx(expected, rel=1e-3, abs=1e-2)


@pytest.mark.parametrize("game", ["badass_bunnies", "kill_the_hippies"])
def test_each_horizon_has_the_value_that_playing_on_reaches(game):
    variant = make_variant(game, num_players=4)
    shipped = make_agent("pretrained-1", variant).policy
    *body, (weight, bias) = shipped.layers
    scale = np.float32([1e6] * variant.num_actions + [1])  # so that it always takes its favourite
    policy = Policy(variant, [*body, Layer(weight * scale[:, None], bias * scale)])
    player, games, horizons = make_agent(policy, variant), States(variant, 150), [0, 3, 10_000]
    games.start(games.all_rows)  # more of them than lanes
    seats, first_turn = games.movers.copy(), games.records["turns_left"].copy()
    actions = player.act_batch(games)
    found = Playouts(policy).values(games, games.all_rows, actions, np.array(horizons))

    games.play(actions)
    expected = np.full(found.shape, np.nan)
    while len(live := np.flatnonzero(~games.over)):
        reached = (first_turn - games.records["turns_left"])[:, None] >= horizons
        due = reached & np.isnan(expected) & ((games.movers == seats) & ~games.over)[:, None]
        expected = np.where(due, policy.values(games.observe())[:, None], expected)
        games.play(player.act_batch(games, live), live)
    payoffs = games.payoffs()[games.all_rows, seats]
    assert found == pytest.approx(
        np.where(np.isnan(expected), payoffs[:, None], expected), abs=1e-3
    )


def test_moves_are_drawn_with_the_policys_probabilities():
    variant = make_variant("examples.kuhn_poker:GAME")
    weight = np.zeros((3, variant.observation_size), np.float32)
    policy = Policy(variant, [Layer(weight, np.log(np.float32([0.2, 0.8, 1])))])
    games = States(variant, 4000)
    games.start(games.all_rows)
    bets, playouts = np.ones(4000, int), Playouts(policy)
    payoffs = playouts.values(games, games.all_rows, bets, np.array([0]))
    assert np.mean(abs(payoffs) == 1) == pytest.approx(0.8, abs=0.02)  # the bet was called
    with pytest.raises(IllegalActionError):
        playouts.values(games, games.all_rows, bets + 1, np.array([0]))
