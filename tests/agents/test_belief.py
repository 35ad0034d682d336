"""A belief finds the hidden cards that a policy's play makes likely."""

import numpy as np

from bunny_envs import States, make_agent
from bunny_envs.agents.search.belief import Belief
from bunny_envs.games import make_variant

KUHN = make_variant("examples.kuhn_poker:GAME")


def test_its_worlds_are_nearer_to_new_real_games_than_resamples_are():
    variant = make_variant("dumb_bunny")
    player = make_agent("pretrained-1", variant)
    learned = Belief.learn(player)
    states = States(variant, 2000)
    states.start(1, episodes=states.all_rows)
    for _ in range(25):
        states.play(player.act_batch(states))
        states.restart(states.over)

    def error(belief):
        worlds = belief.sample_worlds(states, states.all_rows, 2, 0)
        assert np.array_equal(worlds.observe()[::2], states.observe())
        return np.linalg.norm(worlds.expose().mean(axis=0) - states.expose().mean(axis=0))

    assert error(learned) < 0.7 * error(Belief())


def test_play_that_ignores_the_cards_teaches_nothing():
    assert Belief.learn(make_agent("random", KUHN)).tilt is None
