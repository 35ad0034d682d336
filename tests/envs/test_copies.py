"""Copies of environments: unseeded ones deal differently, and pickles own their arrays."""

import copy
import pickle

import gymnasium
import numpy as np
import pytest

import bunny_envs
from bunny_envs.play import TextEnv, TextVecEnv
from bunny_envs.single_agent import make_single_vec

GAME = "dumb_bunny"
KINDS = {
    "aec": lambda: bunny_envs.make(GAME),
    "parallel": lambda: bunny_envs.make_parallel(GAME),
    "batch": lambda: bunny_envs.make_vec(GAME, 2),
    "single": lambda: bunny_envs.make_single(GAME),
    "vector": lambda: make_single_vec(GAME, 2),
    "sb3": lambda: bunny_envs.make_sb3(GAME, 2),
    "text": lambda: TextEnv(GAME),
    "text batch": lambda: TextVecEnv(GAME, 2),
}
each_kind = pytest.mark.parametrize("kind", KINDS)


def dealt(env, seed=None):
    if seed is not None and hasattr(env, "step_wait"):
        env.seed(seed)
        seed = None
    env.reset() if seed is None else env.reset(seed=seed)
    table = env.state() if hasattr(env, "state") else env.states.whole_table()
    return table.tobytes()


@each_kind
def test_copies_deal_the_same_later_games_only_after_a_seed(kind):
    env = KINDS[kind]()
    ways = [copy.deepcopy, copy.deepcopy, *[lambda env: env.clone()] * 2 * (kind == "aec")]
    dealt(env)
    assert len({dealt(way(env)) for way in ways}) == len(ways)
    first = dealt(env, 0)
    assert len({dealt(way(env)) for way in ways} - {first}) == 1


@each_kind
def test_a_pickle_never_writes_to_the_buffers_that_it_was_loaded_from(kind):
    """Ray and joblib lend read-only ones, where a write from compiled code is a crash."""
    env, buffers = KINDS[kind](), []
    dealt(env, 0)
    data = pickle.dumps(env, 5, buffer_callback=buffers.append)
    lent = [bytes(bytearray(each.raw())) for each in buffers]
    assert dealt(pickle.loads(data, buffers=lent), 1) == dealt(copy.deepcopy(env), 1)
    assert lent == [bytes(each.raw()) for each in buffers]


@pytest.mark.parametrize("mode", ["sync", "vector_entry_point"])
@pytest.mark.parametrize("autoreset_mode", ["NextStep", "SameStep"])
def test_no_mask_in_a_gymnasium_vector_is_empty(mode, autoreset_mode):
    options = {"autoreset_mode": gymnasium.vector.AutoresetMode(autoreset_mode)}
    options = {"vector_kwargs": options} if mode == "sync" else options
    envs = gymnasium.make_vec(f"bunny_envs/{GAME}-v0", 2, mode, max_turns=4, **options)
    infos, endings = envs.reset(seed=0)[1], 0
    for _ in range(20):
        _, _, ended, _, infos = envs.step(infos["action_mask"].argmax(axis=1))
        assert infos["action_mask"].any(axis=1).all()
        assert np.array_equal(envs.call("action_masks"), infos["action_mask"])
        assert infos.get("final_info", infos)["action_mask"][ended].any(axis=1).all()
        endings += ended.sum()
    assert endings
