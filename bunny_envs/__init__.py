"""Five hidden-information card games as fast PettingZoo environments."""

from bunny_envs.agents import Agent, make_agent
from bunny_envs.envs.factories import make, make_vec
from bunny_envs.errors import BunnyError, IllegalActionError, InputError
from bunny_envs.games import GAMES
from bunny_envs.version import __version__

__all__ = [
    "GAMES",
    "Agent",
    "BunnyError",
    "IllegalActionError",
    "InputError",
    "__version__",
    "make",
    "make_agent",
    "make_vec",
]
