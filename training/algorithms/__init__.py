"""The algorithms, by the names that `algo` takes."""

from .base import Algorithm
from .dmc import DMC
from .mmd import MMD
from .nfsp import NFSP
from .ppo import PPO
from .sb3 import SB3
from .shared import Shared

ALGORITHMS: dict[str, type[Algorithm]] = {
    each.table(): each for each in (PPO, MMD, DMC, NFSP, SB3, Shared)
}
