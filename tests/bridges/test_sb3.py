"""A Stable-Baselines3 model plays as it was trained, or is refused with the reason."""

import base64
import copy
import json
import pickle
import threading
import zipfile
from functools import partial

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO, RecurrentPPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from sb3_contrib.common.wrappers import ActionMasker
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor, FlattenExtractor
from stable_baselines3.common.vec_env import VecCheckNan, VecEnvWrapper, VecFrameStack, VecNormalize
from torch import nn

import bunny_envs
from bunny_envs import InputError, States, make_agent
from bunny_envs.games import make_variant

pytestmark = pytest.mark.filterwarnings("error:.*was trained")

GAME = "dumb_bunny"
VARIANT = make_variant(GAME)
ROWS = 6


def batch(**options):
    return bunny_envs.make_sb3(GAME, 2, **options)


def single(**options):
    return bunny_envs.make_single(GAME, on_illegal="forfeit", **options)


def trained(env, policy="MlpPolicy", algorithm=MaskablePPO, **settings):
    sizes = {"n_steps": 8} | ({} if algorithm is A2C else {"batch_size": 8, "n_epochs": 1})
    settings = {"net_arch": [8]} | settings
    model = algorithm(policy, env, **sizes, policy_kwargs=settings, seed=0).learn(8)
    model.policy.action_net.weight.data *= 300  # so that it has opinions
    return model


@pytest.fixture
def saved(tmp_path):
    def save(model):
        model.save(tmp_path / "model.zip")
        return tmp_path / "model.zip"

    return save


@pytest.fixture(scope="module")
def states():
    dealt = States(VARIANT, ROWS)
    dealt.start(np.arange(ROWS))
    return dealt


def opinions(source, states):
    agent = make_agent(source, VARIANT)
    return np.array([agent.explain(states, row).probabilities for row in range(ROWS)])


def in_training(model, inputs, states):
    """Each action's probability, as the loss computes it."""
    model.policy.set_training_mode(False)
    tensors, masks = model.policy.obs_to_tensor(inputs)[0], states.masks()
    with torch.no_grad():
        log_probs = [
            model.policy.evaluate_actions(tensors, torch.full((ROWS,), action), masks)[1]
            for action in range(VARIANT.num_actions)
        ]
    return torch.stack(log_probs, dim=1).exp().numpy()


def assert_plays(source, expected, states):
    np.testing.assert_allclose(opinions(source, states), expected, atol=1e-4)


def assert_refused(sources, message, variant=VARIANT):
    for source in sources:
        with pytest.raises(InputError, match=message):
            make_agent(source, variant)


class Noisy(BaseFeaturesExtractor):
    def __init__(self, space):
        super().__init__(space, 8)
        self.net = nn.Sequential(nn.Linear(space.shape[0], 8), nn.BatchNorm1d(8), nn.Dropout())

    def forward(self, observations):
        return self.net(observations)


class Centred(MaskableActorCriticPolicy):
    """It has the stock weights, and SB3's own `get_distribution` misses what it changes."""

    def extract_features(self, observations):
        return super().extract_features(observations - 0.5)


class Contrary(MaskableActorCriticPolicy):
    def forward(self, *arguments, **options):
        actions, values, log_probs = super().forward(*arguments, **options)
        return actions, values, log_probs - 1


class ReLU(nn.Module):
    def forward(self, values):
        return values.abs()


def test_a_live_model_plays_in_evaluation_mode_and_is_left_as_it_was(states):
    model = trained(batch(), features_extractor_class=Noisy)
    model.policy.value_net.eval()
    modes = [module.training for module in model.policy.modules()]
    weights, generator = copy.deepcopy(model.policy.state_dict()), torch.get_rng_state()
    found = opinions(model, states)
    assert [module.training for module in model.policy.modules()] == modes
    assert set(modes) == {True, False}
    torch.testing.assert_close(model.policy.state_dict(), weights, rtol=0, atol=0)
    assert torch.equal(torch.get_rng_state(), generator)
    np.testing.assert_allclose(found, in_training(model, states.observe(), states), atol=1e-4)


def test_an_environment_with_a_live_opponent_copies_even_straight_after_training():
    model = trained(VecNormalize(batch()))
    env = bunny_envs.make_single(GAME, model)
    model.learn(8)
    twins = [copy.deepcopy(copy.deepcopy(env)), pickle.loads(pickle.dumps(env))]
    games = []
    for each in (env, *twins):
        _, info = each.reset(seed=0)
        for _ in range(10):
            observation, *_, info = each.step(info["action_mask"].argmax())
        games.append(observation.tobytes())
    assert len(set(games)) == 1


