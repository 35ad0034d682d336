"""A factory's variant and settings, whole numbers by field, extra outputs, and hidden cards."""

import tomllib

import numpy as np
import pytest
import tomli_w
import torch
from checkout import ROOT
from torch import nn
from training_helpers import (
    KUHN,
    TINY,
    UPDATE,
    assert_refused,
    ctrl_c_after,
    tiny,
    tiny_config,
    tiny_trainer,
    weights,
)

import bunny_training as bt
from bunny_envs import InputError, make, make_agent
from bunny_envs.agents.policies.saved import load_policy
from bunny_envs.games import make_variant

NAME = f"{__name__}:Sized"
SAMPLE = ROOT / "tests" / "samples" / "network-v2.safetensors"


class Sizes(bt.Hyperparameters):
    width: bt.Count = 4
    gain: float | None = None


class Sized(nn.Module):
    def __init__(self, inputs, actions, variant, settings: "Sizes"):
        super().__init__()
        self.variant, self.gain = variant, settings.gain or 1
        self.body = nn.Linear(inputs, settings.width)
        self.head = nn.Linear(settings.width, actions + 1)

    def forward(self, observations):
        features = self.body(observations).tanh()
        outputs = self.gain * self.head(features)
        return outputs[:, :-1], outputs[:, -1], {"features": features}


class Echo(nn.Module):
    """Its extra outputs are the fields that it was given, and its memory."""

    takes_fields, memory_size = True, 1

    def __init__(self, inputs, actions):
        super().__init__()
        self.head = nn.Linear(inputs, actions + 1)

    def forward(self, fields, memory):
        outputs = self.head(torch.cat([each.flatten(1) for each in fields.values()], 1))
        return outputs[:, :-1], outputs[:, -1], memory + 1, fields | {"memory": memory}


def test_settings_come_from_a_file_and_flags_and_are_kept_with_the_weights(tmp_path, bunny):
    config, out = tiny_config(tmp_path, network_settings={"gain": 3}), tmp_path / "run"
    flags = ["--network", NAME, "--tune", "network_settings.width=7"]
    assert bunny("train", KUHN, "--config", config, "--out", out, *flags).status == 0
    stored = tomllib.loads((out / "config.toml").read_text())
    assert stored["network_settings"] == {"width": 7, "gain": 3}
    module = make_agent(f"{NAME}@{out}", make(KUHN)).policy.module
    assert (module.body.out_features, module.gain, module.variant.players) == (7, 3, 2)

    again = ["train", KUHN, "--out", out, "--resume", "--network", NAME]
    assert bunny(*again).status == 0
    assert_refused(bunny(*again, "--tune", "network_settings.gain=2"), "network_settings.gain = 3")


def test_a_run_with_settings_and_a_league_resumes_exactly(tmp_path):
    given = {"network": Sized, "network_settings": {"width": 5}, "ppo": {"league": 0.5}}
    with ctrl_c_after(2):
        tiny(tmp_path / "cut", **given)
    bt.train(KUHN, network=Sized, out=tmp_path / "cut", resume=True, quiet=True)
    assert weights(tmp_path / "cut") == weights(tiny(tmp_path / "whole", **given).folder)


def test_a_sweep_varies_the_settings(tmp_path):
    arms = [{"name": f"w{n}", "algo": "ppo", "network_settings": {"width": n}} for n in (2, 3)]
    settings = TINY | {"network": NAME, "steps": 1}
    file = {"tasks": ["kuhn_poker"], "algorithms": arms, "seeds": [0], "settings": settings}
    (tmp_path / "s.toml").write_text(tomli_w.dumps(file))
    bt.run_sweep(tmp_path / "s.toml", out=tmp_path / "out", games=[KUHN], networks=[Sized])
    for width in (2, 3):
        (run,) = tmp_path.glob(f"out/*/w{width}/seed-0")
        assert load_policy(run, make_variant(KUHN), Sized).module.body.out_features == width


def test_a_start_gives_its_settings(tmp_path):
    tiny(tmp_path / "first", network=NAME, network_settings={"width": 7}, steps=1)
    start = {"start_from": f"{NAME}@{tmp_path / 'first'}"}
    assert tiny(tmp_path / "second", ppo=start, steps=1).policy.module.body.out_features == 7
    with pytest.raises(InputError, match="starts from it must too"):
        tiny(tmp_path / "third", ppo=start, network_settings={"width": 3})


def test_a_loaded_network_is_built_for_the_options_that_it_was_trained_with(tmp_path):
    tiny(tmp_path, "dumb_bunny", network=NAME, options={"max_turns": 5}, steps=1)
    for _ in range(2):
        policy = make_agent(f"{NAME}@{tmp_path}", make("dumb_bunny", max_turns=9)).policy
        assert (policy.variant.max_turns, policy.module.variant.max_turns) == (9, 5)
        policy.save(tmp_path / "policy.safetensors")


