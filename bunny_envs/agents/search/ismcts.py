"""The `ismcts:N` agent: the compiled search, spread over threads."""

import numpy as np

from bunny_envs._support.settings import whole_number
from bunny_envs._support.threads import MAX_THREADS, usable_cores
from bunny_envs.agents.base import Agent, Opinion
from bunny_envs.agents.spec import MAX_ITERATIONS
from bunny_envs.engine.rng import derive_seeds
from bunny_envs.runtime.search.ismcts import search_rows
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
        self.decisions_played = 0
        """The unforced decisions of all its playouts so far."""

    def choose(self, states: States, rows: np.ndarray) -> np.ndarray:
        return self._search(states, rows)[0]

    def explain(self, states: States, row: int = 0) -> Opinion:
        """Each move's share of the playouts, and the mean payoff of the move that it would play."""
        (action,), (visits,), (values,) = self._search(states, states.rows([row]))
        value = float(values[action]) if visits[action] else None
        visits[action] += 1  # the last two moves in the race have equal visits
        return Opinion(visits / visits.sum(), value)

    def _search(self, states: States, rows: np.ndarray) -> tuple[np.ndarray, ...]:
        iterations = whole_number("The N of ismcts:N", self.iterations, 1, MAX_ITERATIONS)
        seeds = derive_seeds(self.seed, len(rows), self.next_call())
        found = search_rows(states, rows, seeds, iterations, self.threads)
        self.decisions_played += found.decisions
        return found[:3]
