"""A user's algorithm, network, reward and callbacks work in every command, or fail clearly."""

import sys
from types import SimpleNamespace

import numpy as np
import own_training
import psutil
import pytest
import tomli_w
from checkout import ROOT
from training_helpers import (
    KUHN,
    LEAGUE,
    TINY,
    UPDATE,
    after_update,
    assert_refused,
    ctrl_c_after,
    tiny,
    tiny_config,
    tiny_trainer,
    weights,
)

from bunny_envs import InputError, States, make, make_agent
from bunny_envs.arena import duel, run_arena
from bunny_envs.arena.matches.entrants import Entrant
from bunny_envs.play.session import Session
from bunny_training import PPO, run_exploit, run_sweep, train
from bunny_training.runs.resolve import merged
from examples.kuhn_poker.rules import Action, Card

PLAIN, NET, COUNTER = "own_training:Plain", "own_training:Net", "own_training:Counter"
NASHPG = "examples.nashpg:NashPG"
LONG_GAMES = {"game": "dumb_bunny", "options": {"max_turns": 14}, "steps": 8 * UPDATE}


@pytest.mark.parametrize(
    ("code", "settings"),
    [
        ({"algo": PLAIN, "network": COUNTER}, {"plain": {"rate": 0.02}}),
        ({"algo": NASHPG}, {"nashpg": {"refresh_every": 3, "minibatch": 32}}),
        ({"network": NET, "reward": "own_training:per_step"}, {"ppo": LEAGUE}),
        ({"network": NET, "reward": "own_training:per_step"}, {"algo": "nfsp"}),
    ],
    ids=["plain", "nashpg", "ppo", "nfsp"],
)
def test_a_run_resumes_exactly_once_its_code_is_named_again(code, settings, tmp_path, bunny):
    whole = tiny(tmp_path / "whole", **LONG_GAMES, **code, **settings)
    with ctrl_c_after(3):
        tiny(tmp_path / "cut", **LONG_GAMES, **code, **settings)
    assert weights(tmp_path / "cut") != weights(whole.folder)
    command = ["train", "dumb_bunny", "--out", tmp_path / "cut", "--resume"]
    for key, name in code.items():
        assert_refused(bunny(*command), f"add --{key} {name}")
        command += [f"--{key}", name]
    assert bunny(*command).status == 0
    assert weights(tmp_path / "cut") == weights(whole.folder)


@pytest.mark.parametrize("key", ["algo", "network", "reward"])
def test_a_file_alone_imports_nothing(key, tmp_path, bunny, monkeypatch):
    (tmp_path / "trap.py").write_text("Thing = 1")
    monkeypatch.syspath_prepend(tmp_path)
    config, sweep = tiny_config(tmp_path, **{key: "trap:Thing"}), tmp_path / "sweep.toml"
    entry = {"algo": "ppo", key: "trap:Thing"}
    sweep.write_text(tomli_w.dumps({"tasks": ["dumb_bunny"], "algorithms": [entry]}))
    for command in (
        ["train", KUHN, "--config", config],
        ["exploit", KUHN, "random", "--config", config],
        ["sweep", sweep],
    ):
        assert_refused(bunny(*command, "--out", tmp_path / "out"), f"add --{key} trap:Thing")
    assert "trap" not in sys.modules


@pytest.mark.parametrize("key", ["opponents", "start_from"])
def test_a_file_cannot_name_a_network_as_an_agent(key, tmp_path):
    name = "trap:Thing@run"
    config = tiny_config(tmp_path, ppo={"league": 1, key: [name] if key == "opponents" else name})
    with pytest.raises(InputError, match=f"--tune ppo.{key}={name}"):
        train(KUHN, config=config, out=tmp_path / "out")


@pytest.mark.parametrize("added", [{"network": "gru"}, {"reward": own_training.per_step}], ids=len)
def test_a_setting_that_the_files_leave_out_cannot_change(added, tmp_path):
    tiny(tmp_path)
    with pytest.raises(InputError, match=f"has {next(iter(added))} = "):
        train(KUHN, out=tmp_path, resume=True, **added)


@pytest.mark.slow
def test_a_run_with_an_own_network_is_an_agent_by_both_names(tmp_path, bunny):
    config, run = tiny_config(tmp_path), tmp_path / "run"
    name, env = f"{COUNTER}@{run}", make(KUHN)
    printed = bunny("train", KUHN, "--config", config, "--network", COUNTER, "--out", run).out
    assert name in printed
    assert_refused(bunny("arena", KUHN, run, "random"), name)
    make_agent(f"{COUNTER}@transfer:{run}", env)
    with pytest.raises(InputError, match=f"does not fit the network {NET}"):
        make_agent(f"{NET}@{run}", env)

    watched = Session(env.variant, [name], seat=None, seed=0)  # as in the browser
    watched.let_agents_play()
    assert watched.over

    other = tiny(tmp_path / "other", network=COUNTER, ppo={"league": 1, "opponents": [name]})
    names = [name, f"{COUNTER}@{other.folder}"]
    assert len({Entrant("", each, env.variant).fingerprint() for each in names}) == 2
    here = duel(KUHN, other.policy, name, deals=20)
    (run / "config.toml").unlink()  # the weights are all that it needs
    there = run_arena(KUHN, names[::-1], deals=20, workers=2).matches[0].agent
    assert (here.payoff, here.forfeits) == (there.payoff, 0)


