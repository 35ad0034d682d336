"""Scripted players with a fixed habit, for any game that has a heuristic."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from itertools import count

import numpy as np

from bunny_envs.agents.base import Agent
from bunny_envs.agents.baselines import HeuristicAgent
from bunny_envs.runtime.state.states import States
from bunny_envs.runtime.state.variant import Variant


class StyleAgent(Agent):
    """Plays an action of the first pattern in `prefer` that it can, and shuns those in `avoid`.

    Patterns match the actions' names, as in a shell. Among the actions that are left it takes the
    heuristic's, or else any.
    """

    def __init__(
        self, variant: Variant, prefer: Sequence[str], avoid: Sequence[str], seed: int | None = None
    ) -> None:
        super().__init__(variant, seed)
        self._ranks = np.zeros(variant.num_actions)
        ranked = [*((pattern, -1) for pattern in avoid), *zip(prefer[::-1], count(1))]
        for pattern, rank in ranked:
            self._ranks[[fnmatchcase(name, pattern) for name in variant.action_names]] = rank

    def choose(self, states: States, rows: np.ndarray) -> np.ndarray:
        rng = np.random.default_rng([self.seed, self.next_call()])
        usual = HeuristicAgent(self.variant, int(rng.integers(2**62))).choose(states, rows)
        liking = self._ranks + rng.uniform(0, 0.25, (len(rows), len(self._ranks)))
        liking[np.arange(len(rows)), usual] += 0.5
        return np.asarray(np.where(states.masks(rows), liking, -np.inf).argmax(axis=1))
