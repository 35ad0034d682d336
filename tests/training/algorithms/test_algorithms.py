"""What every algorithm must do: learn, export faithfully, and repeat."""

import numpy as np
import pytest
import torch
from training_helpers import tiny, tiny_trainer, weights

from bunny_envs.agents import Policy
from bunny_envs.errors import InputError
from bunny_envs.runtime.state.states import States
from bunny_training.algorithms import ALGORITHMS
from examples.kuhn_poker.rules import Action, Card

each_algorithm = pytest.mark.parametrize("algo", ALGORITHMS)


@each_algorithm
def test_it_learns_to_fold_a_jack_and_call_with_a_king(algo, tmp_path):
    fast = {"learning_rate": 0.02, "minibatch": 256}
    slow_parts = {"average_learning_rate": 0.02, "replay": 2000, "reservoir": 2000}
    hparams = {algo: fast | (slow_parts if algo == "nfsp" else {})}
    run = tiny(tmp_path, algo=algo, steps=20_000, num_envs=128, horizon=4, hidden=[32], **hparams)
    states = States(run.policy.variant, 30)
    states.start(np.arange(30))
    states.play([Action.BET] * 30)
    held = states.records["hands"]["cards"][:, 1, 0]
    calls = run.policy.probabilities(states.observe(), states.masks())[:, Action.BET]
    assert calls[held == Card.JACK].mean() < 0.25
    assert calls[held == Card.KING].mean() > 0.75


def torch_logits(trainer, observations):
    """By the network that was trained, through the scaling that it was trained with."""
    algo, actions = trainer.job.config.algo, trainer.job.variant.num_actions
    if algo == "sb3":
        inputs = torch.from_numpy(trainer.learner.get_env().normalize_obs(observations))
        return trainer.learner.policy.get_distribution(inputs).distribution.logits
    if algo == "shared":
        trainer = trainer.tables[trainer.variant.players]
    inputs = torch.empty(observations.shape)
    trainer.collector.scaler.write(torch.tensor(observations), inputs)
    logits = (trainer.average if algo == "nfsp" else trainer.network)(inputs)[:, :actions]
    return logits / trainer.hparams.temperature if algo == "dmc" else logits


@each_algorithm
def test_saved_weights_give_the_torch_networks_outputs(algo, tmp_path):
    trainer = tiny_trainer("dumb_bunny", algo=algo, hidden=[8, 8], horizon=32)
    for number in range(3):
        trainer.update(number, 0, np.random.default_rng(number))
    trainer.policy().save(tmp_path / "weights")
    policy = Policy.load(tmp_path / "weights", trainer.job.variant)
    states = States(policy.variant, 20)
    states.start(np.arange(20))
    expected = torch_logits(trainer, states.observe()).log_softmax(1).detach().numpy()
    found = torch.from_numpy(policy.logits(states.observe())).log_softmax(1).numpy()
    assert expected.std(axis=0).max() > 0.005
    np.testing.assert_allclose(found, expected, atol=1e-4)


@each_algorithm
def test_the_same_seed_and_steps_give_the_same_file(algo, tmp_path):
    runs = [tiny(tmp_path / str(n), algo=algo, seed=seed) for n, seed in enumerate([1, 1, 2])]
    assert weights(runs[0].folder) == weights(runs[1].folder)
    assert not np.array_equal(runs[0].policy.layers[0].weight, runs[2].policy.layers[0].weight)


def test_a_central_critic_sees_the_hidden_card_and_the_policy_does_not():
    hparams = {"central_critic": True, "entropy": 9, "minibatch": 128, "learning_rate": 0.01}
    trainer = tiny_trainer(ppo=hparams, num_envs=256, horizon=4, hidden=[32])
    for number in range(12):
        trainer.update(number, 0, np.random.default_rng(number))
    transitions, ready, _ = trainer.collector.collect(
        trainer.act, 0, np.random.default_rng(0), 1, 1
    )
    seen = transitions[ready]
    with_queen = seen.inputs[:, 3] > 0
    against_jack, against_king = (
        seen.values[with_queen & (seen.secrets[:, c] > 0)] for c in (0, 2)
    )
    assert against_jack.mean() > against_king.mean() + 0.5
    assert trainer.policy().layers[0].weight.shape[1] == trainer.job.variant.observation_size


@pytest.mark.parametrize("algo", ["ppo", "sb3"])  # with a value output, and without
def test_training_can_start_from_a_saved_policy(algo, tmp_path):
    saved = tiny(tmp_path, algo=algo, hidden=[5, 6], **{algo: {"learning_rate": 0.1}}).policy
    trainer = tiny_trainer(ppo={"start_from": str(tmp_path)})
    inputs = np.eye(saved.variant.observation_size)
    assert trainer.job.config.hidden == (5, 6)
    np.testing.assert_allclose(trainer.policy().logits(inputs), saved.logits(inputs), atol=1e-4)


@pytest.mark.parametrize("name", ["heuristic", "os:abort"])
def test_only_a_saved_policy_can_be_started_from(name):
    with pytest.raises(InputError, match="needs a saved policy"):
        tiny_trainer(ppo={"start_from": name})