@pytest.mark.parametrize(
    ("encoder", "options"),
    [("flat", {}), ("flat", {"clip_obs": 0.5}), ("dict", {"norm_obs_keys": ["face_up"]})],
)
def test_a_normalised_model_gets_normalised_inputs_or_is_refused(encoder, options, states, saved):
    env = VecNormalize(batch(encoder=encoder), **options)
    model = trained(VecCheckNan(env), "MultiInputPolicy" if encoder == "dict" else "MlpPolicy")
    inputs = env.normalize_obs(env.encoder.present(states.observe()))
    expected, file = in_training(model, inputs, states), saved(model)
    assert_plays(model, expected, states)
    assert_plays(MaskablePPO.load(file, env), expected, states)
    value = model.policy.predict_values(model.policy.obs_to_tensor(inputs)[0])[0].item()
    found = make_agent(model, VARIANT).explain(states).value
    assert found == pytest.approx(env.unnormalize_reward(value), rel=1e-3)
    bare = [file, MaskablePPO.load(file), MaskablePPO.load(file, batch(encoder=encoder))]
    assert_refused(bare, "trained under VecNormalize")


def test_normalising_rewards_alone_changes_no_input(states, saved):
    model = trained(VecNormalize(batch(), norm_obs=False))
    for source in (model, saved(model), MaskablePPO.load(saved(model))):
        assert_plays(source, in_training(model, states.observe(), states), states)


def test_a_model_of_the_dict_encoder_plays_live_or_saved(states, saved):
    model = trained(batch(encoder="dict"), "MultiInputPolicy")
    expected = in_training(model, VARIANT.view.named(states.observe()), states)
    for source in (model, saved(model)):
        assert_plays(source, expected, states)
    assert_refused([model, saved(model)], "3 players", make_variant(GAME, num_players=3))


@pytest.mark.parametrize(
    "settings",
    [
        {"net_arch": []},
        {"net_arch": {"pi": [4, 5, 6, 7, 8, 9], "vf": [3]}, "share_features_extractor": False},
        {"features_extractor_class": FlattenExtractor, "optimizer_class": torch.optim.RMSprop},
    ],
)
def test_a_saved_model_plays_with_any_stock_network(settings, states, saved):
    model = trained(batch(), **settings)
    assert_plays(saved(model), in_training(model, states.observe(), states), states)


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"policy": Centred}, "its policy is another class"),
        ({"activation_fn": ReLU}, "its activation is"),
        ({"features_extractor_class": Noisy}, "it sets features_extractor_class"),
    ],
)
def test_a_custom_network_plays_live_but_not_from_its_file(settings, reason, states, saved):
    model = trained(batch(), **settings)
    assert_plays(model, in_training(model, states.observe(), states), states)
    assert_refused([saved(model)], reason)


def test_a_network_that_was_edited_or_diverged_is_refused(saved):
    assert_refused([trained(batch(), Contrary)], "does not draw its actions")
    model = trained(batch())
    model.policy.action_net.bias.data[0] = np.nan
    assert_refused([model], "fails on a new game")
    assert_refused([saved(model)], "diverged")
    model.policy.mlp_extractor.policy_net.insert(0, nn.Sigmoid())
    assert_refused([saved(model)], "it has the weights mlp_extractor.policy_net.1.weight")


def test_a_model_on_the_history_encoder_gets_its_history(saved, played):
    model, env = trained(batch(encoder="history:3")), played(GAME, 12, encoder="history:3")
    seen = env.last()[0]
    inputs = model.policy.obs_to_tensor(seen["observation"])[0]
    wanted = model.policy.get_distribution(inputs, seen["action_mask"] > 0).distribution.probs
    for form in (model, saved(model)):
        found = bunny_envs.make_agent(form, env).explain(env.states).probabilities
        assert found == pytest.approx(wanted[0].tolist(), abs=1e-6)


def test_a_model_that_saw_a_stack_of_frames_is_refused(saved):
    model = trained(VecFrameStack(batch(), 2))
    assert_refused([model], "VecFrameStack")
    assert_refused([saved(model)], "a stack of 2 frames")


def test_a_gymnasium_wrapper_that_changes_observations_or_actions_is_refused(saved):
    model = trained(gymnasium.wrappers.NormalizeObservation(single()))
    assert_refused([model], "NormalizeObservation")
    assert_refused([saved(model), MaskablePPO.load(saved(model))], "outside 0 to 1")

    class Mirrored(gymnasium.ActionWrapper):
        def action(self, action):
            return VARIANT.num_actions - 1 - action

    assert_refused([trained(Mirrored(single()))], "Mirrored")


def test_harmless_wrappers_are_accepted(states):
    env = gymnasium.make(f"bunny_envs/{GAME}-v0", encoder="dict", max_episode_steps=5)
    env = gymnasium.wrappers.FlattenObservation(env)
    model = trained(ActionMasker(env, lambda env: env.unwrapped.action_masks()))
    assert_plays(model, in_training(model, states.observe(), states), states)


