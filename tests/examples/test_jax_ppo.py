import numpy as np
import pytest
from spies import KUHN, kuhn_gain

from examples import jax_ppo


def test_each_decision_is_credited_with_its_own_seats_payoff(monkeypatch):
    monkeypatch.setattr(jax_ppo, "LAMBDA", 1.0)
    movers, values = np.array([0, 1, 0, 2, 1, 1, 2]), np.linspace(-0.3, 0.3, 7)
    rewards, ended = np.zeros((7, 3)), np.arange(7) == 3
    rewards[3] = 1, -0.25, -0.75
    gains, known = jax_ppo.advantages(movers, values, rewards, ended)
    assert known.tolist() == [True] * 5 + [False] * 2
    targets = np.asarray(gains + values)
    assert targets[:5] == pytest.approx([1, -0.25, 1, -0.75, values[5]])


@pytest.mark.slow
def test_it_learns_to_beat_random_play(monkeypatch):
    monkeypatch.setattr(jax_ppo, "HORIZON", 16)
    assert kuhn_gain(jax_ppo.train(KUHN, steps=1, seed=0)) > 0.05
