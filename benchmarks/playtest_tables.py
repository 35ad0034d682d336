"""The sections of a game's page that show `benchmarks/results/playtests.json`."""

from collections.abc import Mapping, Sequence
from typing import Any

from bunny_envs._support.tables import markdown_table
from bunny_envs.conformance.docs import TRAINED_PLAY
from bunny_envs.conformance.runs import Playtest
from bunny_envs.engine.game import Game

SELDOM_PLAYED = 0.02  # of the games in which an action is legal
SELDOM_LEGAL = 0.01  # of all games: too few to say whether it is liked

Row = Mapping[str, Any]


def section(name: str, old: str, game: Game, playtests: Sequence[Row]) -> str:
    """Other sections describe the code and come from it, so they stay as they are."""
    rows = [row for row in playtests if row["game"] == game.id]
    if name == "figures":
        cells = (Playtest(**row["heuristic"]).cells() for row in rows)
        caption = old.partition("\n\n")[2]
        return f"{markdown_table(Playtest.HEADINGS, cells)}\n{caption}"
    if name == TRAINED_PLAY:
        trained = [row for row in rows if row["trained"]]
        if not trained:
            return "No policy ships for this game.\n"
        return "\n".join([_results(game, trained), _passed_over(trained), *_out_of_reach(trained)])
    return old


def seldom_legal(play: Row) -> list[str]:
    fewest = SELDOM_LEGAL * play["games"]
    return [name for name, games in play["legal_in"].items() if games < fewest]


def seldom_played(play: Row) -> list[str]:
    """The actions that are on offer often enough to judge, and are nearly always passed over."""
    legal_in, too_rare = play["legal_in"], seldom_legal(play)
    return [
        name
        for name, games in play["played_in"].items()
        if name not in too_rare and games < SELDOM_PLAYED * legal_in[name]
    ]


def _results(game: Game, rows: Sequence[Row]) -> str:
    def cells(row: Row) -> list[str]:
        play = row["trained"]
        return [
            str(row["players"]),
            f"`{row['weights']['set']}`",
            ", ".join(_rate(seat, play["par"]) for seat in play["seat_win_rates"]),
            f"{100 * play['par']:.1f}",
            "{:.1f} ({}-{})".format(play["turns"], *play["usual_turns"]),
            f"{play['decisions']:.1f}",
            f"{play['stall_rate']:.1%}",
        ]

    headings = ("Players", "Policy", "Wins by seat (%)", "Par", "Turns", "Decisions", "Stalls")
    options = "".join(f", with `{key}={value}`" for key, value in game.benchmark_options.items())
    return (
        f"{markdown_table(headings, map(cells, rows))}\n"
        f"Means over {rows[0]['trained']['games']:,} games in which every seat samples from the "
        f"same policy{options}. Seats are listed from seat 0, with 95% intervals, in bold where "
        "the interval leaves out par. Nine games in ten have a number of turns in the range shown. "
        f"`python -m benchmarks.playtests {game.id}` measures this section.\n"
    )


def _rate(interval: Sequence[float], par: float) -> str:
    mean, low, high = interval
    figure = f"{100 * mean:.1f}" if low <= par <= high else f"**{100 * mean:.1f}**"
    return f"{figure} ({100 * low:.1f}-{100 * high:.1f})"


def _passed_over(rows: Sequence[Row]) -> str:
    plays = {f"With {row['players']} players": row["trained"] for row in rows}
    unused = {name for play in plays.values() for name in seldom_played(play)}
    rule = f"played in under {SELDOM_PLAYED:.0%} of the games in which it is legal"
    if not unused:
        return f"No action is {rule}.\n"
    in_order = dict.fromkeys(name for row in rows[::-1] for name in row["trained"]["legal_in"])
    cells = (
        [f"`{name}`", *(_use(play, name) for play in plays.values())]
        for name in in_order
        if name in unused
    )
    return (
        'The policies hardly ever use these actions. "3 of 500" means that an action was legal at '
        "some point of 500 games, and was played in 3 of them. Bold marks an action that is "
        f"{rule}.\n\n{markdown_table(['Action', *plays], cells)}"
    )


def _out_of_reach(rows: Sequence[Row]) -> list[str]:
    """A paragraph for each list of actions that are seldom legal. Tables may share one."""
    lists: dict[str, list[str]] = {}
    for row in rows:
        if names := ", ".join(f"`{name}`" for name in seldom_legal(row["trained"])):
            lists.setdefault(names, []).append(str(row["players"]))
    return [
        f"Legal in under {SELDOM_LEGAL:.0%} of games with {' or '.join(counts)} players: {names}.\n"
        for names, counts in lists.items()
    ]


def _use(play: Row, name: str) -> str:
    if name not in play["legal_in"]:
        return ""
    text = f"{play['played_in'][name]:,} of {play['legal_in'][name]:,}"
    return f"**{text}**" if name in seldom_played(play) else text
