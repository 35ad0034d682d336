"""One agent against copies of another."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from bunny_envs.arena.matches.entrants import Entrant, enter
from bunny_envs.arena.matches.plan import Block, draw_up
from bunny_envs.arena.matches.referee import BlockResult
from bunny_envs.arena.matches.runner import Runner
from bunny_envs.arena.reports.summary import failures
from bunny_envs.arena.stats.bootstrap import Sums
from bunny_envs.arena.stats.luck import LuckMeter, weighted_luck
from bunny_envs.arena.stats.totals import PlanTotals, Score
from bunny_envs.engine.game import Game
from bunny_envs.errors import InputError
from bunny_envs.games import make_variant
from bunny_envs.runtime.state.variant import Variant


class Duel(PlanTotals):
    """A match of one agent against copies of another. A seed gives any two the same deals."""

    def __init__(
        self, lone: Entrant, others: Entrant, deals: int, seed: int, control_variate: bool = False
    ) -> None:
        if control_variate and lone.sees_hidden_cards:
            raise InputError("The control variate is biased for an agent that sees hidden cards.")
        super().__init__(draw_up([lone, others], deals=deals, seed=seed), [lone, others])
        (self.totals,), self._luck = self.matches, Sums(self.plan.deals)
        meter = control_variate and LuckMeter(others.seated(0), others.variant, self.plan)
        self.meter = meter or None

    def add(self, block: Block, played: BlockResult) -> None:
        super().add(block, played)
        if self.meter:
            self._luck.add(block.first, self.meter.measure(block, played).reshape(block.deals, -1))

    def luck(self) -> np.ndarray:
        """The lone agent's luck, as far as it was measured, summed over each group of deals."""
        payoffs = self.totals.sides[0].payoff.groups / self.totals.sides[0].seats
        return np.asarray(weighted_luck(payoffs, self._luck.groups) / self.totals.match.orders)

    def payoffs(self) -> np.ndarray:
        """Its payoff on each deal less its luck, summed likewise."""
        return np.asarray(self.totals.sides[0].payoff.groups / self.plan.players - self.luck())

    def score(self) -> Score:
        """Its score less its luck. A `RuntimeWarning` tells of any forfeits."""
        totals, bootstrap = self.totals, self.bootstrap()
        result = totals.result(bootstrap)
        for line in failures(result.scores):
            warnings.warn(line, RuntimeWarning, stacklevel=3)
        worst, best = totals.variant.payoff_range
        return replace(
            result.agent,
            payoff=bootstrap.mean(self.payoffs(), (worst, best)),
            win_rate=bootstrap.mean(totals.wins_of(0) - self.luck() / (best - worst)),
        )


def play_duel(
    lone: Entrant, others: Entrant, deals: int, seed: int, control_variate: bool = False
) -> Duel:
    """A finished `Duel`, played in this process."""
    match = Duel(lone, others, deals, seed, control_variate)
    Runner().play([match])
    return match


def duel(
    variant: Variant | Game | str,
    agent: Any,
    opponent: Any,
    *,
    deals: int = 1000,
    seed: int = 0,
    control_variate: bool = False,
    **options: Any,
) -> Score:
    """Play one agent against copies of another, in this process, and return the first one's score.

    The games are those of `run_arena`. If either side forfeits, a `RuntimeWarning` says why.

    Args:
        variant: A game's name, a `Game` or a `Variant`.
        agent: Anything that `make_agent` takes. It plays each deal from every seat, and is its
            own partner in a game with teams.
        opponent: Likewise. Its copies hold the other seats.
        deals: The number of deals.
        seed: Fixes the deals, the agents' random choices and the intervals.
        control_variate: Whether to take the agent's luck out of its payoff and win rate, which
            narrows their intervals without bias. The opponent must then be a policy with a value
            function and no memory.
        **options: The game's options.
    """
    lone, others = enter([agent, opponent], make_variant(variant, **options))
    return play_duel(lone, others, deals, seed, control_variate).score()
