"""Training with the network, and perhaps the games, on a GPU."""

import numpy as np
import pytest
import torch
from training_helpers import KUHN, LEAGUE, SETUPS, UPDATE, ctrl_c_after, tiny, tiny_trainer, weights

from bunny_envs import IllegalActionError, InputError, make_agent, make_vec
from bunny_training import ActorOutput, train
from bunny_training.runs.prepare import make_job

GAME, SHORT = "dumb_bunny", {"options": {"num_players": 3, "max_turns": 6}}
ALL_THERE = {"device": "cuda", "games_on_device": True}
# The heuristic is left out, since it draws other random numbers on a device.
OPPONENTS = LEAGUE | {"opponents": ["random", "ismcts:2"]}
CASES = {
    "ppo": {},
    "mmd-all": {"algo": "mmd", "mmd": OPPONENTS | {"central_critic": True, "gae_lambda": 1}},
    "dmc": {"algo": "dmc", "curriculum": [{"until": 0.3, "options": {"max_turns": 4}}]},
    "nfsp": {"algo": "nfsp"},
    "gru": {"network": "gru", "encoder": "history:2", "unroll": 3, "ppo": OPPONENTS},
    "shared": {"algo": "shared", "shared": {"minibatch": 32, "teacher": None}},
    "gated": {"network": "gated", "hidden": [8, 8]},
    "shaped": {"reward": "own_training:per_step"},
    "nashpg": {"algo": "examples.nashpg:NashPG", "nashpg": {"minibatch": 32}},
}


def moved(settings):
    """How far three updates move each weight."""
    trainer = tiny_trainer(GAME, horizon=16, **SHORT, **settings)
    first = trainer.policy().arrays()
    for number in range(3):
        trainer.update(number, number / 4, np.random.default_rng(number))
    return np.concatenate([(x - first[k]).ravel() for k, x in trainer.policy().arrays().items()])


@pytest.mark.parametrize(
    "settings",
    [pytest.param(CASES[x], id=x, marks=[pytest.mark.slow] * (x == "shared")) for x in CASES],
)
def test_updates_match_those_on_the_cpu(gpu, settings):
    on_cpu = moved(settings)
    for there in ({"device": "cuda"}, ALL_THERE):
        assert np.linalg.norm(moved(settings | there) - on_cpu) < 0.02 * np.linalg.norm(on_cpu)


def test_games_stay_on_the_cpu_unless_asked(gpu):
    for settings, kind in (({"device": "cuda"}, "cpu"), (ALL_THERE, "cuda")):
        assert tiny_trainer(GAME, **settings).collector.envs.batch.seat.device.type == kind


def test_a_gpu_gets_larger_batches_unless_the_run_began_elsewhere():
    here, there = (make_job(GAME, {"device": name}) for name in ("cpu", "cuda"))
    assert there.config.num_envs > 10 * here.config.num_envs
    assert there.hparams.minibatch > here.hparams.minibatch
    moved = make_job(GAME, {"device": "cuda"}, {"seed": 0}, begun=here.settings())
    assert (moved.config.num_envs, moved.hparams) == (here.config.num_envs, here.hparams)


@pytest.mark.parametrize("settings", [{}, {"algo": "dmc"}, {"network": "gru"}], ids=str)
def test_an_update_waits_no_more_often_when_it_is_longer(fake, settings):
    counts = []
    for horizon in (12, 24):
        trainer = tiny_trainer(GAME, horizon=horizon, **SHORT, **ALL_THERE, **settings)
        rng = np.random.default_rng(0)
        trainer.update(0, 0, rng)
        if "network" in settings:  # its minibatches are planned on the host
            trainer.minibatches = lambda rollout, *_: [rollout.transitions[:1]]
        before = fake.tensors.waits
        trainer.update(1, 0, rng)
        counts.append(fake.tensors.waits - before)
    assert counts[0] == counts[1]


@pytest.mark.parametrize("case", ["mmd-all", "nfsp", pytest.param("gru", marks=pytest.mark.slow)])
def test_a_run_resumes_exactly_and_moves_between_devices(gpu, case, tmp_path):
    settings = CASES[case] | SHORT | {"steps": 8 * UPDATE}
    tiny(tmp_path / "whole", GAME, **settings, **ALL_THERE)
    cpu = {"device": "cpu", "games_on_device": False}
    for name, places in {"cut": [ALL_THERE] * 2, "moved": [cpu, ALL_THERE, cpu]}.items():
        for place in places[:-1]:
            with ctrl_c_after(3):
                assert not tiny(tmp_path / name, GAME, resume=True, **settings, **place).results
        run = train(GAME, out=tmp_path / name, resume=True, quiet=True, **places[-1])
        assert run.results["steps"] == 8 * UPDATE
    assert weights(tmp_path / "cut") == weights(tmp_path / "whole")
    whole = make_agent(tmp_path / "whole", run.policy.variant).policy.arrays()
    for key, array in run.policy.arrays().items():
        np.testing.assert_allclose(array, whole[key], atol=5e-3)


@pytest.mark.gpu
@pytest.mark.parametrize("settings", SETUPS.values(), ids=SETUPS)
@pytest.mark.parametrize("games_on_device", [False, True])
@pytest.mark.parametrize(("before", "after"), [("cpu", "cuda"), ("cuda", "cpu")])
def test_every_setup_goes_on_with_another_device(
    settings, games_on_device, before, after, tmp_path
):
    settings = settings | {"games_on_device": games_on_device}
    with ctrl_c_after(3):
        stopped = tiny(tmp_path, "dumb_bunny", steps=8 * UPDATE, device=before, **settings)
    assert stopped.results is None
    unfinished = weights(tmp_path)
    run = train("dumb_bunny", out=tmp_path, resume=True, quiet=True, device=after)
    assert run.results["steps"] >= 8 * UPDATE
    assert weights(tmp_path) != unfinished


def test_an_actors_illegal_action_is_refused_before_anything_is_learnt(gpu):
    collector = tiny_trainer(GAME, **ALL_THERE).collector

    def cheat(step):
        return ActorOutput(torch.where(step.games == 5, 10**9, step.masks.argmax(1)))

    with pytest.raises(IllegalActionError, match="in game 5"):
        collector.collect(cheat, 0, np.random.default_rng(0), 1, 1)


def test_a_recurrent_policy_remembers_on_the_device_as_on_the_cpu(gpu):
    trainer = tiny_trainer(GAME, network="gru", **SHORT)
    trainer.network.module.head.weight.data *= 300  # so that its choices show its memory
    here, there = (make_vec(trainer.variant, 6, device=device) for device in (None, "cuda"))
    ours, theirs = (make_agent(trainer.policy(), vec, 0) for vec in (here, there))
    here.reset(0), there.reset(0)
    for _ in range(40):
        actions = ours.act_batch(here)
        assert theirs.act_batch(there).tolist() == actions.tolist()
        here.step(actions), there.step(actions)


def test_games_are_refused_on_a_device_that_cannot_hold_them(tmp_path):
    with pytest.raises(InputError, match="games run only on"):
        tiny(tmp_path, KUHN, device="meta", games_on_device=True)
