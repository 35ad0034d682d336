"""The two compiled baselines."""

from typing import TYPE_CHECKING

import numpy as np

from bunny_envs.agents.base import Agent, Opinion, Opinions
from bunny_envs.runtime.state import drivers
from bunny_envs.runtime.state.states import States
from bunny_envs.runtime.state.variant import Variant

if TYPE_CHECKING:
    from torch import Tensor

    from bunny_envs.runtime.device.states import DeviceStates

_DRAWS = 10_000


class RandomAgent(Agent):
    """Picks uniformly among the legal actions."""

    def choose(self, states: States, rows: np.ndarray) -> np.ndarray:
        actions = np.empty(len(rows), np.int64)
        drivers.random_actions.unchecked(states, rows, self.seed, self.next_call(), actions)
        return actions

    def choose_on_device(self, states: "DeviceStates", rows: "Tensor") -> "Tensor":
        return states.random_actions(rows, self.seed, self.next_call())

    def _opinions(self, states: States, rows: np.ndarray) -> Opinions:
        masks = states.masks(rows)
        return Opinions(masks / masks.sum(axis=1, keepdims=True), np.full(len(rows), np.nan))


class HeuristicAgent(Agent):
    """Plays the game's own rules of thumb, from its seat's knowledge only."""

    def __init__(self, variant: Variant, seed: int | None = None) -> None:
        variant.game.require("heuristic", purpose="the agent 'heuristic'")
        super().__init__(variant, seed)

    def choose(self, states: States, rows: np.ndarray) -> np.ndarray:
        states.variant.link("heuristic")
        actions = np.empty(len(rows), np.int64)
        drivers.heuristic_actions.unchecked(states, rows, self.seed, self.next_call(), actions)
        return actions

    def choose_on_device(self, states: "DeviceStates", rows: "Tensor") -> "Tensor":
        return states.heuristic_actions(rows, self.seed, self.next_call())

    def explain(self, states: States, row: int = 0) -> Opinion:
        """How often it makes each move in 10,000 tries, since a heuristic may choose at random."""
        actions = HeuristicAgent(self.variant, 0).choose(states, np.full(_DRAWS, row, np.int64))
        return Opinion(np.bincount(actions, minlength=self.variant.num_actions) / _DRAWS, None)