def test_the_sample_of_version_2_computes_what_it_did():
    policy = load_policy(SAMPLE, make_variant(KUHN), Sized)
    assert (policy.module.body.out_features, policy.module.gain) == (3, 2)
    outputs = policy.outputs(np.ones(policy.variant.observation_size))
    np.testing.assert_allclose(outputs, [-0.943, 1.7298, 0.7012], atol=1e-4)


def test_a_parameter_with_a_default_of_its_own_is_left_alone(tmp_path):
    def factory(inputs, actions, variant="small", settings=None):
        assert (variant, settings) == ("small", None)
        return Sized(inputs, actions, None, Sizes())

    assert tiny(tmp_path, network=factory, steps=1).results


@pytest.mark.parametrize("encoder", ["flat", "history:2"])
def test_fields_arrive_as_the_games_whole_numbers(encoder):
    trainer = tiny_trainer("dumb_bunny", network=Echo, encoder=encoder)
    variant, states = trainer.variant, trainer.collector.envs.states

    def act(step):
        wanted = variant.view.counts(states.observe())
        seen = trainer.collector.envs.vec.encoder.vectors(states, states.all_rows, None)
        found = trainer.policy().extras(seen, step.memory.numpy())
        assert ("recent events" in found) == (encoder != "flat")
        np.testing.assert_equal({name: found[name] for name in wanted}, wanted)
        counts.append(wanted["hand"])
        return trainer.act(step)

    counts = []
    rollout = trainer.collector.collect(act, 0, np.random.default_rng(0), 1, 0.9)
    assert np.max(counts) > 1
    (batch,) = trainer.minibatches(rollout, UPDATE, np.random.default_rng(0))
    trainer.network.evaluate(batch)
    extras = trainer.network.extras  # in the order of the batch, though it ran through time
    np.testing.assert_equal(extras["memory"].numpy(), batch.memory.numpy())
    np.testing.assert_equal(
        extras["hand"].numpy(), variant.view.counts(batch.inputs.numpy())["hand"]
    )


class Peeks(bt.PPO):
    wants_secrets = True


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_the_hidden_cards_are_those_of_each_decision(precision):
    trainer, real = tiny_trainer("dumb_bunny", algo=Peeks, precision=precision), []

    def act(step):
        real.append(trainer.collector.envs.states.expose())
        return trainer.act(step)

    rollout = trainer.collector.collect(act, 0, np.random.default_rng(0), 1, 0.9)
    found = trainer.collector.hidden_cards(rollout.transitions)
    wanted = trainer.variant.secrets.counts(np.concatenate(real))
    np.testing.assert_equal({name: x.numpy() for name, x in found.items()}, wanted)
    assert wanted["hands"].max() > 1


class Sparse(bt.PPO):
    wants_extras = ("features",)

    def penalty(self, batch, outputs):
        size = batch.mean(self.network.extras["features"].abs().sum(1))
        return {"size": 10 * size, "value": batch.mean(outputs[:, -1].square())}


def test_every_term_of_the_loss_is_logged_and_an_extra_output_learns(tmp_path):
    seen = []
    own = {"central_critic": True, "learning_rate": 0.05, "minibatch": 16}
    tiny(tmp_path, algo=Sparse, network=Sized, sparse=own, callbacks=[seen.append])
    first, last = seen[0].figures, seen[-1].figures
    terms = [last[name] for name in ("policy_loss", "penalty/size", "penalty/value")]
    assert last["loss"] == pytest.approx(sum(terms) + 4 * last["value_loss"], abs=1e-4)
    assert last["critic_loss"] > 0
    assert last["penalty/size"] < first["penalty/size"] / 2


def untyped(inputs, actions, settings):
    raise AssertionError


class Pooled(Sized):
    def forward(self, observations):
        logits, values, extras = super().forward(observations)
        return logits, values, {"features": extras["features"].mean()}


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"network": Sized, "network_settings": {"widht": 3}}, "'widht'.*width"),
        ({"network": Sized, "network_settings": {"width": 0}}, "Bad network setting 'width'"),
        ({"network": Sized, "network_settings": 3}, "Bad config key 'network_settings'"),
        ({"network": Echo, "network_settings": {"width": 3}}, "declares no network_settings"),
        ({"network": untyped}, "annotated with a subclass"),
        ({"network": "gru", "network_settings": {"width": 3}}, "takes no network_settings"),
        ({"network": Pooled}, "'features' must be a tensor with a row for each"),
        ({"algo": Sparse}, "extra output 'features', and mlp has none"),
        ({"algo": Peeks, "game": "examples.high_card:GAME"}, "secrets"),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(settings, words, tmp_path):
    with pytest.raises(InputError, match=words):
        tiny(tmp_path / "run", **settings)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("penalty", "words"),
    [
        (lambda self, batch, outputs: outputs[:, -1], "must be one number"),
        (lambda self, batch, outputs: self.collector.hidden_cards(batch), "wants_secrets = True"),
    ],
)
def test_a_mistake_in_a_penalty_is_named_at_the_first_minibatch(penalty, words, tmp_path):
    with pytest.raises(InputError, match=words):
        tiny(tmp_path, algo=type("Mine", (bt.PPO,), {"penalty": penalty}))
