"""Whether one agent is better than another, from the games in which both sat."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bunny_envs._support.intervals import Interval
from bunny_envs.arena.stats.bootstrap import Bootstrap
from bunny_envs.arena.stats.totals import MatchTotals


@dataclass(frozen=True)
class Comparison:
    """A paired test of two agents, over the tables that seat both.

    Attributes:
        agent: The first agent's name.
        other: The second agent's name.
        difference: The first's win rate less the second's, for each seat held. Each table counts
            equally.
        p_value: Two-sided, for the hypothesis that the difference is 0. It comes from the same
            bootstrap as the interval, so it is never below 0.0005.
        tables: The number of tables that seat both.
        games: The number of games at those tables.
    """

    agent: str
    other: str
    difference: Interval
    p_value: float
    tables: int
    games: int

    @property
    def is_clear_win(self) -> bool:
        """Whether the whole interval is above 0."""
        return self.difference.low > 0

    def swapped(self) -> "Comparison":
        """This comparison, from the other agent's side."""
        mean, low, high = (0.0 - value for value in self.difference)
        difference = Interval(mean, high, low)
        return replace(self, agent=self.other, other=self.agent, difference=difference)


def compare_all(
    tallies: Sequence[MatchTotals], names: Sequence[str], bootstrap: Bootstrap
) -> tuple[Comparison, ...]:
    """A comparison for each pair of agents that met."""
    meetings: dict[tuple[int, int], list[MatchTotals]] = {}
    for tally in tallies:
        for pair in itertools.combinations(sorted(tally.match.agents), 2):
            meetings.setdefault(pair, []).append(tally)
    comparisons = []
    for (one, other), shared in sorted(meetings.items()):
        leads = np.mean([tally.wins_of(one) - tally.wins_of(other) for tally in shared], axis=0)
        comparisons.append(
            Comparison(
                agent=names[one],
                other=names[other],
                difference=bootstrap.mean(leads, (-1, 1)),
                p_value=bootstrap.p_value(leads, (-1, 1)),
                tables=len(shared),
                games=sum(tally.games for tally in shared),
            )
        )
    return tuple(comparisons)
