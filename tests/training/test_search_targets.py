"""An actor reaches its games fairly, stores targets of its own, and has its search counted."""

import numpy as np
import pytest
import torch
from checkout import ROOT
from training_helpers import KUHN, UPDATE, ctrl_c_after, tiny, tiny_trainer, weights

from bunny_envs import InputError
from bunny_envs.arena import duel
from bunny_training import ActorOutput

EXPERT = "examples.expert_iteration:ExpertIteration"


def collect(collector, targets_of):
    def act(step):
        return ActorOutput(step.masks.argmax(1), targets=targets_of(step))

    return collector.collect(act, 0, np.random.default_rng(0), gamma=1, gae_lambda=1)


def test_an_actors_games_are_resamples_of_just_its_own_decisions():
    trainer = tiny_trainer("dumb_bunny", ppo={"league": 0.5, "opponents": ["random"]})
    collector, differed = trainer.collector, []

    def look(step):
        real, games = collector.envs.states.take(step.games.numpy()), collector.games(step)
        assert np.array_equal(games.observe(), real.observe())
        assert np.array_equal(games.masks(), step.masks)
        assert not np.isin(games.slots["seed"], real.slots["seed"]).any()
        differed.extend((games.expose() != real.expose()).any(axis=1))
        games.forfeit()
        assert not collector.envs.states.over.any()

    collect(collector, look)
    assert all(differed)
    assert 0 < len(differed) < UPDATE


def test_targets_stay_with_their_decisions_across_rollouts_and_in_minibatches():
    trainer = tiny_trainer("dumb_bunny", options={"max_turns": 8})
    for _ in range(4):
        rollout = collect(trainer.collector, lambda step: step.inputs[:, :40].double().numpy())
        assert torch.equal(rollout.transitions.targets, rollout.transitions.inputs[:, :40])
        for batch in trainer.minibatches(rollout, 16, np.random.default_rng(0)):
            assert torch.equal(batch.targets, batch.inputs[:, :40])
    assert len(rollout.transitions) > UPDATE


@pytest.mark.parametrize(
    ("later", "words"),
    [
        (None, "got none"),
        (torch.zeros(8, 3), r"here \(8, 2\); got \(8, 3\)"),
        (torch.zeros(1, 2), "a row for each decision"),
        (torch.full((8, 2), torch.nan), "not a finite number"),
    ],
)
def test_bad_targets_are_refused(later, words):
    collector = tiny_trainer(KUHN).collector
    collect(collector, lambda step: torch.zeros(8, 2))
    with pytest.raises(InputError, match=words):
        collect(collector, lambda step: later)


def test_expert_iteration_resumes_exactly_and_counts_its_search_apart(tmp_path):
    settings = {"game": "dumb_bunny", "algo": EXPERT}
    whole = tiny(tmp_path / "whole", **settings)
    with ctrl_c_after(3):
        tiny(tmp_path / "cut", **settings)
    resumed = tiny(tmp_path / "cut", resume=True, **settings)
    assert weights(resumed.folder) == weights(whole.folder)
    for record in (whole.results, whole.policy.training, resumed.results):
        assert record["steps"] == 6 * UPDATE
        assert record["simulated_steps"] == whole.results["simulated_steps"] > 8 * record["steps"]
    assert tiny(tmp_path / "plain").results["simulated_steps"] == 0


def test_expert_iteration_is_short_and_learns(tmp_path):
    run = tiny(tmp_path, algo=EXPERT, num_envs=64, horizon=4, hidden=[32], steps=12_000)
    assert duel(KUHN, run.policy, "random", deals=4000).payoff.low > 0.03
    assert len((ROOT / "examples/expert_iteration.py").read_text().splitlines()) < 100
