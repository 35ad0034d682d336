"""`rooneys_emporium-v0` under the names that PettingZoo's own games use."""

from functools import partial

from bunny_envs.envs.factories import make, make_parallel

env = raw_env = partial(make, "rooneys_emporium-v0")
parallel_env = partial(make_parallel, "rooneys_emporium-v0")
