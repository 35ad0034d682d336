"""A control variate for one agent against copies of a policy, in the manner of AIVAT.

Between two of the agent's decisions, only chance and the policy act, and both can be simulated
exactly. The agent's *luck* there is the policy's value of the position that it really reached, less
the mean value of some that it might have reached. That averages zero however poor the values are,
so taking it off the payoff leaves the expected payoff as it was.
"""

from typing import Any

import numpy as np

from bunny_envs.agents import Agent
from bunny_envs.agents.search.playouts import Playouts, has_values
from bunny_envs.arena.matches.plan import Block, Plan
from bunny_envs.arena.matches.referee import BlockResult
from bunny_envs.errors import InputError
from bunny_envs.runtime.search.futures import sample_futures
from bunny_envs.runtime.state.states import States, dealt
from bunny_envs.runtime.state.variant import Variant

_FUTURES = 24  # their own noise gives back a twenty-fourth of the variance that is removed
_GAMES_AT_ONCE = 32
_NEXT_DECISION = np.zeros(1, np.int64)


def can_measure_luck(opponent: Agent) -> bool:
    return has_values(opponent) and not opponent.remembers


class LuckMeter:
    """Replays the games of one agent against copies of `opponent`."""

    def __init__(self, opponent: Any, variant: Variant, plan: Plan) -> None:
        if not can_measure_luck(opponent):
            raise InputError(
                "The control variate simulates the opponent, so that must be a policy with a value "
                "function and no memory, such as pretrained."
            )
        self._opponent, self._variant, self._plan = opponent, variant, plan
        self._playouts = Playouts(opponent.policy)

    def measure(self, block: Block, played: BlockResult) -> np.ndarray:
        """The lone agent's luck in each game, in payoff."""
        plan = self._plan
        states = dealt(self._variant, plan.deal_seeds(block), log=self._opponent.reads_history)
        held, luck = plan.seatings(block) == 0, np.zeros(len(states))
        waiting = np.zeros(len(states), bool)  # for the outcome of a move of its own
        starts = np.cumsum(played.lengths) - played.lengths
        rng = np.random.default_rng(plan.luck_seed(block))
        for step in range(played.lengths.max() + 1):
            asked = np.flatnonzero(~states.over & held[states.all_rows, states.movers])
            if len(reached := asked[waiting[asked]]):
                policy = self._playouts.policy  # its own table may have other stakes
                values = policy.values(self._opponent.observe(states, reached))
                luck[reached] += values / policy.variant.payoff_scale
                waiting[reached] = False
            moving = asked[played.lengths[asked] > step]  # or else it forfeited here
            for first in range(0, len(moving), _GAMES_AT_ONCE):
                rows = moving[first : first + _GAMES_AT_ONCE]
                actions = played.actions[starts[rows] + step]
                luck[rows] -= self._expected(states, rows, actions, int(rng.integers(2**62)))
            waiting[moving] = True
            rows = np.flatnonzero(played.lengths > step)
            states.play(played.actions[starts[rows] + step], rows)
        payoffs = played.payoffs[states.all_rows, held.argmax(axis=1)]
        return np.asarray(luck * self._variant.payoff_scale + waiting * payoffs)

    def _expected(
        self, states: States, rows: np.ndarray, actions: np.ndarray, seed: int
    ) -> np.ndarray:
        futures = sample_futures(states, rows, _FUTURES, seed)
        repeated = np.repeat(actions, _FUTURES)
        values = self._playouts.values(futures, futures.all_rows, repeated, _NEXT_DECISION)
        return np.asarray(values.reshape(len(rows), -1).mean(axis=1))


def weighted_luck(payoffs: np.ndarray, luck: np.ndarray) -> np.ndarray:
    """The part of each group of deals' luck that is best taken off its payoff.

    The even groups get the weight that fits the odd ones, and the reverse. A weight that was fitted
    to a group's own luck would bias the result.
    """
    weighted = np.zeros_like(luck)
    for half in (0, 1):
        their_payoffs, their_luck = payoffs[1 - half :: 2], luck[1 - half :: 2]
        if len(their_luck) > 2 and their_luck.any():
            weighted[half::2] = _cautious_slope(their_luck, their_payoffs) * luck[half::2]
    return weighted


def _cautious_slope(luck: np.ndarray, payoffs: np.ndarray) -> float:
    """The least-squares slope, from 0 to 1, shrunk as far as it may be noise."""
    payoffs, spread = payoffs - payoffs.mean(), luck @ luck
    slope = payoffs @ luck / spread
    variance = np.sum((payoffs - slope * luck) ** 2) / (len(luck) - 2) / spread
    return float(np.clip(slope - variance / slope, 0, 1)) if slope > 0 else 0.0
