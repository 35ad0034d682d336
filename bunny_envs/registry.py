"""Each version of each game, under the names that Gymnasium's and PettingZoo's users expect."""

import sys
from functools import partial
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec

import gymnasium
import pettingzoo

from bunny_envs.envs.factories import make, make_parallel
from bunny_envs.games import PACKAGED


def register() -> None:
    """Register the ids `bunny_envs/NAME-vN`, and make the modules `bunny_envs.NAME_vN`."""
    for game in PACKAGED:
        name, options = f"bunny_envs/{game}", {"game": game}
        gymnasium.register(
            name,
            entry_point="bunny_envs.single_agent:make_single",
            vector_entry_point="bunny_envs.single_agent:make_single_vec",
            kwargs=options,
        )
        if hasattr(pettingzoo, "register"):  # not in 1.26
            pettingzoo.register("aec", name, "bunny_envs:make", kwargs=options)
            pettingzoo.register("parallel", name, "bunny_envs:make_parallel", kwargs=options)

        short = game.replace("-", "_")
        module = module_from_spec(ModuleSpec(f"bunny_envs.{short}", None))
        env, parallel_env = partial(make, game), partial(make_parallel, game)
        vars(module).update(env=env, raw_env=env, parallel_env=parallel_env)
        sys.modules[module.__name__] = vars(sys.modules["bunny_envs"])[short] = module
