"""Five hidden-information card games as fast PettingZoo environments."""

from bunny_envs import registry
from bunny_envs.agents import Agent, make_agent
from bunny_envs.bridges import sb3 as _sb3  # noqa: F401  (so that its models are agents)
from bunny_envs.bridges.rllib import RLlibWrapper
from bunny_envs.envs.factories import make, make_parallel, make_vec
from bunny_envs.errors import (
    BunnyError,
    DeviceError,
    ForfeitError,
    IllegalActionError,
    InputError,
    KernelError,
    MissingExtraError,
    MissingPartError,
    OutageError,
    ResetNeededError,
)
from bunny_envs.games import GAMES
from bunny_envs.runtime.state.states import States
from bunny_envs.runtime.state.variant import Variant
from bunny_envs.single_agent import make_sb3, make_single
from bunny_envs.version import __version__

__all__ = [
    "GAMES",
    "Agent",
    "BunnyError",
    "DeviceError",
    "ForfeitError",
    "IllegalActionError",
    "InputError",
    "KernelError",
    "MissingExtraError",
    "MissingPartError",
    "OutageError",
    "RLlibWrapper",
    "ResetNeededError",
    "States",
    "Variant",
    "__version__",
    "make",
    "make_agent",
    "make_parallel",
    "make_sb3",
    "make_single",
    "make_vec",
]

registry.register()
