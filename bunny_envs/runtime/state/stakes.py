"""The teams and the range of payoffs that a game declares, checked and with defaults filled in."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

from bunny_envs.engine.game import Game
from bunny_envs.engine.spec import GameSpec
from bunny_envs.errors import InputError

MIN_PAYOFF, MAX_PAYOFF = 0.01, 100_000  # sizes of a range's ends that an arena can add up


def teams_of(game: Game, spec: GameSpec, players: int) -> tuple[tuple[int, ...], ...]:
    """Each team's seats, in order. Without partnerships, each seat is a team."""
    teams = [[seat] for seat in range(players)] if spec.teams is None else spec.teams
    if not (
        _is_list(teams, Sequence)
        and all(_is_list(team, Integral) for team in teams)
        and sorted(seat for team in teams for seat in team) == list(range(players))
        and len(teams) > 1
        and len(set(map(len, teams))) == 1
    ):
        raise InputError(
            f"The GameSpec of {game.name} needs two or more teams of one size, which list each "
            f"seat from 0 to {players - 1} once; got {teams!r}."
        )
    return tuple(sorted(tuple(sorted(map(int, team))) for team in teams))


def payoff_range_of(game: Game, spec: GameSpec, teams: int) -> tuple[float, float]:
    ends = game.payoff_range(teams) if spec.payoff_range is None else spec.payoff_range
    is_pair = _is_list(ends, Real) and len(ends) == 2
    if not (is_pair and all(MIN_PAYOFF <= size <= MAX_PAYOFF for size in (-ends[0], ends[1]))):
        raise InputError(
            f"The GameSpec of {game.name} needs a payoff_range of two numbers, one below 0 and "
            f"then one above, each {MIN_PAYOFF} to {MAX_PAYOFF:,} from it; got {ends!r}. Payoffs "
            "sum to 0, so for points, take the table's mean off each seat's."
        )
    return float(ends[0]), float(ends[1])


def _is_list(value: Any, kind: type) -> bool:
    return isinstance(value, Sequence) and all(isinstance(item, kind) for item in value)
