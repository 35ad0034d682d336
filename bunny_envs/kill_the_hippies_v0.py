"""`kill_the_hippies` under the names that PettingZoo's own games use."""

from functools import partial

from bunny_envs.envs.factories import make, make_parallel

env = raw_env = partial(make, "kill_the_hippies")
parallel_env = partial(make_parallel, "kill_the_hippies")