def test_a_response_can_start_from_an_own_networks_weights(tmp_path):
    run = tiny(tmp_path, network=own_training.Net, encoder="history:2")
    trainer = tiny_trainer(seed=1, ppo={"start_from": f"{NET}@{tmp_path}"})
    inputs = np.eye(trainer.job.inputs)
    assert (trainer.job.config.network, trainer.job.config.encoder) == (NET, "history:2")
    np.testing.assert_array_equal(trainer.policy().values(inputs), run.policy.values(inputs))


@pytest.mark.parametrize("algo", [PLAIN, "dmc"])
def test_an_algorithm_with_no_league_still_responds_to_the_agent(algo, tmp_path):
    asked = []

    def passive(observations, masks):
        asked.append(len(masks))
        return np.full(len(masks), Action.PASS)

    def in_training(update):
        assert sum(asked) > UPDATE / 4
        asked.clear()

    settings = TINY | {"algo": algo, "evaluations": 0, "callbacks": [in_training]}
    found = run_exploit(KUHN, passive, deals=10, out=tmp_path, quiet=True, **settings)
    assert found.figures()["settings"]["algo"] == algo


@pytest.mark.parametrize(
    "where",
    [{"workers": 2}, pytest.param({"workers": 1, "ray": "local"}, marks=pytest.mark.slow)],
    ids=str,
)
def test_a_sweep_sends_own_code_to_its_workers(where, tmp_path, private_ray):
    entry = {"algo": PLAIN, "network": NET}
    settings = TINY | {"plain": {"rate": 0.02}}
    file = {"tasks": ["kuhn_poker"], "algorithms": [entry], "seeds": [0], "settings": settings}
    (tmp_path / "s.toml").write_text(tomli_w.dumps(file))
    named = {"games": [KUHN], "algos": [PLAIN], "networks": [NET]}
    summary = run_sweep(tmp_path / "s.toml", out=tmp_path / "out", **named, **where)
    assert [cell.algorithm for cell in summary.cells] == ["plain"]
    alone = tiny(tmp_path / "alone", **entry, plain={"rate": 0.02}, milestones=9)
    assert weights(tmp_path / "out/kuhn_poker-2p/plain/seed-0") == weights(alone.folder)


def test_nashpg_is_short_and_moves_further_as_its_reference_is_refreshed(tmp_path):
    def calls_with(refresh_every):
        hparams = {"learning_rate": 0.01, "minibatch": 256, "refresh_every": refresh_every}
        sizes = {"steps": 20_000, "num_envs": 128, "horizon": 4, "hidden": [32]}
        out = tmp_path / str(refresh_every)
        policy = tiny(out, algo=NASHPG, nashpg=hparams | {"alpha": 2}, **sizes).policy
        states = States(policy.variant, 30)
        states.start(np.arange(30))
        states.play([Action.BET] * 30)
        held = states.records["hands"]["cards"][:, 1, 0]
        calls = policy.probabilities(states.observe(), states.masks())[:, Action.BET]
        return calls[held == Card.JACK].mean(), calls[held == Card.KING].mean()

    (jack, king), (_, held_back) = calls_with(3), calls_with(1000)
    assert jack < 0.15  # every equilibrium folds a jack and calls with a king
    assert king > 0.9 > held_back
    assert len((ROOT / "examples/nashpg.py").read_text().splitlines()) < 80


def test_a_callback_sees_each_update_and_can_finish_the_run(tmp_path):
    seen = []
    run = tiny(tmp_path, callbacks=[lambda update: update.figures["updates"] == 3, seen.append])
    assert [update.figures["steps"] for update in seen] == [UPDATE, 2 * UPDATE, 3 * UPDATE]
    assert ["win_rate" in update.figures for update in seen] == [False, False, True]
    assert run.results["steps"] == run.policy.training["steps"] == 3 * UPDATE
    first, _, last = (update.policy.layers[0].weight for update in seen)
    assert np.array_equal(last, run.policy.layers[0].weight)
    assert not np.array_equal(first, last)


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (own_training.failing, r"raised KeyError at .*own_training.py, line \d+: 'oops'"),
        (lambda *_: np.zeros(3), "must return"),
    ],
)
@pytest.mark.parametrize("hook", ["callbacks", "reward"])
def test_a_hook_that_fails_leaves_a_checkpoint_to_go_on_from(hook, mistake, words, tmp_path):
    calls, sound = [], 2 if hook == "callbacks" else 20

    def function(*arguments):
        calls.append(1)
        if len(calls) == sound:
            return mistake(*arguments)
        return None if hook == "callbacks" else 2 * arguments[-1]

    given = {hook: [function] if hook == "callbacks" else function, "checkpoint_seconds": 0}
    with pytest.raises(InputError, match=words):
        tiny(tmp_path / "cut", **given)
    assert (tmp_path / "cut" / "checkpoint.safetensors").exists()
    train(KUHN, out=tmp_path / "cut", resume=True, quiet=True, **given)
    assert weights(tmp_path / "cut") == weights(tiny(tmp_path / "whole", **given).folder)


