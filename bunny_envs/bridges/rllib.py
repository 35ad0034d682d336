"""What RLlib's action masking needs, and a Ray to run it on. Importing this does not load Ray."""

from contextlib import AbstractContextManager
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv
from pettingzoo.utils.wrappers import BaseWrapper

from bunny_envs._support.cluster import Resources, ray_session
from bunny_envs._support.settings import whole_number
from bunny_envs.errors import InputError

_MOST_DEVICES = 4096


def local_ray(cpus: int = 1, gpus: int = 0) -> AbstractContextManager[Any]:
    """A Ray node with `cpus` and `gpus` on 127.0.0.1 alone, for a `with` block.

    If Ray is running already, that one is used.
    """
    cpus = whole_number("cpus", cpus, 1, _MOST_DEVICES)
    gpus = whole_number("gpus", gpus, 0, _MOST_DEVICES)
    return ray_session("local", 1, (), {Resources(cpus, gpus)})


class _LegalActions(spaces.Discrete):
    """RLlib checks an environment by playing a `sample()`, so this follows the latest mask."""

    legal: np.ndarray | None = None

    def sample(self, mask: Any = None, probability: Any = None) -> Any:
        return super().sample(self.legal if mask is probability is None else mask, probability)

    def __reduce__(self) -> tuple[Any, ...]:
        return spaces.Discrete, (int(self.n),)  # a module's or a checkpoint's copy sees no game


class RLlibWrapper(BaseWrapper):  # type: ignore[misc]
    """Renames the `observation` of an AEC `env` to `observations`, which RLlib's masking reads."""

    def __init__(self, env: AECEnv) -> None:
        if not isinstance(env, AECEnv):
            raise InputError(
                f"RLlibWrapper takes an AEC environment, from `make`; got {type(env).__name__}."
            )
        super().__init__(env)
        self.observation_spaces = {
            agent: spaces.Dict(_renamed(env.observation_space(agent)))
            for agent in env.possible_agents
        }
        self.action_spaces = {
            agent: _LegalActions(env.action_space(agent).n) for agent in env.possible_agents
        }

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def observe(self, agent: str) -> dict[str, Any]:
        view = _renamed(self.env.observe(agent))
        self.action_spaces[agent].legal = view["action_mask"].copy()
        return view

    def render(self, mode: str | None = None) -> Any:
        """Draw the table in the `render_mode` given to `make`.

        Args:
            mode: Ignored. RLlib passes one, which PettingZoo's environments do not take.
        """
        return self.env.render()


def _renamed(view: Any) -> dict[str, Any]:
    return {"action_mask": view["action_mask"], "observations": view["observation"]}
