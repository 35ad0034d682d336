"""One match, in this process, with no files."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bunny_envs.arena.bootstrap import Bootstrap, Sums
from bunny_envs.arena.entrants import Entrant, enter
from bunny_envs.arena.luck import LuckMeter, weighted_luck
from bunny_envs.arena.plan import draw_up
from bunny_envs.arena.referee import play_block
from bunny_envs.arena.scores import MatchTotals, Score
from bunny_envs.arena.summary import failures
from bunny_envs.engine.game import Game
from bunny_envs.games import make_variant
from bunny_envs.runtime.state.variant import Variant

Progress = Callable[[int, int], object]


@dataclass(frozen=True)
class Duel:
    """A finished match of one agent against copies of another."""

    totals: MatchTotals
    bootstrap: Bootstrap
    luck: np.ndarray  # the lone agent's, as far as it was measured, for each group of deals

    def payoffs(self) -> np.ndarray:
        """The lone agent's payoff on each deal less its luck, summed over each group of deals."""
        return np.asarray(self.totals.sides[0].payoff.groups / self.totals.match.orders - self.luck)

    def score(self) -> Score:
        """The lone agent's score less its luck. A `RuntimeWarning` tells of any forfeits."""
        totals, result = self.totals, self.totals.result(self.bootstrap)
        for line in failures(result.scores):
            warnings.warn(line, RuntimeWarning, stacklevel=3)
        worst, best = totals.variant.game.payoff_range(totals.plan.players)
        return replace(
            result.agent,
            payoff=self.bootstrap.mean(self.payoffs(), (worst, best)),
            win_rate=self.bootstrap.mean(totals.wins_of(0) - self.luck / (best - worst)),
        )


def play_duel(
    lone: Entrant,
    others: Entrant,
    deals: int,
    seed: int,
    *,
    control_variate: bool = False,
    progress: Progress | None = None,
) -> Duel:
    """The same `deals` and `seed` give any two agents the same deals."""
    plan = draw_up([lone, others], deals=deals, seed=seed)
    meter = LuckMeter(others.seated(0), others.variant, plan) if control_variate else None
    totals, luck = MatchTotals(lone.variant, plan, 0), Sums(plan.deals)
    for block in plan.blocks():
        if progress:
            progress(plan.first_index(block), plan.games)
        played = play_block(plan, [lone, others], block)
        totals.add(block, played)
        if meter:
            luck.add(block.first, meter.measure(block, played).reshape(block.deals, -1))
    weighted = weighted_luck(totals.sides[0].payoff.groups, luck.groups) / totals.match.orders
    return Duel(totals, Bootstrap(plan.deals, plan.bootstrap_seed), weighted)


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
    """How one copy of `agent` does against copies of `opponent`, from every seat of each deal.

    Agents are anything that `make_agent` takes, and other keywords are the game's options. The
    games are those of `run_arena`. If either side forfeits, a `RuntimeWarning` gives the reason.

    `control_variate` takes the agent's luck out of its payoff and win rate, which narrows their
    intervals without bias. The opponent must then be a policy with a value function and no memory.
    """
    lone, others = enter([agent, opponent], make_variant(variant, **options))
    return play_duel(lone, others, deals, seed, control_variate=control_variate).score()
