"""Rollouts in which one policy plays every seat: what search and the control variate average."""

from functools import partial
from typing import Any

import numpy as np

from bunny_envs.agents.base import Agent
from bunny_envs.agents.policies.policy import Policy, PolicyAgent
from bunny_envs.envs.encoders import encoder_for
from bunny_envs.runtime.search.rollouts import LANE, ROLLOUT, SEAT, Network, roll_out
from bunny_envs.runtime.search.sparse import SparsePerceptron
from bunny_envs.runtime.state.states import States

_COMPILED_LANES = 128
_OTHER_LANES = 1024  # a call to NumPy or PyTorch costs more, so it is given more at once


def has_values(agent: Agent) -> bool:
    """Whether the agent samples from a policy that also estimates its payoff."""
    return isinstance(agent, PolicyAgent) and agent.policy.has_values


class Playouts:
    """The rollouts of a `Policy` or a `NetworkPolicy` that has values."""

    worlds_at_once = 512

    def __init__(self, policy: Any) -> None:
        self.policy = policy
        is_sparse = type(policy).outputs is Policy.outputs and policy.activation == "relu"
        self._compiled = SparsePerceptron(policy.layers) if is_sparse else None

    def __reduce__(self) -> tuple[Any, ...]:
        return Playouts, (self.policy,)

    def values(
        self,
        worlds: States,
        rows: np.ndarray,
        actions: np.ndarray,
        horizons: np.ndarray,
        memory: np.ndarray | None = None,
    ) -> np.ndarray:
        """What each action is worth to the mover of its row, at each horizon: see `roll_out`.

        For a recurrent policy, `memory` has each world's mover's memory after this decision. What
        the other seats remember is hidden from the mover, so they start as at the deal.
        """
        encoder = encoder_for(worlds.variant, self.policy.encoder)
        network: Network = partial(self._outputs, encoder.size)
        if memory is not None and memory.shape[1]:
            network = _Remembering(self.policy, encoder.size, worlds, rows, memory)
        lanes = _COMPILED_LANES if self._compiled else _OTHER_LANES
        return roll_out(worlds, rows, actions, horizons, encoder, network, lanes)

    def _outputs(self, size: int, observations: np.ndarray, asked: np.ndarray) -> np.ndarray:
        if self._compiled:
            return self._compiled(observations)
        return np.ascontiguousarray(self.policy.outputs(observations[:, :size]), np.float32)


class _Remembering:
    """A recurrent policy, with a memory for each seat of each lane."""

    def __init__(
        self, policy: Any, size: int, worlds: States, rows: np.ndarray, memory: np.ndarray
    ) -> None:
        self._policy, self._size = policy, size
        self._rows, self._movers, self._first = rows, worlds.movers, memory
        lanes = min(_OTHER_LANES, len(rows))
        self._rollouts = np.full(lanes, -1)
        self._memory = np.zeros((lanes, worlds.variant.players, memory.shape[1]), np.float32)

    def __call__(self, observations: np.ndarray, asked: np.ndarray) -> np.ndarray:
        new = asked[self._rollouts[asked[:, LANE]] != asked[:, ROLLOUT]]
        worlds = self._rows[new[:, ROLLOUT]]
        self._rollouts[new[:, LANE]] = new[:, ROLLOUT]
        self._memory[new[:, LANE]] = 0
        self._memory[new[:, LANE], self._movers[worlds]] = self._first[worlds]
        places = asked[:, LANE], asked[:, SEAT]
        outputs, self._memory[places] = self._policy.step(
            observations[:, : self._size], self._memory[places]
        )
        return np.ascontiguousarray(outputs, np.float32)
