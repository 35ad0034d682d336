"""`dumb_bunny` under the names that PettingZoo's own games use."""

from functools import partial

from bunny_envs.envs.factories import make, make_parallel

env = raw_env = partial(make, "dumb_bunny")
parallel_env = partial(make_parallel, "dumb_bunny")
