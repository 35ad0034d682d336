"""Whether finished games paid as their game declares. Arrays have a row for each game."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from bunny_envs.runtime.state.variant import Variant

_TOLERANCE = 1e-4  # of the largest payoff
_ENOUGH_GAMES = 16  # for seats not to be paid alike in all of them by chance


class PayoffRule(NamedTuple):
    kept: np.ndarray  # in each game
    problem: str  # it follows "The payoffs [...]"
    advice: str


class PayoffFault(NamedTuple):
    game: int
    problem: str
    advice: str


def first_fault(rules: Iterable[PayoffRule], payoffs: np.ndarray) -> PayoffFault | None:
    for rule in rules:
        if not rule.kept.all():
            game = int(rule.kept.argmin())
            paid = payoffs[game].astype(float).round(3).tolist()
            return PayoffFault(game, f"The payoffs {paid} {rule.problem}", rule.advice)
    return None


def scale_rules(variant: Variant, payoffs: np.ndarray) -> Iterator[PayoffRule]:
    """The rules without which a win rate would be wrong."""
    (worst, best), tolerance = variant.payoff_range, _TOLERANCE * variant.payoff_scale
    yield PayoffRule(
        (payoffs.min(axis=1) > worst - tolerance) & (payoffs.max(axis=1) < best + tolerance),
        f"are outside the game's range, from {worst:g} to {best:g}",
        "Declare other limits as `payoff_range`, and any partners as `teams`, in the GameSpec.",
    )
    if variant.team_size == 1:
        return
    yield PayoffRule(
        (np.ptp(payoffs[:, np.array(variant.teams)], axis=2) < tolerance).all(axis=1),
        "differ between partners",
        f"The GameSpec declares teams={list(variant.teams)}. Pay a team's seats alike.",
    )
    if variant.game.payoffs_are_wins:
        yield PayoffRule(
            (payoffs.min(axis=1) < worst + tolerance) | (np.ptp(payoffs, axis=1) < tolerance),
            f"give no team a loser's {worst:g}",
            f"Pay {best:g} to each winner and {worst:g} to each loser. `share_payoff` counts "
            "seats, so it would pay a team's whole win as a part of one.",
        )


def all_rules(variant: Variant, payoffs: np.ndarray, stalled: np.ndarray) -> Iterator[PayoffRule]:
    yield from scale_rules(variant, payoffs)
    (worst, best), tolerance = variant.payoff_range, _TOLERANCE * variant.payoff_scale
    lost, won = (abs(payoffs - end) < tolerance for end in (worst, best))
    if variant.game.one_loser:
        yield PayoffRule(
            (lost | won).all(axis=1),
            f"are not all {worst:g} or {best:g}",
            "With one_loser=True, each seat either loses or does not.",
        )
        is_loss, need_not_balance = lost.any(axis=1), stalled
    else:
        is_loss = np.asarray((lost if variant.game.payoffs_are_wins else payoffs < 0).all(axis=1))
        need_not_balance = is_loss
    yield PayoffRule(
        is_loss | ~stalled,
        "follow a stall, but are no loss",
        f"Pay {worst:g} to all who were still playing, so that none can gain by stalling.",
    )
    yield PayoffRule(
        (abs(payoffs.sum(axis=1, dtype=np.float64)) < tolerance) | need_not_balance,
        "do not sum to 0",
        "They must, unless all lose. For points, take the table's mean off each seat's.",
    )


def undeclared_teams(variant: Variant, payoffs: np.ndarray) -> list[tuple[int, ...]]:
    """Equal groups of seats that always won and lost together, in a game that names no teams."""
    decided = payoffs[np.ptp(payoffs, axis=1) > _TOLERANCE * variant.payoff_scale]
    if variant.team_size > 1 or len(decided) < _ENOUGH_GAMES:
        return []
    alike: dict[tuple[float, ...], list[int]] = {}
    for seat, paid in enumerate(decided.T.tolist()):
        alike.setdefault(tuple(paid), []).append(seat)
    teams = [tuple(seats) for seats in alike.values()]
    return teams if len(set(map(len, teams))) == 1 and len(teams[0]) > 1 else []
