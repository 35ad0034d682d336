"""Every kind of agent that `make_agent` takes, and its weights files."""

import subprocess
import sys

import numpy as np
import pytest
from arena_helpers import KUHN, first_legal, save_policy

import bunny_envs
from bunny_envs import InputError, make_agent
from bunny_envs._support.files import FileFormat
from bunny_envs._support.tensors import write_tensors
from bunny_envs.agents import Policy, default_agent, pretrained
from bunny_envs.agents.policies.policy import Layer
from bunny_envs.games import make_variant

WITHOUT_TORCH = """
import sys
import bunny_envs

env = bunny_envs.make("dumb_bunny", max_turns=20)
agent = bunny_envs.make_agent(sys.argv[1], env, seed=0)
env.reset(seed=0)
while not env.unwrapped.states.over[0]:
    env.step(agent.act(env))
assert not {"torch", "bunny_training"} & set(sys.modules)
"""


@pytest.fixture
def vec():
    vec = bunny_envs.make_vec("dumb_bunny", 50)
    vec.reset(seed=0)
    return vec


def moves(source, seed):
    """What an agent plays for a while. The batch refuses any illegal action."""
    vec = bunny_envs.make_vec("dumb_bunny", 4)
    vec.reset(seed=0)
    agent, played = make_agent(source, vec, seed), []
    for _ in range(12):
        played.append(agent.act_batch(vec).tolist())
        vec.step(played[-1])
    return played


@pytest.mark.parametrize("name", ["random", "ismcts:20", "arena_helpers:own_dice", "weights"])
def test_an_agents_moves_are_legal_and_follow_from_its_seed(name, vec, tmp_path):
    source = save_policy(tmp_path / "w", vec.variant) if name == "weights" else name
    assert moves(source, 1) == moves(source, 1) != moves(source, 2)


def test_a_plain_function_plays_as_itself_or_by_its_name(vec):
    expected = vec.states.masks().argmax(axis=1)
    for source in (first_legal, "arena_helpers:first_legal", make_agent(first_legal, vec)):
        np.testing.assert_array_equal(make_agent(source, vec).act_batch(vec), expected)


@pytest.mark.parametrize("answer", [0, [0], np.zeros(50), None])
def test_a_function_must_give_a_whole_number_for_each_row(answer, vec):
    with pytest.raises(InputError, match="must return 50 whole numbers"):
        make_agent(lambda observations, masks: answer, vec).act_batch(vec)


def test_a_policy_plays_from_an_object_a_file_or_a_runs_folder(vec, tmp_path):
    file = save_policy(tmp_path / "policy.safetensors", vec.variant)
    assert moves(Policy.load(file, vec.variant), 0) == moves(file, 0) == moves(str(tmp_path), 0)


def test_a_policy_samples_its_chances_and_explains_them():
    vec = bunny_envs.make_vec(KUHN, 4000)
    vec.reset(seed=0)
    bias = np.array([0, np.log(3), 0.25], np.float32)
    agent = make_agent(Policy(vec.variant, [Layer(np.zeros((3, 11), np.float32), bias)]), vec, 0)
    assert agent.act_batch(vec).mean() == pytest.approx(0.75, abs=0.025)
    probabilities, value = agent.explain(vec.states)
    assert [*probabilities, value] == pytest.approx([0.25, 0.75, 0.25])


def test_a_policy_plays_without_torch(vec, tmp_path):
    file = save_policy(tmp_path / "w.safetensors", vec.variant)
    assert subprocess.call([sys.executable, "-c", WITHOUT_TORCH, file]) == 0


@pytest.mark.parametrize("activation", ["Tanh", "ReLU", "ELU"])
def test_a_maskable_ppo_model_plays_live_or_from_its_zip(activation, vec, tmp_path):
    import torch
    from sb3_contrib import MaskablePPO

    settings = {"net_arch": [8, 8], "activation_fn": getattr(torch.nn, activation)}
    env = bunny_envs.make_sb3("dumb_bunny", 2)
    model = MaskablePPO("MlpPolicy", env, n_steps=32, policy_kwargs=settings, seed=0)
    model.policy.action_net.weight.data *= 300  # so that it has opinions
    model.save(file := tmp_path / "model.zip")
    observations, masks = torch.from_numpy(vec.states.observe()), vec.states.masks()
    expected = model.policy.get_distribution(observations, masks).distribution.probs.detach()
    for source in [model] if activation == "ELU" else [model, file]:
        agent = make_agent(source, vec)
        found = [agent.explain(vec.states, row).probabilities for row in range(50)]
        np.testing.assert_allclose(found, expected.numpy(), atol=1e-5)
        assert moves(source, 1) == moves(model, 1)
        with pytest.raises(InputError, match="with 3 players"):
            make_agent(source, make_variant("dumb_bunny", num_players=3))
    if activation == "ELU":
        with pytest.raises(InputError, match="not a plain MlpPolicy"):
            make_agent(file, vec)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("heuristik", "Did you mean 'heuristic'"),
        ("", "Unknown agent"),
        ("transfer:", "names no run"),
        ("pretrained-99", "Unknown set of policies"),
        ("ismcts", "number of iterations"),
        ("ismcts:0", "N of ismcts:N"),
        ("runs/nowhere", "no run or weights file"),
        ("no_such_module:make", "Cannot load"),
        ("arena_helpers:nothing", "Cannot load"),
        ("arena_helpers:die_once", "raised TypeError"),
        (7, "got int"),
    ],
)
def test_a_bad_agent_is_named_in_the_error(source, message, vec):
    with pytest.raises(InputError, match=message):
        make_agent(source, vec)


