"""The ids `bunny_envs/NAME-vN`, in Gymnasium's registry and in PettingZoo's."""

import gymnasium
import pettingzoo

from bunny_envs.games import VERSIONS


def register() -> None:
    """Entry points are given by name, so nothing is imported until an environment is made."""
    for game in VERSIONS:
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
