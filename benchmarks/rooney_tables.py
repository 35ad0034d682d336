"""The section of `rooneys_emporium-v1`'s page that shows `results/rooney_balance.json`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from bunny_envs._support.tables import markdown_table

Row = Mapping[str, Any]


class Criterion(NamedTuple):
    figure: str
    aim: str
    text: Callable[[Row], str]
    is_met: Callable[[Row], bool]


def _deed(figure: str, deed: str, least: float) -> Criterion:
    def text(row: Row) -> str:
        play = row["self_play"]
        return f"{play['games_with'][deed]:.0%} ({play['per_game'][deed]:.1f} a game)"

    def is_met(row: Row) -> bool:
        return bool(row["self_play"]["games_with"][deed] > least)

    return Criterion(figure, f"Over {least:.0%}", text, is_met)


def _wins(match: str) -> Callable[[Row], str]:
    return lambda row: "{:.1f}% ({:.1f}-{:.1f})".format(*(100 * x for x in row[match]["win_rate"]))


def _widest_gap(row: Row) -> float:
    """Of any seat from par, in points."""
    wins = row["self_play"]["seat_wins"]
    return float(100 * max(abs(share - 1 / len(wins)) for share in wins))


CRITERIA = [
    Criterion(
        "Games in which Defense is on sale at the halfway turn",
        "Over 50%",
        lambda row: f"{row['self_play']['on_sale_halfway']:.0%}",
        lambda row: row["self_play"]["on_sale_halfway"] > 0.5,
    ),
    _deed("Games in which Defense is bought", "defense", 0.5),
    _deed("Games in which a used weapon is bought", "weapon", 0.5),
    _deed("Games in which a carrot is bought", "carrot", 0.25),
    _deed("Games in which a bunny is fed", "fed", 0.25),
    Criterion(
        "Wins of one barred policy among shipped ones",
        "Below par",
        _wins("barred_among_free"),
        lambda row: row["barred_among_free"]["win_rate"][2] < 1 / row["players"],
    ),
    Criterion(
        "Wins of one shipped policy among barred ones",
        "Above par",
        _wins("free_among_barred"),
        lambda row: row["free_among_barred"]["win_rate"][1] > 1 / row["players"],
    ),
    Criterion(
        "The widest gap between a seat's wins and par",
        "Under 3 points",
        lambda row: f"{_widest_gap(row):.1f} points",
        lambda row: _widest_gap(row) < 3,
    ),
    Criterion(
        "Games with no winner",
        "Under 1%",
        lambda row: f"{row['self_play']['no_winner']:.2%}",
        lambda row: row["self_play"]["no_winner"] < 0.01,
    ),
]


def section(rows: Sequence[Row]) -> str:
    cells = [
        [
            each.figure,
            each.aim,
            *(each.text(r) + " **missed**" * (not each.is_met(r)) for r in rows),
        ]
        for each in CRITERIA
    ]
    for policy, match in (
        ("shipped", "free_among_heuristics"),
        ("barred", "barred_among_heuristics"),
    ):
        cells.append(
            [f"Wins of one {policy} policy among heuristics", "", *map(_wins(match), rows)]
        )
    tables = (f"{row['players']} players (par {1 / row['players']:.0%})" for row in rows)
    first = rows[0]
    deals = first["barred_among_free"]["games"] // first["players"]
    return (
        f"{markdown_table(['Figure', 'Aim', *tables], cells)}\n"
        f"Self-play figures are over {first['self_play']['games']:,} games in which every seat "
        f"samples from `{first['weights']['set']}`. A match has {deals:,} deals, each played from "
        "every seat, and its win rate has a 95% interval. "
        "`python -m benchmarks.rooney_balance` measures this table.\n"
    )
