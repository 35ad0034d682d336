"""Five hidden-information card games as fast PettingZoo environments."""

from bunny_envs import (
    badass_bunnies_v0,
    dumb_bunny_v0,
    evil_baby_orphanage_v0,
    kill_the_hippies_v0,
    registry,
    rooneys_emporium_v0,
)
from bunny_envs.agents import Agent, make_agent
from bunny_envs.envs.factories import make, make_parallel, make_vec
from bunny_envs.envs.rllib import RLlibWrapper
from bunny_envs.errors import (
    BunnyError,
    IllegalActionError,
    InputError,
    MissingExtraError,
    ResetNeededError,
)
from bunny_envs.games import GAMES
from bunny_envs.version import __version__
from bunny_envs.versus import make_sb3, make_single

__all__ = [
    "GAMES",
    "Agent",
    "BunnyError",
    "IllegalActionError",
    "InputError",
    "MissingExtraError",
    "RLlibWrapper",
    "ResetNeededError",
    "__version__",
    "badass_bunnies_v0",
    "dumb_bunny_v0",
    "evil_baby_orphanage_v0",
    "kill_the_hippies_v0",
    "make",
    "make_agent",
    "make_parallel",
    "make_sb3",
    "make_single",
    "make_vec",
    "rooneys_emporium_v0",
]

registry.register()
