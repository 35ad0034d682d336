import pytest

import bunny_envs


@pytest.fixture
def played():
    """Make an environment, and have an agent play it to the end or for some steps."""

    def play(game="dumb_bunny", steps=None, agent="heuristic", seed=1, **options):
        env = bunny_envs.make(game, **options)
        env.reset(seed=seed)
        player = bunny_envs.make_agent(agent, env, seed=seed)
        while not env.terminations["player_0"] and len(env.history) != steps:
            env.step(player.act(env))
        return env

    return play
