"""What one seat gains by leaving an agent's policy, while the other seats keep to it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bunny_envs._support.intervals import Interval
from bunny_envs.agents import LookaheadAgent
from bunny_envs.agents.search.lookahead import DEFAULT_WORLDS
from bunny_envs.arena.duels import Duel, Progress, play_duel
from bunny_envs.arena.entrants import Entrant, enter
from bunny_envs.arena.luck import can_measure_luck
from bunny_envs.arena.results import plain_data
from bunny_envs.arena.scores import Score
from bunny_envs.engine.game import Game
from bunny_envs.games import make_variant
from bunny_envs.runtime.state.variant import Variant

DEFAULT_DEALS = 10_000  # that measure a trained response, and at most for a search
SEARCHED_MOVES = 30_000
_TRIAL_DEALS = 16


@dataclass(frozen=True)
class SearchGain:
    """What `lookahead`, with an agent's own policy, gains against copies of that agent.

    Attributes:
        agent: The agent's name.
        pretrained: The set that a shipped policy is from, such as `pretrained-1`; or else empty.
        gain: The search's payoff less `own_payoff`: a lower bound on a best response's gain.
        own_payoff: The agent's payoff against copies of itself: zero, less the cost of stalls.
        score: How the search did.
        plain_win_rate: Its win rate without the control variate.
        worlds: The N of `lookahead:N`.
        turns: How many turns its rollouts lasted.
        deals: The number of deals, each played from every seat.
        control_variate: Whether the search's luck is taken out of `gain` and `score`.
    """

    agent: str
    pretrained: str
    gain: Interval
    own_payoff: Interval
    score: Score
    plain_win_rate: Interval
    worlds: int
    turns: int
    deals: int
    control_variate: bool

    def figures(self) -> dict[str, Any]:
        """The attributes as JSON data."""
        return dict(plain_data(self))


def search_gain(
    game: Variant | Game | str,
    agent: Any,
    *,
    worlds: int = DEFAULT_WORLDS,
    deals: int | None = None,
    seed: int = 0,
    progress: Progress | None = None,
    **options: Any,
) -> SearchGain:
    """Exploit an agent by searching with its own policy, as `bunny exploit --method search` does.

    `agent` is anything that `make_agent` takes, if it is a policy with a value function. The
    control variate is used unless it has a memory. By default there are as many `deals` as give
    the search about 30,000 moves. `progress` is called with the games done and the total. Other
    keywords are the game's options. It needs PyTorch only if the agent does.
    """
    (target,) = enter([agent], make_variant(game, **options))
    player = target.seated(0)
    search, steadied = LookaheadAgent(player, 0, worlds), can_measure_luck(player)
    searcher = Entrant(f"lookahead:{search.worlds}", search, target.variant)
    deals = default_deals(target) if deals is None else deals
    match = play_duel(searcher, target, deals, seed, control_variate=steadied, progress=progress)
    gain, own = gain_over(match, target)
    return SearchGain(
        agent=target.explicit_name,
        pretrained=target.shipped,
        gain=gain,
        own_payoff=own,
        score=match.score(),
        plain_win_rate=match.bootstrap.mean(match.totals.wins_of(0)),
        worlds=search.worlds,
        turns=search.turns,
        deals=match.totals.plan.deals,
        control_variate=steadied,
    )


def default_deals(target: Entrant) -> int:
    """A long game gets fewer deals, so that no search takes more than some minutes."""
    moves = play_duel(target, target, _TRIAL_DEALS, 0).totals.sides[0].moves
    return min(max(SEARCHED_MOVES * _TRIAL_DEALS // max(moves, 1), 2), DEFAULT_DEALS)


def gain_over(challenge: Duel, target: Entrant) -> tuple[Interval, Interval]:
    """A challenger's payoff less the target's own on the same deals, and the target's own."""
    plan = challenge.totals.plan
    mirror = play_duel(target, target, plan.deals, plan.seed).totals
    # In the mirror match every seat is the target's, so all of them count.
    own = np.sum([side.payoff.groups for side in mirror.sides], axis=0) / plan.players**2
    worst, best = target.variant.game.payoff_range(plan.players)
    gain = challenge.bootstrap.mean(challenge.payoffs() - own, (worst - best, best - worst))
    return gain, challenge.bootstrap.mean(own, (worst, best))