def test_a_shaped_run_learns_its_reward_and_is_scored_by_the_true_payoff(tmp_path):
    sizes = {"steps": 8000, "num_envs": 128, "horizon": 4, "evaluation_deals": 50}
    hparams = {"learning_rate": 0.02, "minibatch": 256}
    run = tiny(tmp_path, reward=lambda before, after, payoffs: -payoffs, ppo=hparams, **sizes)
    assert run.results["scores"]["random"]["payoff"][2] < 0


@pytest.mark.parametrize("network", ["mlp", "gru"])
@pytest.mark.parametrize("reward", [None, lambda before, after, payoffs: payoffs + 0.5])
def test_only_a_value_learnt_from_payoffs_is_given_as_one(network, reward, tmp_path):
    tiny(tmp_path, network=network, steps=1, **({"reward": reward} if reward else {}))
    env = make(KUHN)
    env.reset(seed=0)
    for name in str(tmp_path), f"lookahead:8:{tmp_path}":
        agent = make_agent(name, env, seed=0)
        assert (agent.explain(env.states).value is None) == bool(reward)
        assert np.isnan(agent.explain_batch(env.states).values).all() == bool(reward)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--network gro", "Did you mean 'gru'"),
        ("--network own_training:Lost", "Cannot load 'own_training:Lost'"),
        ("--network own_training:Narrow", "[(3, 2), (3,)] for 3 observations; got [(3, 1), (3,)]"),
        ("--network own_training:Forgetful", "must return (logits, values, memory)"),
        ("--network own_training:Empty", "has no parameters"),
        ("--network own_training:no_module", "must be a torch.nn.Module"),
        ("--network own_training:failing", "raised KeyError"),
        ("--network gru --algo nfsp", "has a memory, and nfsp cannot"),
        ("--network gru --algo sb3", "takes no `network` or `reward`"),
        ("--encoder history:0", "The N of history:N"),
        ("--reward shape", "reward must be a function"),
        ("--algo lost:Lost", "Cannot load 'lost:Lost'"),
        ("--algo own_training:Net", "not a subclass of bunny_training.Algorithm"),
        ("--algo own_training:Unfinished", "does not define policy or update or checkpointed"),
        (f"--algo {PLAIN} --tune plain.rat=1", "Did you mean 'rate'"),
        (f"--algo {PLAIN} --tune plain.rate=high", "Bad plain setting 'rate'"),
    ],
)
def test_a_mistake_gets_one_line_before_anything_is_written(arguments, words, tmp_path, bunny):
    assert_refused(bunny("train", KUHN, *arguments.split(), "--out", tmp_path / "run"), words)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("Cheat", "Action 1000000000 .* is illegal"),
        ("Fractional", "8 whole numbers"),
        ("Silent", "must return a dict of figures"),
        ("Unlisted", "must list 'collector' as checkpointed"),
        ("Unsaved", "Wrap an optimiser in ModuleState"),
    ],
)
def test_a_mistake_in_an_algorithm_is_named(name, words, tmp_path):
    with pytest.raises(InputError, match=words):
        tiny(tmp_path, algo=getattr(own_training, name))


def test_a_rollout_that_does_not_fit_in_memory_is_refused_at_once(tmp_path, monkeypatch):
    for kind in ("virtual_memory", "swap_memory"):
        monkeypatch.setattr(psutil, kind, lambda: SimpleNamespace(total=10**8))
    with pytest.raises(InputError, match="num_envs x horizon = 65,536 x 128 needs"):
        train(KUHN, out=tmp_path / "run", **merged(TINY, {"num_envs": 65_536, "horizon": 128}))
    assert not (tmp_path / "run").exists()


def test_steps_are_counted_and_not_assumed(tmp_path):
    class Twice(PPO):
        def update(self, *arguments):
            super().update(*arguments)
            return super().update(*arguments)

    run = tiny(tmp_path, algo=Twice, steps=3 * UPDATE)
    assert (run.results["updates"], run.results["steps"]) == (2, 4 * UPDATE)
    assert run.policy.training["steps"] == 4 * UPDATE


def test_an_opponent_that_fails_in_the_evaluation_leaves_no_result_and_loses_no_training(tmp_path):
    def fragile(observations, masks):
        if (tmp_path / "policy.safetensors").exists() and not (tmp_path / "mended").exists():
            raise ValueError("worn out")
        return masks.argmax(axis=1)

    given = TINY | {"deals": 2, "out": tmp_path, "resume": True, "quiet": True}
    with pytest.raises(InputError, match=r"The opponent failed in the evaluation: .*worn out"):
        run_exploit(KUHN, fragile, **given)
    assert not (tmp_path / "results.json").exists()
    (tmp_path / "mended").touch()
    with after_update(0, None) as updates:
        assert run_exploit(KUHN, fragile, **given).steps == TINY["steps"]
    assert not updates
