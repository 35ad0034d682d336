"""The `ismcts:N` agent: the compiled search, spread over threads."""

import numpy as np

from bunny_envs._support.settings import whole_number
from bunny_envs._support.threads import MAX_THREADS, usable_cores
from bunny_envs.agents.base import Agent, Opinions
from bunny_envs.agents.spec import MAX_ITERATIONS
from bunny_envs.engine.rng import derive_seeds
from bunny_envs.runtime.search.ismcts import SearchResult, search_rows
from bunny_envs.runtime.state.meters import metering
from bunny_envs.runtime.state.states import States
from bunny_envs.runtime.state.variant import Variant


class SearchAgent(Agent):
    """Information-set tree search at the table `variant`, with `iterations` playouts a move.

    `seed` fixes its moves. `threads`, by default one for each core, never changes them.
    """

    def __init__(
        self,
        variant: Variant,
        seed: int | None = None,
        iterations: int = 1000,
        threads: int | None = None,
    ) -> None:
        variant.game.require("resampling", "heuristic", purpose="search")
        super().__init__(variant, seed)
        self.iterations = whole_number("The N of ismcts:N", iterations, 1, MAX_ITERATIONS)
        cores = min(usable_cores(), MAX_THREADS)
        self.threads = whole_number("threads", threads or cores, 1, MAX_THREADS)

    def choose(self, states: States, rows: np.ndarray) -> np.ndarray:
        return self._search(states, rows).actions

    def _opinions(self, states: States, rows: np.ndarray) -> Opinions:
        """Each move's share of the playouts, and the mean payoff of the move that it would play."""
        actions, visits, values = self._search(states, rows)
        chosen = np.arange(len(rows)), actions
        payoffs = np.where(visits[chosen] > 0, values[chosen], np.nan)
        visits[chosen] += 1  # the last two moves in the race have equal visits
        return Opinions(visits / visits.sum(axis=1, keepdims=True), payoffs)

    def _search(self, states: States, rows: np.ndarray) -> SearchResult:
        iterations = whole_number("The N of ismcts:N", self.iterations, 1, MAX_ITERATIONS)
        seeds = derive_seeds(self.seed, len(rows), self.next_call())
        with metering(self):
            return search_rows(states, rows, seeds, iterations, self.threads)