def test_damaged_weights_are_refused_in_one_line(vec, tmp_path, bunny):
    file = save_policy(tmp_path / "w.safetensors", vec.variant)
    data, policy = file.read_bytes(), Policy.load(file, vec.variant)

    def refusal(path=file):
        status, _, errors = bunny("arena", "dumb_bunny", path, "random", "--deals", 1)
        assert (status, errors.count("\n")) == (2, 1)
        return errors

    for bad in (b"", b"text", data[:100], data[:-4], data[:-1] + bytes([data[-1] ^ 1])):
        file.write_bytes(bad)
        assert "damaged" in refusal()
    policy.layers[0].weight[0, 0] = np.nan
    policy.save(file)
    assert "no usable network" in refusal()
    write_tensors(file, FileFormat("policy", 99), {}, {})
    assert "Upgrade" in refusal()
    assert "Cannot read" in refusal(tmp_path)
    assert "not a model saved by" in refusal(file.rename(tmp_path / "w.zip"))


@pytest.mark.parametrize(
    ("game", "options", "message"),
    [
        ("badass_bunnies", {}, "dumb_bunny-v0 with 2 players, not badass_bunnies"),
        ("dumb_bunny", {"num_players": 3}, "with 2 players, not dumb_bunny-v0 with 3"),
        ("dumb_bunny", {"decks": 2}, r"other actions or observations \(.*decks"),
    ],
)
def test_weights_for_another_game_or_table_are_refused(game, options, message, vec, tmp_path):
    file, other = save_policy(tmp_path / "w", vec.variant), make_variant(game, **options)
    with pytest.raises(InputError, match=message):
        make_agent(file, other)


def test_weights_for_another_card_table_are_refused(tmp_path):
    ours = make_variant("kill_the_hippies")
    name = ours.game_spec.cards[0].name
    (tmp_path / "cards.csv").write_text(ours.table.csv.replace(name, f"Old {name}", 1))
    with pytest.raises(InputError, match="another card table"):
        make_agent(
            save_policy(tmp_path / "w", ours), make_variant(ours, cards=tmp_path / "cards.csv")
        )


def test_an_agent_refuses_to_act_at_another_table(vec):
    with pytest.raises(InputError, match="cannot play at another table"):
        make_agent("random", make_variant("dumb_bunny", num_players=3)).act_batch(vec)


def test_pretrained_says_which_tables_exist_and_how_to_train_another(vec, tmp_path, monkeypatch):
    monkeypatch.setattr(pretrained, "FOLDER", tmp_path)
    file = save_policy(tmp_path / "dumb_bunny-v0-2p.safetensors", vec.variant)
    assert moves("pretrained", 0) == moves(file, 0)
    three = make_variant("dumb_bunny", num_players=3)
    with pytest.raises(InputError, match=r"for 2 players.*bunny train dumb_bunny --players 3"):
        make_agent("pretrained", three)
    assert [default_agent(v) for v in (vec.variant, three)] == [
        "pretrained",
        "heuristic",
    ]


def test_a_factory_is_not_taken_for_a_policy_because_a_parameter_holds_obs(vec, monkeypatch):
    def factory(env, seed, jobs=1, mask_actions=True):
        return first_legal

    monkeypatch.setattr("arena_helpers.factory", factory, raising=False)
    assert make_agent("arena_helpers:factory", vec).function is first_legal


def test_weights_for_another_version_are_refused_with_the_id_to_use(tmp_path):
    file = save_policy(tmp_path / "w", make_variant("rooneys_emporium-v0"))
    with pytest.raises(InputError, match="name the game rooneys_emporium-v0"):
        make_agent(file, make_variant("rooneys_emporium"))
