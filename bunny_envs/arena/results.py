"""All that an arena found."""

import dataclasses
import json
import platform
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import metadata
from typing import TYPE_CHECKING, Any

import numpy as np

from bunny_envs._support.intervals import Interval
from bunny_envs.arena.bootstrap import Bootstrap
from bunny_envs.arena.comparisons import Comparison, compare_all
from bunny_envs.arena.entrants import Entrant
from bunny_envs.arena.folder import FORMAT
from bunny_envs.arena.metagame import find_cycles, nash_average
from bunny_envs.arena.plan import Plan
from bunny_envs.arena.ratings import rate
from bunny_envs.arena.scores import MatchResult, MatchTotals, Score
from bunny_envs.errors import InputError, import_extra, unknown
from bunny_envs.runtime.state.variant import Variant
from bunny_envs.version import __version__

if TYPE_CHECKING:
    import pandas


@dataclass(frozen=True)
class Standing:
    """One agent, over all its matches."""

    name: str
    fingerprint: str  # of its weights or code
    rating: Interval | None  # with three or more agents
    games: int
    seconds_per_move: float
    forfeits: int
    pretrained: str  # the set that a shipped policy is from, such as `pretrained-1`
    seat_win_rates: tuple[Interval, ...]
    nash_weight: float | None  # with three or more agents, if every pair met
    nash_average: float | None


@dataclass(frozen=True)
class Results:
    """All that `run_arena` found.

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
        """How one copy of an agent did against copies of another, by their names."""
        self._check_names(agent, opponent)
        if score := self._alone().get((agent, opponent)):
            return score
        raise InputError(f"No match had one {agent} against copies of {opponent}.")

    def compare(self, agent: str, other: str) -> Comparison:
        """Test whether one agent is better than another, over the tables that seat both."""
        self._check_names(agent, other)
        if agent == other:
            raise InputError(f"To compare {agent} with itself, enter it under two names.")
        for one in self.comparisons:
            if {one.agent, one.other} == {agent, other}:
                return one if one.agent == agent else one.swapped()
        raise InputError(f"No table seats both {agent} and {other}.")

    def _check_names(self, *names: str) -> None:
        for name in names:
            if name not in self.plan.names:
                raise unknown("agent", name, self.plan.names)

    def _alone(self) -> dict[tuple[str, str], Score]:
        pairs = (match.scores for match in self.matches if len(match.scores) == 2)
        return {(s.agent, s.opponent): s for pair in pairs for s in pair if s.seats == 1}

    def cross_play(self) -> list[list[Interval | None]]:
        """The win rate of each agent (row), alone against copies of each other (column)."""
        alone = {pair: score.win_rate for pair, score in self._alone().items()}
        return [[alone.get((row, column)) for column in self.plan.names] for row in self.plan.names]

    def to_frame(self) -> "pandas.DataFrame":
        """A row for each `Score`, with its match and table. This needs the extra `pandas`.

        An interval is three columns, such as `win_rate`, `win_rate_low` and `win_rate_high`.
        """
        rows = []
        for number, match in enumerate(self.matches):
            for score in match.scores:
                row = {"match": number, "table": ",".join(match.table)}
                for key, value in vars(score).items():
                    if isinstance(value, Interval):
                        row |= {key: value.mean, f"{key}_low": value.low, f"{key}_high": value.high}
                    else:
                        row[key] = value
                rows.append(row)
        return import_extra("pandas", "pandas").DataFrame(rows)

    def to_latex(self, table: str = "matches") -> str:
        """A `tabular` for booktabs: `matches`, `comparisons`, `agents`, or `seats` by agent."""
        from bunny_envs.arena.latex import latex_table  # which imports this module

        return latex_table(self, table)

    def to_json(self) -> str:
        """Every figure and setting, as `results.json` holds them."""
        plan = self.plan
        data = {
            "versions": self.versions,
            "variant": self.variant.spec(),
            "seed": plan.seed,
            "deals": plan.deals,
            "block_sizes": [match.block for match in plan.matches],
            "games": plan.games,
            "par": self.variant.par,
            "agents": self.agents,
            "matches": [_match_data(match) for match in self.matches],
            "seat_win_rates": self.seat_win_rates,
            "cross_play": self.cross_play(),
            "comparisons": self.comparisons,
            "cycles": self.cycles,
            "until": self.until,
        }
        if not self.variant.game.payoffs_are_wins:
            data["win_rate_means"] = self.variant.rate_name
        return json.dumps(FORMAT.header() | plain_data(data), indent=2, allow_nan=False)


def make_results(
    plan: Plan,
    entrants: Sequence[Entrant],
    fingerprints: Sequence[str],
    tallies: Sequence[MatchTotals],
    until: float | None,
) -> Results:
    bootstrap = Bootstrap(plan.deals, plan.bootstrap_seed)
    matches = tuple(tally.result(bootstrap) for tally in tallies)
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
                fingerprint=fingerprints[number],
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
    seat_wins = np.mean([tally.seat_wins() for tally in tallies], axis=0)
    return Results(
        variant=entrants[0].variant,
        plan=plan,
        versions=versions,
        agents=tuple(standings),
        matches=matches,
        seat_win_rates=tuple(map(bootstrap.mean, seat_wins)),
        comparisons=comparisons,
        cycles=find_cycles(plan.names, comparisons),
        until=until,
    )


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


def _match_data(match: MatchResult) -> dict[str, Any]:
    """The first two sides have the keys that they had in version 1."""
    return {
        "table": match.table,
        "agent": match.agent,
        "opponent": match.opponent,
        "others": match.scores[2:],
        "seat_win_rates": match.seat_win_rates,
    }


def plain_data(value: Any) -> Any:
    """JSON data, with each interval and record as an object."""
    if isinstance(value, Interval):
        return value._asdict()
    if dataclasses.is_dataclass(value):
        return plain_data(vars(value))
    if isinstance(value, Mapping):
        return {key: plain_data(item) for key, item in value.items()}
    return [plain_data(item) for item in value] if isinstance(value, list | tuple) else value
