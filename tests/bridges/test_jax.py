"""The games as JAX functions: equal to the batch, pure, and safe on any bytes."""

import pickle
import subprocess
import sys
from operator import itemgetter

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bunny_envs
from bunny_envs import InputError
from bunny_envs.bridges import jax as bunny_jax
from bunny_envs.games import GAMES

ENV = bunny_jax.make("dumb_bunny", num_players=3, max_turns=5)


def dealt(env, seeds):
    return jax.vmap(env.init)(jax.vmap(jax.random.key)(jnp.array(seeds)))


def first_legal(state):
    return state.legal_action_mask.argmax(axis=-1)


def assert_same(first, second):
    jax.tree.map(np.testing.assert_array_equal, first, second)


@pytest.mark.parametrize("game", [*GAMES, "examples.high_card:GAME"])
def test_a_scan_equals_the_batch_across_restarts(game):
    options = {"num_players": 3, "max_turns": 6} if game in GAMES else {}
    env, seeds = bunny_jax.make(game, auto_reset=True, **options), [0, 1, 2, 2**31 - 1]

    def play(state, key):
        actions = bunny_jax.act_randomly(key, state.legal_action_mask)
        state = jax.vmap(env.step)(state, actions)
        return state, (actions, state.replace(_x=None))

    start, keys = dealt(env, seeds), jax.random.split(jax.random.key(0), 150)
    _, (actions, states) = jax.device_get(jax.jit(lambda: jax.lax.scan(play, start, keys))())
    vec = bunny_envs.make_vec(env.variant, len(seeds))
    assert_same(vec.reset(seed=seeds).observation, start.observation)
    for step, chosen in enumerate(actions):
        batch = vec.step(chosen)  # an illegal one would raise
        assert_same(batch.observation, states.observation[step])
        assert_same(batch.action_mask, states.legal_action_mask[step])
        assert_same(batch.seat, states.current_player[step])
        assert_same(batch.rewards, states.rewards[step])
        assert_same(batch.done, states.terminated[step])
    assert states.terminated.any(axis=0).all()
    assert_same(states._step_count == 0, states.terminated)


def test_a_finished_game_stays_and_pays_once_and_any_seat_can_look():
    aec, state = bunny_envs.make(ENV.variant), ENV.init(jax.random.PRNGKey(3))
    aec.reset(seed=3)
    while not state.terminated:
        assert_same(ENV.observe(state, 1), aec.observe("player_1")["observation"])
        aec.step(int(first_legal(state)))
        state = ENV.step(state, first_legal(state))
    assert state.rewards.tolist() == list(aec.rewards.values()) != [0, 0, 0]
    assert (state.legal_action_mask.all(), state._step_count) == (True, len(aec.history))
    assert_same(ENV.step(state, 0), state.replace(rewards=jnp.zeros(3)))
    assert np.isnan(ENV.observe(state, 3)).all()


def test_an_old_state_steps_again_alone_or_under_nested_vmaps():
    states = dealt(ENV, [4, 5])
    before, actions = jax.device_get(states), jnp.arange(ENV.num_actions)
    children = jax.jit(jax.vmap(jax.vmap(ENV.step, (None, 0)), (0, None)))(states, actions)
    assert_same(~children.terminated, states.legal_action_mask)

    @jax.jit
    def twice(state):
        return [ENV.step(state, first_legal(state)) for _ in range(2)], state

    parent = jax.tree.map(lambda part: part[1], states)
    child = jax.tree.map(lambda part: part[1, first_legal(parent)], children)
    assert_same(twice(parent), ([child, child], parent))
    assert_same(pickle.loads(pickle.dumps(ENV)).step(parent, first_legal(parent)), child)
    assert_same(states, before)