class Shaped(gymnasium.Wrapper):
    def __init__(self, env):
        super().__init__(env)
        self.rewards = []

    def step(self, action):
        observation, reward, *rest = self.env.step(action)
        self.rewards.append(reward)
        return observation, reward - 0.01, *rest


class Dimmed(gymnasium.Wrapper):
    def step(self, action):
        observation, *rest = self.env.step(action)
        return observation / 2, *rest


class Overruled(gymnasium.Wrapper):
    def step(self, action):
        return self.env.step(self.unwrapped.action_masks().argmax())


class Narrowed(gymnasium.Wrapper):
    def action_masks(self):
        return np.arange(VARIANT.num_actions) == self.unwrapped.action_masks().argmax()


class VecDimmed(VecEnvWrapper):
    def reset(self):
        return self.venv.reset()

    def step_wait(self):
        observations, *rest = self.venv.step_wait()
        return observations / 2, *rest


def test_a_wrapper_of_ones_own_is_accepted_if_it_changes_only_rewards_and_is_left_alone(states):
    env = Shaped(gymnasium.wrappers.FlattenObservation(single(encoder="dict")))
    model = trained(env)
    before = env.rewards.copy(), env.unwrapped.state().tolist()
    assert_plays(model, in_training(model, states.observe(), states), states)
    assert (env.rewards, env.unwrapped.state().tolist()) == before


@pytest.mark.parametrize("wrapper", [Dimmed, Overruled, Narrowed, VecDimmed])
def test_a_wrapper_of_ones_own_is_refused_if_it_changes_observations_actions_or_masks(wrapper):
    model = trained(wrapper(batch() if wrapper is VecDimmed else single()))
    assert_refused([model], f"{wrapper.__name__}, which changes")


def test_a_wrapper_that_cannot_be_tried_is_refused_until_it_is_taken_off(states):
    env = Shaped(single())
    env.lock = threading.Lock()
    model = trained(env)
    with pytest.raises(InputError, match=r"wrapper Shaped, which could not be copied.*set_env"):
        make_agent(model, VARIANT)
    model.set_env(single())
    assert_plays(model, in_training(model, states.observe(), states), states)


@pytest.mark.parametrize("make", [partial(bunny_envs.make_sb3, num_envs=1), bunny_envs.make_single])
def test_a_model_is_refused_at_a_table_of_the_same_size_with_other_cards(make, tmp_path, saved):
    variant = make_variant("kill_the_hippies")
    name = variant.game_spec.cards[0].name
    (tmp_path / "cards.csv").write_text(variant.table.csv.replace(name, "Renamed", 1))
    edited = make_variant(variant, cards=tmp_path / "cards.csv")
    model = trained(make(variant))
    path = saved(model)
    assert_refused([model, path, MaskablePPO.load(path)], "other cards", edited)
    assert make_agent(MaskablePPO.load(path, make(edited)), edited).variant is edited


@pytest.mark.parametrize("algorithm", [PPO, A2C])
def test_a_model_trained_without_masks_plays_legal_moves_with_a_warning(algorithm, states, saved):
    model = trained(single(), algorithm=algorithm)
    inputs = torch.from_numpy(states.observe())
    legal = model.policy.get_distribution(inputs).distribution.probs.detach().numpy()
    legal *= states.masks()
    for source in (model, saved(model)):
        with pytest.warns(UserWarning, match="without action masks"):
            assert_plays(source, legal / legal.sum(axis=1, keepdims=True), states)


def test_other_algorithms_and_parts_of_a_model_are_refused(saved):
    recurrent = RecurrentPPO("MlpLstmPolicy", single(), policy_kwargs={"lstm_hidden_size": 2})
    for model, reason in [(recurrent, "recurrent"), (DQN("MlpPolicy", single(), 1e-3, 8), "DQN")]:
        assert_refused([model], reason)
        assert_refused([saved(model)], "its policy is another class")
    model = trained(batch())
    assert_refused([model.policy, model.predict, model.policy.predict], "Pass the .* model itself")


class Touches:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_opening_a_file_runs_none_of_its_pickles(saved, tmp_path):
    with zipfile.ZipFile(saved(trained(batch()))) as archive:
        data, weights = json.loads(archive.read("data")), archive.read("policy.pth")
    for setting in data.values():
        if isinstance(setting, dict) and ":serialized:" in setting:
            trap = pickle.dumps(Touches(tmp_path / "ran"))
            setting[":serialized:"] = base64.b64encode(trap).decode()
    with zipfile.ZipFile(tmp_path / "trap.zip", "w") as archive:
        archive.writestr("data", json.dumps(data))
        archive.writestr("policy.pth", weights)
    make_agent(tmp_path / "trap.zip", VARIANT)
    assert not (tmp_path / "ran").exists()
