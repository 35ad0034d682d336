"""What one seat, or team, gains by leaving an agent's policy, while the others keep to it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bunny_envs._support.intervals import Interval
from bunny_envs.agents import LookaheadAgent
from bunny_envs.agents.search.lookahead import DEFAULT_WORLDS
from bunny_envs.arena.duels import Duel, play_duel
from bunny_envs.arena.matches.entrants import Entrant, enter
from bunny_envs.arena.matches.runner import Progress, Runner
from bunny_envs.arena.results import plain_data
from bunny_envs.arena.stats.luck import can_measure_luck
from bunny_envs.arena.stats.totals import Score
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
    """Exploit an agent by searching with its own policy. It needs PyTorch only if the agent does.

    Args:
        game: A game's name, a `Game` or a `Variant`.
        agent: Anything that `make_agent` takes, if it is a policy with a value function. The
            control variate is used unless it has a memory.
        worlds: The N of `lookahead:N`.
        deals: By default, as many as give the search about 30,000 moves.
        seed: Fixes the deals, the agents' random choices and the intervals.
        progress: It is called with the number of games that are done, and their total.
        **options: The game's options.
    """
    (target,) = enter([agent], make_variant(game, **options))
    match = search_duel(target, default_deals(target) if deals is None else deals, seed, worlds)
    Runner(progress=progress).play([match])
    search: Any = match.entrants[0].seated(0)
    gain, own = gain_over(match, target)
    return SearchGain(
        agent=str(target.spec or target.name),
        pretrained=target.shipped,
        gain=gain,
        own_payoff=own,
        score=match.score(),
        plain_win_rate=match.bootstrap().mean(match.totals.wins_of(0)),
        worlds=search.worlds,
        turns=search.turns,
        deals=match.plan.deals,
        control_variate=match.meter is not None,
    )


def search_duel(
    target: Entrant,
    deals: int,
    seed: int,
    worlds: int = DEFAULT_WORLDS,
    turns: int | None = None,
    control_variate: bool = True,
) -> Duel:
    """A match, not yet played, of search with an agent's own policy against copies of it."""
    player = target.seated(0)
    search = LookaheadAgent(player, 0, worlds, turns)
    searcher = Entrant(f"lookahead:{worlds}", search, target.variant)
    steadied = control_variate and can_measure_luck(player)
    return Duel(searcher, target, deals, seed, control_variate=steadied)


def default_deals(target: Entrant, searched_moves: int = SEARCHED_MOVES) -> int:
    """A long game gets fewer deals, so that no search takes more than some minutes."""
    moves = play_duel(target, target, _TRIAL_DEALS, 0).totals.sides[0].moves
    return min(max(searched_moves * _TRIAL_DEALS // max(moves, 1), 2), DEFAULT_DEALS)


def gain_over(challenge: Duel, target: Entrant) -> tuple[Interval, Interval]:
    """A challenger's payoff less the target's own on the same deals, and the target's own."""
    plan, bootstrap = challenge.plan, challenge.bootstrap()
    mirror = play_duel(target, target, plan.deals, plan.seed).totals
    # In the mirror match every seat is the target's, so all of them count.
    sittings = mirror.match.orders * plan.players
    own = np.sum([side.payoff.groups for side in mirror.sides], axis=0) / sittings
    worst, best = target.variant.payoff_range
    gain = bootstrap.mean(challenge.payoffs() - own, (worst - best, best - worst))
    return gain, bootstrap.mean(own, (worst, best))
