"""The PettingZoo parallel view of the AEC environment."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from bunny_envs.envs.aec import CardEnv
from bunny_envs.errors import IllegalActionError, ResetNeededError

ByAgent = dict[str, Any]

_SKIPPING_LEAKS = (
    "every seat sees every step, and with forced moves skipped a step shows that a seat had a "
    "choice, which gives its cards away"
)


class ParallelCardEnv(ParallelEnv):  # type: ignore[misc]
    """The game of `aec_env`, where all seats observe and the one with `info["acting"]` plays."""

    def __init__(self, aec_env: CardEnv) -> None:
        if aec_env.variant.options.skip_forced:
            message = f"The parallel view leaks with skip_forced=True: {_SKIPPING_LEAKS}."
            warnings.warn(message, stacklevel=3)
        self.aec_env = aec_env
        self.variant = aec_env.variant
        self.states = aec_env.states
        self.action_names = aec_env.action_names
        self.metadata = aec_env.metadata
        self.render_mode = aec_env.render_mode
        self.possible_agents = aec_env.possible_agents
        self.observation_spaces = aec_env.observation_spaces
        self.action_spaces = aec_env.action_spaces
        self.state_space = aec_env.state_space
        self.agents: list[str] = []

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[ByAgent, ByAgent]:
        with self.states.lock:
            self.aec_env.reset(seed, options)
            self.agents = self.possible_agents.copy()
            return self._views()

    def step(self, actions: Mapping[str, Any]) -> tuple[ByAgent, ...]:
        """Play the acting seat's action. Those of the other seats may be anything, or missing."""
        env = self.aec_env
        with self.states.lock:
            if not self.agents:
                raise ResetNeededError("No game is in progress: call reset() before step().")
            if not isinstance(actions, Mapping) or env.agent_selection not in actions:
                raise IllegalActionError(
                    f"Expected a dict with an action for {env.agent_selection}; "
                    f"got {actions!r:.80}."
                )
            env.step(actions[env.agent_selection])
            if env.terminations[env.agent_selection] or env.truncations[env.agent_selection]:
                self.agents = []
            observations, infos = self._views()
            return (
                observations,
                dict(env.rewards),
                dict(env.terminations),
                dict(env.truncations),
                infos,
            )

    def _views(self) -> tuple[ByAgent, ByAgent]:
        env = self.aec_env
        acting = env.agent_selection if self.agents else None
        return (
            {agent: env.observe(agent) for agent in env.agents},
            {agent: env.infos[agent] | {"acting": agent == acting} for agent in env.agents},
        )

    def state(self) -> np.ndarray:
        return self.aec_env.state()

    def render(self) -> Any:
        return self.aec_env.render()

    def close(self) -> None:
        self.aec_env.close()
