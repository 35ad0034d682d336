import copy
import pickle

import numpy as np
import pytest
from gymnasium.spaces import flatten

import bunny_envs

KUHN = "examples.kuhn_poker:GAME"


def walk(game, steps, **options):
    """The same environment after each of these random moves, through restarts."""
    env = bunny_envs.make(game, **options)
    agent = bunny_envs.make_agent("random", env, 0)
    env.reset(seed=0)
    for _ in range(steps):
        yield env
        if any(env.terminations.values()):
            env.reset()
        else:
            env.step(agent.act(env))


def vector(env, agent):
    return flatten(env.observation_space(agent)["observation"], env.observe(agent)["observation"])


@pytest.mark.parametrize("game", bunny_envs.GAMES)
def test_dict_is_the_flat_vector_by_name_and_history_starts_with_it(game):
    walks = [walk(game, 20, encoder=encoder) for encoder in ("flat", "dict", "history")]
    for flat, named, history in zip(*walks, strict=True):
        for agent in flat.possible_agents:
            plain = vector(flat, agent)
            assert np.array_equal(vector(named, agent), plain)
            assert np.array_equal(vector(history, agent)[: len(plain)], plain)
            for env in (named, history):
                assert env.observe(agent) in env.observation_space(agent)
        assert named.last()[0] in named.observation_space(named.agent_selection)


@pytest.mark.parametrize("game", bunny_envs.GAMES)
def test_history_holds_the_seats_latest_events_newest_first(game):
    for env in walk(game, 150, encoder="history:3", num_players=3):
        wordings = env.variant.game.events
        parts = env.encoder.split_events(vector(env, "player_1"))
        events = env.states.events(1)[::-1][:3]
        assert not any(part[len(events) :].any() for part in parts.values())
        for age, event in enumerate(events):
            assert np.flatnonzero(parts["kind"][age]).tolist() == [list(wordings).index(event.kind)]
            for name in parts.keys() - {"kind"}:
                value = getattr(event, name)
                expected = np.zeros_like(parts[name][age])
                if f"{{{name}}}" not in wordings[event.kind]:
                    pass
                elif name == "amount":
                    assert value >= 0
                    expected[0] = value / (value + 4)
                elif value >= 0:
                    expected[(value - 1) % 3 if name in ("seat", "target") else value] = 1
                assert np.array_equal(parts[name][age], expected)


@pytest.mark.parametrize("game", bunny_envs.GAMES)
def test_history_is_the_same_in_a_resample(game):
    for step, env in enumerate(walk(game, 60, encoder="history", num_players=3)):
        agent = env.possible_agents[step % 3]
        assert np.array_equal(vector(env.resample(agent, step), agent), vector(env, agent))


def test_history_hides_a_card_that_only_another_seat_saw():
    *_, env = walk("dumb_bunny", 2, encoder="history")
    own, other = (env.encoder.split_events(vector(env, agent)) for agent in env.possible_agents)
    assert (own["card"][0].sum(), other["card"][0].sum()) == (1, 0)
    assert (own["seat"][0].tolist(), other["seat"][0].tolist()) == ([1, 0], [0, 1])


@pytest.mark.parametrize("encoder", ["dict", "history"])
@pytest.mark.parametrize(("game", "options"), [(KUHN, {}), ("dumb_bunny", {"max_turns": 9})])
def test_the_batch_encodes_as_the_aec_environment_does(game, options, encoder):
    options = options | {"encoder": encoder}
    vec = bunny_envs.make_vec(game, 3, threads=2, copy=False, final_observations=True, **options)
    env, agent = bunny_envs.make(game, **options), bunny_envs.make_agent("random", vec, 0)

    def at(observations, *index):
        if encoder == "dict":
            return flatten(vec.observation_space, {k: v[index] for k, v in observations.items()})
        return observations[index]

    batch, endings = vec.reset(0), 0
    env.reset(vec.seeds[2])
    for _ in range(40):
        assert np.array_equal(at(batch.observation, 2), vector(env, env.agent_selection))
        actions = agent.act_batch(vec)
        batch = vec.step(actions)
        env.step(actions[2])
        if batch.done[2]:
            endings += 1
            assert np.array_equal(at(batch.final_observation, 2, 1), vector(env, "player_1"))
            env.reset()
    assert endings > 1


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_keeps_its_history(clone):
    *_, env = walk("dumb_bunny", 12, encoder="history:5")
    assert np.array_equal(vector(clone(env), "player_0"), vector(env, "player_0"))
