"""`badass_bunnies-v0` under the names that PettingZoo's own games use."""

from functools import partial

from bunny_envs.envs.factories import make, make_parallel

env = raw_env = partial(make, "badass_bunnies-v0")
parallel_env = partial(make_parallel, "badass_bunnies-v0")
