"""The parallel view, and the wrapper for RLlib."""

import copy

import numpy as np
import pytest

import bunny_envs
from bunny_envs import IllegalActionError, ResetNeededError


def test_the_parallel_view_plays_the_aec_game_and_hears_only_the_acting_seat():
    env = bunny_envs.make("dumb_bunny", num_players=3)
    parallel = bunny_envs.make_parallel("dumb_bunny", num_players=3)
    agent = bunny_envs.make_agent("heuristic", parallel)
    env.reset(seed=0)
    observations, infos = parallel.reset(seed=0)
    parallel = copy.deepcopy(parallel)
    while parallel.agents:
        assert [name for name in infos if infos[name]["acting"]] == [env.agent_selection]
        np.testing.assert_equal(observations, {name: env.observe(name) for name in env.agents})
        action = agent.act(parallel)
        actions = dict.fromkeys(env.agents, "ignored") | {env.agent_selection: action}
        observations, rewards, terminations, _, infos = parallel.step(actions)
        env.step(action)
        assert (rewards, terminations) == (env.rewards, env.terminations)
    assert sorted(rewards.values()) == [-1, 0.5, 0.5]
    assert not any(info["acting"] for info in infos.values())
    with pytest.raises(ResetNeededError):
        parallel.step(actions)


@pytest.mark.parametrize("actions", [{}, {"player_1": 3}, 3, {"player_0": 0}])
def test_the_parallel_view_needs_a_legal_action_from_the_acting_seat(actions):
    parallel = bunny_envs.make_parallel("dumb_bunny")
    parallel.reset(seed=0)
    with pytest.raises(IllegalActionError, match="player_0"):
        parallel.step(actions)


def test_the_rllib_wrapper_renames_the_observation():
    env = bunny_envs.RLlibWrapper(bunny_envs.make("dumb_bunny"))
    env.reset(seed=0)
    view = env.last()[0]
    assert view in env.observation_space("player_0")
    assert np.array_equal(view["observations"], env.unwrapped.observe("player_0")["observation"])