def test_a_resample_plays_on_as_the_aec_environments_does():
    env, seeds = bunny_jax.make("kill_the_hippies", max_turns=4), [7, 8]
    aec, real = bunny_envs.make(env.variant), env.init(jax.random.key(3))
    aec.reset(seed=3)
    keys = jax.vmap(jax.random.key)(jnp.array(seeds))
    worlds = jax.vmap(env.resample, (None, 0))(real, keys)
    for row, seed in enumerate(seeds):
        twin = aec.resample(aec.agent_selection, seed)
        world = jax.tree.map(itemgetter(row), worlds)
        mover = real.current_player
        assert_same(env.observe(world, mover), real.observation)
        assert (env.observe(world, 1 - mover) != env.observe(real, 1 - mover)).any()
        while not world.terminated:
            assert_same(world.observation, twin.last()[0]["observation"])
            twin.step(int(first_legal(world)))
            world = env.step(world, first_legal(world))
    assert np.isnan(env.step(env.resample(real.replace(_x=real._x * 0), keys[0]), 0).rewards).all()


def test_a_state_steps_alike_in_another_process():
    state = ENV.init(jax.random.key(0))
    code = """
import pickle, sys
env, state, action = pickle.load(sys.stdin.buffer)
pickle.dump(env.step(state, action), sys.stdout.buffer)
"""
    given = pickle.dumps((ENV, state, first_legal(state)))
    after = pickle.loads(subprocess.check_output([sys.executable, "-c", code], input=given))
    assert_same(after.replace(_x=None), ENV.step(state, first_legal(state)).replace(_x=None))


@given(st.integers(-(2**31), 2**31 - 1) | st.integers(-1, ENV.num_actions))
def test_an_illegal_action_forfeits(action):
    state = ENV.init(jax.random.key(0))
    after = ENV.step(state, action)
    legal = 0 <= action < ENV.num_actions and state.legal_action_mask[action]
    lost = np.where(np.arange(3) == state.current_player, -1, 0.5)
    assert_same((after.terminated, after.rewards), (not legal, lost * (not legal)))


def test_wrong_bytes_give_nan_for_good_and_spare_the_other_games():
    good = ENV.init(jax.random.key(0))
    words, rng = np.asarray(good._x), np.random.default_rng(0)
    flips = [words ^ np.eye(len(words), dtype=np.uint32) << bit for bit in (0, 13, 31)]
    others = (
        bunny_jax.make(ENV.variant, **change).init(jax.random.key(0))._x
        for change in ({"num_players": 4}, {"max_turns": 6})
    )
    spliced = np.concatenate([words[:150], ENV.init(jax.random.key(1))._x[150:]])
    noise = rng.integers(2**32, size=(50, len(words)), dtype=np.uint32)
    rows = np.vstack([words, words * 0, ~(words * 0), spliced, *others, *flips, noise])
    step = jax.vmap(lambda x: ENV.step(good.replace(_x=x), first_legal(good)))
    for _ in range(2):
        after = step(rows)
        assert np.isnan(after.rewards[1:]).all()
        assert np.isnan(after.observation[1:]).all()
        assert after.terminated[1:].all()
        assert np.isfinite(after.observation[0]).all()
        rows = after._x


def test_wrong_shapes_and_types_are_refused():
    one, many = ENV.init(jax.random.key(0)), dealt(ENV, [0, 1])
    other = bunny_jax.make("examples.high_card:GAME").init(jax.random.key(0))
    for call, message in [
        (lambda: ENV.step(many, jnp.zeros(2, int)), "use jax.vmap"),
        (lambda: ENV.step(other, 0), "not one state of dumb_bunny"),
        (lambda: ENV.step(one, 1.0), "action must be one whole number"),
        (lambda: ENV.step(one, jnp.zeros(2, int)), "action must be one whole number"),
        (lambda: ENV.init(jax.random.split(jax.random.key(0))), "one key"),
    ]:
        with pytest.raises(InputError, match=message):
            call()


def test_random_actions_are_uniform_over_the_legal_ones():
    legal = [0, 31, 32, 63, 69]
    masks = np.zeros((10_000, 70), bool)
    masks[:, legal] = True
    found, counts = np.unique(bunny_jax.act_randomly(jax.random.key(0), masks), return_counts=True)
    assert found.tolist() == legal
    assert counts == pytest.approx(2000, rel=0.08)
