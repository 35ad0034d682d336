"""The batch's edges. What holds for every game is in the conformance suite."""

import numpy as np
import pytest

import bunny_envs
from bunny_envs import IllegalActionError, InputError, ResetNeededError

KUHN = "examples.kuhn_poker:GAME"
BETS = [1, 1, 1]


@pytest.mark.parametrize(
    "options", [{"num_envs": 0}, {"num_envs": 10**7}, {"num_envs": 2.0}, {"threads": 0}]
)
def test_a_bad_size_is_refused(options):
    with pytest.raises(InputError, match=f"{next(iter(options))} must be a whole number from 1"):
        bunny_envs.make_vec(KUHN, **options)


def test_nothing_works_before_reset():
    vec = bunny_envs.make_vec(KUHN, 3)
    with pytest.raises(ResetNeededError):
        vec.step(BETS)
    with pytest.raises(ResetNeededError):
        vec.state()


@pytest.mark.parametrize("seed", [[1, 2], [1, 2, -3], [[1], 2, 3], -1, 0.5, "abc"])
def test_bad_seeds_are_refused(seed):
    with pytest.raises(InputError, match="seed"):
        bunny_envs.make_vec(KUHN, 3).reset(seed)


def test_nearby_seeds_share_no_games():
    vec = bunny_envs.make_vec(KUHN, 100)
    vec.reset(0)
    first = set(vec.seeds)
    vec.reset(1)
    assert len(first | set(vec.seeds)) == 200


@pytest.mark.parametrize("on_illegal", ["raise", "forfeit"])
@pytest.mark.parametrize(
    "actions",
    [1, [1, 1], [BETS], [1.0] * 3, [True] * 3, [1, 1, 2], [1, 1, -1], [1, 1, 2**70], None],
)
def test_bad_actions_move_no_game(actions, on_illegal):
    vec = bunny_envs.make_vec(KUHN, 3, on_illegal=on_illegal)
    vec.reset(0)
    before = vec.state()
    with pytest.raises(IllegalActionError):
        vec.step(actions)
    assert np.array_equal(vec.state(), before)


@pytest.mark.parametrize("actions", [BETS, np.ones(3, np.uint8), np.ones((3, 2), int)[:, 0]])
def test_actions_may_be_any_array_of_integers(actions):
    vec = bunny_envs.make_vec(KUHN, 3, threads=8)
    vec.reset(0)
    assert vec.step(actions).seat.tolist() == [1, 1, 1]


def test_a_forfeit_ends_only_its_own_game():
    vec = bunny_envs.make_vec("dumb_bunny", 2, on_illegal="forfeit")
    legal = vec.reset(0).action_mask.argmax(axis=1)
    batch = vec.step([legal[0], 0])
    assert batch.done.tolist() == [False, True]
    assert batch.rewards.tolist() == [[0, 0], [-1, 1]]


def test_reused_buffers_hold_nothing_of_the_step_before():
    vec = bunny_envs.make_vec(KUHN, 3, copy=False, final_observations=True)
    first = vec.reset(0)
    vec.step(BETS)
    assert vec.step(BETS).final_observation.any(axis=2).all()
    batch = vec.step(BETS)
    assert batch.observation is first.observation
    assert not any(array.any() for array in (batch.final_observation, batch.rewards, batch.done))


def test_the_state_is_each_aec_games_state():
    vec, env = bunny_envs.make_vec("dumb_bunny", 3), bunny_envs.make("dumb_bunny")
    vec.reset(0)
    for seed, state in zip(vec.seeds, vec.state(), strict=True):
        env.reset(seed)
        assert np.array_equal(state, env.state())
        assert state in vec.state_space
