"""`badass_bunnies` under the names that PettingZoo's own games use."""

from functools import partial

from bunny_envs.envs.factories import make, make_parallel

env = raw_env = partial(make, "badass_bunnies")
parallel_env = partial(make_parallel, "badass_bunnies")
