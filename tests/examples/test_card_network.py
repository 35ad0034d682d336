"""The example of a structured network fits every game, shares its weights, and learns."""

import numpy as np
import pytest
import torch
from training_helpers import tiny

from bunny_envs import States
from bunny_envs.games import GAMES, make_variant
from examples.card_network import CardNetwork, CardSettings, Guesser, split
from examples.kuhn_poker.rules import Action, Card


@pytest.mark.parametrize("game", GAMES)
def test_it_scores_every_action_and_guesses_every_hidden_place(game):
    variant = make_variant(game, num_players=4)
    network = CardNetwork(variant.observation_size, variant.num_actions, variant, CardSettings())
    logits, values, extras = network(variant.view.counts(torch.rand(5, variant.view.size)))
    hidden = variant.secrets.counts(torch.ones(5, variant.secrets.size))
    counts = split(hidden, variant.secrets.fields, len(variant.game_spec.cards))[0]
    assert (logits.shape, values.shape) == ((5, variant.num_actions), (5,))
    assert extras["log_counts"].shape == counts.shape


def test_it_learns_to_play_and_that_its_own_card_is_not_in_the_other_hand(tmp_path):
    own = {"learning_rate": 0.005, "minibatch": 128, "guess_weight": 10}
    sizes = {"steps": 16_000, "num_envs": 128, "horizon": 4, "network_settings": {"summary": 32}}
    policy = tiny(tmp_path, algo=Guesser, network=CardNetwork, guesser=own, **sizes).policy
    states = States(policy.variant, 30)
    states.start(np.arange(30))
    states.play([Action.BET] * 30)
    held = states.records["hands"]["cards"][:, 1, 0]
    calls = policy.probabilities(states.observe(), states.masks())[:, Action.BET]
    assert calls[held == Card.JACK].mean() < 0.25 < 0.75 < calls[held == Card.KING].mean()
    guesses = np.exp(policy.extras(states.observe())["log_counts"][..., 0])
    assert guesses[np.arange(30), held].max() < 0.1
    np.testing.assert_allclose(guesses.sum(1), 1, atol=0.2)
