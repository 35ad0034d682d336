"""The sections of a game's page that show `benchmarks/results/playtests.json`."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from bunny_envs._support.tables import markdown_table
from bunny_envs.conformance.docs import fill_sections
from bunny_envs.engine.game import Game

SELDOM_PLAYED = 0.02  # of the games in which an action is legal
SELDOM_LEGAL = 0.05  # of all games: too few to say whether it is liked
NAMES_IN_FULL = 3

Row = Mapping[str, Any]


class Criterion(NamedTuple):
    """A figure of self-play, and the bound that it keeps in a balanced game."""

    key: str
    figure: str
    bound: float
    is_floor: bool = False
    most_players: int = 6  # a larger table is not held to it

    def cell(self, row: Row) -> str:
        play = row["trained"]
        gap = max(abs(share - 1 / row["players"]) for share in play["seat_wins"])
        value = {**play, "gap": gap}[self.key]
        text = f"{value:.1%}" if self.bound < 0.1 else f"{value:.0%}"
        is_met = value > self.bound if self.is_floor else value < self.bound
        return text if is_met or row["players"] > self.most_players else f"**{text}**"


CRITERIA = [
    Criterion("first_carrot", "Share of the median game before the first carrot", 0.25),
    Criterion("half_gone", "Before half the carrots", 0.75),
    Criterion("empty_ring", "Turns with an empty ring", 0.3),
    Criterion("defense", "Games with Defense bought", 0.5, is_floor=True),
    Criterion("on_sale", "With Defense on sale at halfway", 0.5, is_floor=True),
    Criterion("weapon", "With a used weapon bought", 0.5, is_floor=True),
    Criterion("fed", "With a bunny fed", 0.25, is_floor=True, most_players=4),
    Criterion("gap", "Widest gap between a seat's wins and par", 0.03),
    Criterion("no_winner", "Games with no winner", 0.01),
]


def filled(page: str, game: Game, rows: Sequence[Row], judged: Sequence[Row]) -> str:
    """The page with its measured sections written afresh."""
    sections = {"play": lambda: play(game, rows), "balance": lambda: balance([*rows, *judged])}
    return fill_sections(page, lambda name, old: sections[name]() if name in sections else old)


def balance(rows: Sequence[Row]) -> str:
    """A column for each table, whose cells list its policies in the order of `rows`."""
    sizes = sorted({row["players"] for row in rows})
    tables, cells = [[row for row in rows if row["players"] == size] for size in sizes], []
    for each in CRITERIA:
        bound = f"{'Over' if each.is_floor else 'Under'} {each.bound:.0%}"
        if each.most_players < sizes[-1]:
            bound += f", up to {each.most_players} players"
        cells.append([each.figure, bound, *(", ".join(map(each.cell, own)) for own in tables)])
    return markdown_table(["Figure", "Balanced", *(f"{size} players" for size in sizes)], cells)


def play(game: Game, rows: Sequence[Row]) -> str:
    plays = [(row, row["weights"]["set"], row["trained"]) for row in rows]
    plays += [(row, "heuristic", row["heuristic"]) for row in rows]
    cells = (
        [
            f"`{agent}`",
            str(row["players"]),
            "{:.0f} ({}-{})".format(figures["turns"], *figures["usual_turns"]),
            f"{figures['decisions']:.0f}",
            f"{figures['stalls']:.1%}",
            "/".join(f"{100 * share:.0f}" for share in figures["seat_wins"]),
        ]
        for row, agent, figures in plays
    )
    headings = ("Agent", "Players", "Turns", "Decisions", "Stalls", "Wins by seat (%)")
    options = "".join(f" with `{key}={value}`" for key, value in game.benchmark_options.items())
    margin = max(figures["margin"] for _, _, figures in plays)
    return (
        f"{markdown_table(headings, cells)}\n"
        f"These are means over {rows[0]['trained']['games']:,} games of self-play{options}, from "
        f"`python -m benchmarks.playtests {game.name}`. The range of turns covers nine games in "
        "ten. Decisions exclude forced moves. Wins start from seat 0, "
        f"and are within {100 * margin:.1f} points (95%).\n{_passed_over(rows)}"
    )


def seldom_played(figures: Row) -> list[str]:
    """The actions that are on offer often enough to judge, and are nearly always passed over."""
    return [
        name
        for name, games in figures["legal_in"].items()
        if games >= SELDOM_LEGAL * figures["games"]
        and figures["played_in"][name] < SELDOM_PLAYED * games
    ]


def _passed_over(rows: Sequence[Row]) -> str:
    lines = []
    for row in rows:
        parts = []
        for verb, family in groupby(seldom_played(row["trained"]), lambda name: name.split()[0]):
            names = [f"`{name}`" for name in family]
            parts += names if len(names) <= NAMES_IN_FULL else [f"{len(names)} `{verb}` actions"]
        if parts:
            lines.append(f"- With {row['players']} players: {', '.join(parts)}\n")
    lead = (
        f"\nThe policy plays these actions in under {SELDOM_PLAYED:.0%} of the games in which they "
        "are legal:\n\n"
    )
    return lead + "".join(lines) if lines else ""
