"""All that an arena found."""

import platform
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import metadata
from typing import Any

import numpy as np

from bunny_envs._support.intervals import Interval
from bunny_envs._support.settings import choice
from bunny_envs.arena.matches.plan import Plan
from bunny_envs.arena.matches.resuming import AgentRecord
from bunny_envs.arena.stats.bootstrap import Bootstrap
from bunny_envs.arena.stats.comparisons import Comparison, compare_all
from bunny_envs.arena.stats.metagame import find_cycles, nash_average
from bunny_envs.arena.stats.ratings import rate
from bunny_envs.arena.stats.totals import MatchResult, MatchTotals, PlanTotals, Score
from bunny_envs.errors import InputError
from bunny_envs.runtime.state.variant import Variant
from bunny_envs.version import __version__


@dataclass(frozen=True)
class Standing:
    """One agent, over all its matches."""

    name: str
    description: str  # what it is, such as `heuristic` for an agent named `rules`
    fingerprint: str  # of its weights or code
    sees_hidden_cards: bool
    assumed_same: bool  # whether a run went on without checking that it was the same agent
    rating: Interval | None  # with three or more agents, if games connect them all
    games: int
    seconds_per_move: float
    forfeits: int
    pretrained: str  # the set that a shipped policy is from, such as `pretrained-1`
    seat_win_rates: tuple[Interval, ...]
    nash_weight: float | None  # with three or more agents, if every pair met
    nash_average: float | None


@dataclass(frozen=True)
class Findings:
    """An arena's figures.

    Attributes:
        variant: The game and its options. Its `rate_name` says what each `win_rate` measures.
        plan: The seed, the number of deals, the agents' names and who played whom.
        versions: The versions of Python and of the packages that the results depend on.
        agents: Each agent's rating, Nash average, seats, time and forfeits, over all its matches.
        matches: The scores of every side of each match.
        seat_win_rates: Each seat's win rate over all matches, whoever sat there.
        comparisons: A paired test for each two agents that shared a table.
        cycles: Circles of agents in which each clearly beats the next, and the last the first.
        until: The width that the run was asked to narrow `widest` to, or None.
    """

    variant: Variant
    plan: Plan
    versions: Mapping[str, str]
    agents: tuple[Standing, ...]
    matches: tuple[MatchResult, ...]
    seat_win_rates: tuple[Interval, ...]
    comparisons: tuple[Comparison, ...] = ()
    cycles: tuple[tuple[str, ...], ...] = ()
    until: float | None = None

    @property
    def scores(self) -> list[Score]:
        """Every side of every match."""
        return [score for match in self.matches for score in match.scores]

    @property
    def widest(self) -> float:
        """The width of the widest interval of a win rate in `scores`."""
        return max(score.win_rate.high - score.win_rate.low for score in self.scores)

    def score(self, agent: str, opponent: str) -> Score:
        """How an `agent` with one team did against copies of an `opponent`, by their names."""
        agent, opponent = (choice("agent", name, self.plan.names) for name in (agent, opponent))
        if score := self._alone().get((agent, opponent)):
            return score
        raise InputError(f"No match had one {agent} against copies of {opponent}.")

    def compare(self, agent: str, other: str) -> Comparison:
        """Test whether an `agent` is better than an `other`, over the tables that seat both."""
        agent, other = (choice("agent", name, self.plan.names) for name in (agent, other))
        if agent == other:
            raise InputError(f"To compare {agent} with itself, enter it under two names.")
        for one in self.comparisons:
            if {one.agent, one.other} == {agent, other}:
                return one if one.agent == agent else one.swapped()
        raise InputError(f"No table seats both {agent} and {other}.")

    def _alone(self) -> dict[tuple[str, str], Score]:
        pairs = (match.scores for match in self.matches if len(match.scores) == 2)
        size = self.variant.team_size
        return {(s.agent, s.opponent): s for pair in pairs for s in pair if s.seats == size}

    def cross_play(self) -> list[list[Interval | None]]:
        """The win rate of each agent (row), alone against copies of each other (column)."""
        alone = {pair: score.win_rate for pair, score in self._alone().items()}
        return [[alone.get((row, column)) for column in self.plan.names] for row in self.plan.names]


def work_out(tally: PlanTotals, records: Sequence[AgentRecord]) -> dict[str, Any]:
    """The fields of the `Findings` of a finished plan."""
    plan, entrants, tallies = tally.plan, tally.entrants, tally.matches
    bootstrap = tally.bootstrap()
    matches = tuple(totals.result(bootstrap) for totals in tallies)
    versions = {"bunny-envs": __version__, "python": platform.python_version()}
    versions |= {name: metadata.version(name) for name in ("numpy", "numba")}
    comparisons = compare_all(tallies, plan.names, bootstrap)
    ratings: Sequence[Interval | None] = [None, None]
    nash = None
    if len(plan.names) > 2:
        ratings = rate(tallies, len(plan.names), bootstrap)
        nash = nash_average(plan.names, comparisons)
        versions["choix"] = metadata.version("choix")

    standings = []
    for number, name in enumerate(plan.names):
        own = [score for match in matches for score in match.scores if score.agent == name]
        seconds = sum(score.seconds_per_move * score.moves for score in own)
        standings.append(
            Standing(
                name=name,
                description=entrants[number].description,
                fingerprint=entrants[number].fingerprint(),
                sees_hidden_cards=entrants[number].sees_hidden_cards,
                assumed_same=records[number].assumed_same,
                rating=ratings[number],
                games=sum(score.games for score in own),
                seconds_per_move=seconds / max(sum(score.moves for score in own), 1),
                forfeits=sum(score.forfeits for score in own),
                pretrained=entrants[number].shipped,
                seat_win_rates=_by_seat(number, tallies, bootstrap),
                nash_weight=nash[number][0] if nash else None,
                nash_average=nash[number][1] if nash else None,
            )
        )
    seat_wins = np.mean([totals.seat_wins() for totals in tallies], axis=0)
    return {
        "variant": entrants[0].variant,
        "plan": plan,
        "versions": versions,
        "agents": tuple(standings),
        "matches": matches,
        "seat_win_rates": tuple(map(bootstrap.mean, seat_wins)),
        "comparisons": comparisons,
        "cycles": find_cycles(plan.names, comparisons),
    }


def _by_seat(
    agent: int, tallies: Sequence[MatchTotals], bootstrap: Bootstrap
) -> tuple[Interval, ...]:
    """An agent's win rate over all the games in which it held each seat."""
    wins, sittings = [], 0
    for tally in tallies:
        if agent in tally.match.agents:
            side = tally.sides[tally.match.agents.index(agent)]
            wins.append([sums.groups for sums in side.seat_wins])
            sittings += tally.match.orders * side.seats // tally.plan.players
    return tuple(map(bootstrap.mean, np.sum(wins, axis=0) / sittings))
