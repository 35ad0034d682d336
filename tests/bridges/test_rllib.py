"""The RLlib wrapper, without RLlib. `tests/integrations` runs it with."""

import copy
import pickle

import pytest
from gymnasium import spaces

import bunny_envs
from bunny_envs.bridges.rllib import RLlibWrapper, local_ray


def test_a_sampled_action_is_legal_and_a_copy_of_the_space_is_plain():
    env = RLlibWrapper(bunny_envs.make("dumb_bunny", max_turns=20, render_mode="ansi"))
    env.reset(seed=0)
    for agent in env.agent_iter():
        view, _, over, _, _ = env.last()
        assert env.observation_space(agent).contains(view)
        env.step(None if over else env.action_space(agent).sample())  # an illegal one would raise
    assert env.render(None) == env.unwrapped.render()
    space = env.action_space("player_0")
    for twin in (copy.deepcopy(space), pickle.loads(pickle.dumps(space))):
        assert (type(twin), twin) == (spaces.Discrete, space)


@pytest.mark.parametrize("settings", [{"cpus": 0}, {"gpus": -1}, {"cpus": "2"}])
def test_a_bad_size_of_node_is_refused(settings):
    with pytest.raises(bunny_envs.InputError, match="whole number"):
        local_ray(**settings)
