"""`evil_baby_orphanage` under the names that PettingZoo's own games use."""

from functools import partial

from bunny_envs.envs.factories import make, make_parallel

env = raw_env = partial(make, "evil_baby_orphanage")
parallel_env = partial(make_parallel, "evil_baby_orphanage")
