"""The built-in gated network: one function in PyTorch and in NumPy, wherever a policy can go."""

import numpy as np
import pytest
import torch
from checkout import ROOT
from hypothesis import given
from hypothesis import strategies as st
from training_helpers import tiny, tiny_trainer

from bunny_envs import InputError, make, make_agent, make_vec
from bunny_envs.agents import Policy
from bunny_envs.agents.policies.layers import Layer, outputs_of
from bunny_envs.agents.policies.tensors import forward, parameters_of
from bunny_envs.games import make_variant

GAME, GATED = "badass_bunnies", {"network": "gated", "hidden": [12, 12, 5]}


def random_layers(widths, seed=0):
    rng = np.random.default_rng(seed)
    rows = [*(2 * width for width in widths[1:-1]), widths[-1]]
    shapes = zip(rows, widths[:-1], strict=True)
    return [Layer(*(rng.standard_normal(x, np.float32) for x in (s, s[0]))) for s in shapes]


def test_a_layer_gates_and_normalises_and_adds_the_one_before():
    halves = np.float32([[1, 0], [0, 1], [1, 0], [0, 1]])
    gate, last = Layer(halves, np.zeros(4, np.float32)), Layer(halves[:2], np.zeros(2, np.float32))
    # relu(3, -5) * (3, -5) is (9, 0), which has the mean 4.5 and the deviation 4.5.
    assert outputs_of([gate, last], "gated", np.float32([3, -5])) == pytest.approx([1, -1], 1e-3)
    both = outputs_of([gate, gate, last], "gated", np.float32([3, -5]))
    assert both == pytest.approx([2, -2], 1e-3)


@given(st.lists(st.sampled_from([4, 7]), min_size=2, max_size=5), st.integers(0, 99))
def test_numpy_and_pytorch_give_the_same_outputs(widths, seed):
    layers = random_layers(widths, seed)
    inputs = np.random.default_rng(seed).random((5, widths[0]), np.float32)
    given_inputs = inputs.copy()
    theirs = forward(torch.tensor(inputs), parameters_of(layers, torch.device("cpu")), "gated")
    np.testing.assert_allclose(outputs_of(layers, "gated", inputs), theirs, atol=2e-3)
    np.testing.assert_allclose(outputs_of(layers, "gated", inputs[0]), theirs[0], atol=2e-3)
    np.testing.assert_equal(inputs, given_inputs)


@pytest.mark.parametrize("algo", ["ppo", "shared", "dmc", "nfsp"])
def test_its_file_plays_as_the_run_did_and_a_run_can_search_with_it(algo, tmp_path):
    run = tiny(tmp_path, GAME, algo=algo, **GATED)
    saved = Policy.load(tmp_path, run.policy.variant)
    seen = make_vec(saved.variant, 4).reset(0).observation
    assert saved.activation == "gated"
    np.testing.assert_allclose(saved.outputs(seen), run.policy.outputs(seen), atol=1e-6)
    if saved.has_values:
        env = make(saved.variant)
        env.reset(seed=0)
        assert env.last()[0]["action_mask"][make_agent(f"lookahead:2:{tmp_path}", env, 0).act(env)]


def test_the_exported_policy_is_the_network_that_learned():
    trainer = tiny_trainer(GAME, **GATED)
    trainer.update(0, 0, np.random.default_rng(0))
    seen, (scale, shift) = (
        make_vec(trainer.variant, 9).reset(0).observation,
        trainer.collector.scaler,
    )
    learned = trainer.network.infer(torch.tensor(seen) * scale + shift)
    np.testing.assert_allclose(trainer.policy().outputs(seen), learned, atol=1e-4)


def test_a_run_starts_from_it(tmp_path):
    first = tiny(tmp_path, GAME, **GATED).policy
    second = tiny_trainer(GAME, ppo={"start_from": str(tmp_path)}).policy()
    seen = make_vec(first.variant, 4).reset(0).observation
    np.testing.assert_allclose(second.outputs(seen), first.outputs(seen), atol=1e-4)


def test_a_file_whose_gates_lack_a_partner_is_refused(tmp_path):
    variant = make_variant(GAME)
    first, last = random_layers([variant.observation_size, 4, variant.num_actions])
    Policy(variant, [Layer(first.weight[:7], first.bias[:7]), last], "gated").save(tmp_path / "odd")
    with pytest.raises(InputError, match="no usable network"):
        Policy.load(tmp_path / "odd", variant)


@pytest.mark.parametrize(
    ("name", "wanted"), [("policy-v2", -0.007216), ("shared-policy-v2", -0.001074)]
)
def test_version_2_of_the_files_plays_as_it_did(name, wanted):
    variant = make_variant(GAME, num_players=2)
    policy = Policy.load(ROOT / "tests" / "samples" / f"{name}.safetensors", variant)
    value = policy.outputs(np.linspace(0, 1, variant.observation_size, dtype=np.float32))[-1]
    assert value == pytest.approx(wanted, abs=1e-5)
