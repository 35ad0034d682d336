"""PSRO on Kuhn poker, judged by its exact exploitability."""

import numpy as np
import pytest

import bunny_envs
from examples import psro


def test_the_meta_solver_finds_the_equilibrium_of_lopsided_rock_paper_scissors():
    payoffs = np.array([[0, -1, 2], [1, 0, -1], [-2, 1, 0]])
    assert psro.equilibrium(payoffs) == pytest.approx([0.25, 0.5, 0.25])


def test_a_mixture_draws_by_weight_and_keeps_its_member_for_a_game():
    vec = bunny_envs.make_vec(psro.GAME, num_envs=2000)
    vec.reset(seed=0)
    members = [lambda seen, masks: np.zeros(len(masks), int), lambda seen, masks: masks[:, 1]]
    mixture = psro.Mixture(vec.variant, members, [0.8, 0.2], seed=0)
    first = mixture.act_batch(vec)
    assert first.mean() == pytest.approx(0.2, abs=0.03)
    vec.step(first)
    assert (mixture.act_batch(vec) == first).all()
    vec.step(first)  # two passes or two bets end a game
    assert (mixture.act_batch(vec) != first).any()


def test_the_mixtures_exploitability_falls():
    uniform = psro.kuhn_exploitability(["random"], [1])
    first, *later = psro.on_kuhn_poker(rounds=3, seed=0)
    assert uniform == pytest.approx(11 / 24)
    assert min(later) < min(first, uniform / 2)
