"""The libraries' own checkers. `make test-integrations` repeats these with the oldest versions."""

from functools import partial

import gymnasium
import pytest
from gymnasium.utils import env_checker
from pettingzoo import test as checks
from pettingzoo.test.state_test import state_test
from stable_baselines3.common import env_checker as sb3_checker

import bunny_envs

# The checkers advise against dict observations, all-zero masks and fields with two axes.
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

CASES = [(game, "flat") for game in bunny_envs.GAMES]
CASES += [("dumb_bunny", "dict"), ("dumb_bunny", "history")]
each_case = pytest.mark.parametrize(("game", "encoder"), CASES)


@each_case
def test_pettingzoo_accepts_the_aec_environment(game, encoder):
    make = partial(bunny_envs.make, game, encoder=encoder, max_turns=20)
    checks.api_test(make(), num_cycles=50)
    checks.seed_test(make, num_cycles=50)
    parallel = bunny_envs.make_parallel(game, encoder=encoder, on_illegal="forfeit")
    state_test(make(on_illegal="forfeit"), parallel)


@each_case
def test_pettingzoo_accepts_the_parallel_view(game, encoder):
    make = partial(bunny_envs.make_parallel, game, encoder=encoder, max_turns=20)
    checks.parallel_api_test(make(), num_cycles=100)
    checks.parallel_seed_test(partial(make, on_illegal="forfeit"), num_cycles=20)


@each_case
def test_gymnasium_and_sb3_accept_the_single_seat(game, encoder):
    env = gymnasium.make(f"bunny_envs/{game}-v0", encoder=encoder, on_illegal="forfeit").unwrapped
    env_checker.check_env(env, skip_render_check=(game, encoder) != ("dumb_bunny", "flat"))
    sb3_checker.check_env(env)
