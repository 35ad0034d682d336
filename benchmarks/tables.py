"""Writes the docs' tables of results from `benchmarks/results/`: `python -m benchmarks.tables`."""

import json
from collections.abc import Callable, Mapping
from operator import itemgetter
from pathlib import Path
from typing import Any

from benchmarks import (
    algorithm_tables,
    lookahead_figures,
    playtest_tables,
    rooney_tables,
    score_tables,
)
from benchmarks.shipped_figures import NEWEST
from bunny_envs._support.tables import markdown_table
from bunny_envs.agents.pretrained import FIRST
from bunny_envs.bench.report import cell, load
from bunny_envs.conformance.docs import BALANCE, fill_sections
from bunny_envs.games import GAMES, load_game

ROOT = Path(__file__).parent.parent
RESULTS = ROOT / "benchmarks" / "results"
PAGES = [
    ROOT / "README.md",
    *(ROOT / "docs" / f"{name}.md" for name in ("benchmark", "evaluating", "performance")),
    *(ROOT / "docs" / f"{name}.md" for name in ("score", "bridges", "language-models")),
    *sorted((ROOT / "docs" / "games").glob("*.md")),
]

Row = Mapping[str, Any]


def results(part: str) -> Any:
    file = RESULTS / f"{part}.json"
    return load(file) if part == "speed" else json.loads(file.read_text("utf-8"))


def _rows(part: str) -> list[Row]:
    return list(results(part)["rows"])


def _by_task(part: str, *keys: str) -> dict[str, dict[Any, Row]]:
    grouped: dict[str, dict[Any, Row]] = {}
    for row in _rows(part):
        grouped.setdefault(row["task"], {})[itemgetter(*keys)(row)] = row
    return grouped


def _percent(mean: float, low: float, high: float) -> str:
    return algorithm_tables.points((100 * mean, 100 * low, 100 * high))


def _wins(row: Row) -> str:
    """In bold where the whole interval is above par."""
    text = _percent(*row["win_rate"])
    return f"**{text}**" if row["win_rate"][1] > row["par"] else text


def _par(row: Row) -> str:
    return f"{100 * row['par']:.0f}"


def _games(row: Row) -> str:
    return f"{row['games']:,}"


def _signed(mean: float, low: float, high: float) -> str:
    return f"{mean:+.2f} ({low:+.2f}, {high:+.2f})"


def _millions(row: Row) -> str:
    return f"{row['steps'] / 1e6:.1f} M"


def policies() -> str:
    rows = []
    for task, found in _by_task("policies", "agent", "opponent").items():
        ours, search = found[NEWEST, FIRST], found[NEWEST, "ismcts:1000"]
        theirs = _wins(found[FIRST, NEWEST]) if (FIRST, NEWEST) in found else "-"
        rows.append([f"`{task}`", _par(ours), _wins(ours), theirs, _wins(search), _games(search)])
    first = f"Against `{FIRST}`", f"`{FIRST}` against it"
    second = "Against `ismcts:1000`", "Games against search"
    return markdown_table(("Task", "Par", *first, *second), rows)


def table_sizes() -> str:
    rows = (
        [f"`{task}`", _par(found[NEWEST, "heuristic"]), _wins(found[NEWEST, "heuristic"])]
        + [_percent(*found[agent, "random"]["win_rate"]) for agent in (NEWEST, "heuristic")]
        for task, found in _by_task("table_sizes", "agent", "opponent").items()
    )
    against = "Against `heuristic`", "Against `random`", "`heuristic` against `random`"
    return markdown_table(("Table", "Par", *against), rows)


def strong_search() -> str:
    rows = (
        [f"`{row['task']}`", _par(row), _wins(row), _games(row)]
        + [cell(1000 * row[key]) for key in ("seconds_per_move", "their_seconds")]
        for row in _rows("strong_search")
    )
    times = "ms a move for `lookahead`", "ms a move for `ismcts`"
    return markdown_table(("Task", "Par", "Win rate", "Games", *times), rows)


def search_gain() -> str:
    rows = ([f"`{r['task']}`", _signed(*r["gain"]), _games(r)] for r in _rows("search_gain"))
    return markdown_table(("Task", "Search's gain", "Games"), rows)


def _game_and_players(row: Row) -> tuple[str, str]:
    game, _, players = row["task"].removesuffix("p").rpartition("-")
    return game, players


def lookahead() -> str:
    return lookahead_figures.strength_table(_rows("lookahead"), _wins)


def control_variate() -> str:
    return lookahead_figures.control_variate_table(_rows("lookahead"), _percent)


def exploits() -> str:
    responses = {row["task"]: row["gain"] for row in _rows("exploits")}
    rows = (
        [f"`{row['task']}`", _signed(*responses[row["task"]]), _signed(*row["gain"])]
        for row in _rows("lookahead")
    )
    return markdown_table(("Task", "A trained response's gain", "Search's gain"), rows)


def leaderboard() -> str:
    return score_tables.leaderboard(RESULTS / "scores")


def differences() -> str:
    return score_tables.population(_rows("differences"))


def ladder() -> str:
    rows = []
    for task, rungs in _by_task("ladder", "agent").items():
        for agent, row in rungs.items():
            time = cell(1000 * row["seconds_per_move"])
            rows.append(
                [f"`{task}`", f"`{agent}`", _wins(row), _par(row), cell(row["games"]), time]
            )
    return markdown_table(("Task", "Agent", "Win rate", "Par", "Games", "ms per move"), rows)


def openspiel() -> str:
    rows = (
        [
            *(f"`{row['task']}`", row["equal"], _wins(row), cell(row["games"])),
            *map(cell, row["iterations"]),
            *(cell(1000 * seconds) for seconds in row["cpu_seconds_per_move"]),
        ]
        for row in _rows("openspiel")
    )
    costs = ("Our iterations", "Their iterations", "Our ms per move", "Their ms per move")
    return markdown_table(("Task", "Equal", "Our win rate", "Games", *costs), rows)


def algorithms() -> str:
    return algorithm_tables.scores(_rows("algorithms"))


def tuning() -> str:
    return algorithm_tables.tuning(_rows("tuning"))


def longer_runs() -> str:
    return algorithm_tables.longer_runs(_rows("longer_runs"), _rows("algorithms"))


def memory() -> str:
    runs: dict[tuple[str, int], dict[str, Row]] = {}
    for row in _rows("memory"):
        runs.setdefault((row["task"], row["seed"]), {})[row["setup"]] = row
    rows = (
        [f"`{task}`", _par(found["flat"]), str(seed)]
        + [_percent(*found[setup]["win_rate"]) for setup in ("flat", "history", "gru")]
        for (task, seed), found in sorted(runs.items())
    )
    return markdown_table(("Task", "Par", "Seed", "Flat", "History", "GRU"), rows)


def recipes() -> str:
    rows = (
        [
            *(f"`{row['task']}`", _par(row), _millions(row), algorithm_tables.points(row["score"])),
            *(_wins(row), f"{row['stall_rate']:.1%}"),
        ]
        for row in _rows("recipes")
    )
    rates = "Score", "Against the heuristic", "Stalls"
    return markdown_table(("Task", "Par", "Steps", *rates), rows)


def strength() -> str:
    rows = (
        [f"`{row['task']}`", f"{row['seconds']:.0f}", _millions(row), _wins(row), _par(row)]
        for row in _rows("strength")
    )
    return markdown_table(("Task", "Seconds", "Steps", "Win rate", "Par"), rows)


def kuhn() -> str:
    rows = (
        [
            str(row["seed"]),
            *(f"{row[name]:.3f}" for name in ("uniform", "mmd", "nfsp")),
            "{:.3f} ({:.3f}, {:.3f})".format(*row["reported_gain"]),
            f"{row['exact_gain'] / row['uniform']:.1%}",
        ]
        for row in _rows("kuhn")
    )
    exploit = ("Response's estimated gain", "Share of a perfect response's gain")
    return markdown_table(("Seed", "Random policy", "`mmd`", "`nfsp`", *exploit), rows)


def machine() -> str:
    about = dict(results("speed")["machine"])
    chip, cores = about.pop("chip"), about.pop("cores")
    versions = ", ".join(f"{name} {version}" for name, version in about.items())
    return f"Measured on {cores} cores of an {chip}, with {versions}.\n"


def coverage() -> str:
    rows = (
        [f"`{row['task']}`", f"{row['covers_par']:.1%}", f"{row['covers_true_rate']:.1%}"]
        for row in _rows("intervals")
    )
    headings = ("Intervals that contain par", "Intervals that contain the true win rate")
    return markdown_table(("Task", *headings), rows)


def widths() -> str:
    pairs = {
        "width_identical": "`heuristic` against itself",
        "width_equal": "The same, with 5% random moves",
        "width_unequal": "`heuristic` against `random`",
    }
    rows = (
        [f"`{row['task']}`", *("-" if row[key] is None else f"{row[key]:.2f}" for key in pairs)]
        for row in _rows("intervals")
    )
    return markdown_table(("Task", *pairs.values()), rows)


def _speed_rows(part: str) -> list[list[Any]]:
    return list(results("speed")["tables"][part]["rows"])


def headline_speed() -> str:
    rows = (
        [name.removesuffix(", batch"), f"{speed / 1e6:.1f} million", f"{spiel:.0f}x", f"{pgx:.1f}x"]
        for name, _, speed, spiel, pgx, *_ in _speed_rows("environments")[: len(GAMES)]
    )
    headings = ("Steps per second", "Compared with OpenSpiel", "Compared with Pgx")
    return markdown_table(("Game", *headings), rows)


def headline_strength() -> str:
    shipped = _by_task("table_sizes", "agent", "opponent")
    rows = []
    for row in _rows("recipes"):
        game, players = _game_and_players(row)
        newest = shipped[row["task"]][NEWEST, "heuristic"]
        rates = row["par"], row["win_rate"][0], newest["win_rate"][0]
        rows.append([load_game(game).title, players, *(f"{rate:.0%}" for rate in rates)])
    agents = ("An equally strong player", "PPO after 2 minutes", "The `pretrained` agent")
    return markdown_table(("Game", "Players", *agents), rows)


def threads() -> str:
    """Ratios only, as in `sizes`, so that a game's speed stands once."""
    rows = ([game, *map(cell, ratios)] for game, _, *ratios in _speed_rows("threads"))
    return markdown_table(("Game", "Speed-up on two threads", "Speed-up in two processes"), rows)


def sizes() -> str:
    rows = (
        [game, cell(medium / small), cell(large / small), *map(cell, memory)]
        for game, small, medium, large, *memory in _speed_rows("sizes")
    )
    times = ("Time at 10,000 games", "Time at 100,000 games")
    memory = ("Bytes per game at 1,000", "Bytes per game at 100,000")
    return markdown_table(("Game", *times, *memory), rows)


def _speed(part: str) -> str:
    """A table of `bunny bench`, as that command prints it."""
    table = results("speed")["tables"].get(part)
    if table is None:
        return f"`bunny bench --part {part}` measures this table.\n"
    return markdown_table(table["columns"], ([*map(cell, row)] for row in table["rows"]))


def language_model() -> str:
    found = results("language_model")

    def payoff(mean: float, low: float, high: float) -> str:
        return f"{mean:+.2f} ({low:+.2f} to {high:+.2f})"

    rows = [
        [
            ", ".join([row["game"], *(f"`{key}={v}`" for key, v in row["options"].items())]),
            f"`{row['opponent']}`",
            str(row["games"]),
            payoff(*row["payoff"]),
            payoff(*row["random_payoff"]),
            str(round(row["stall_rate"] * row["games"])),
            str(row["forfeits"]),
            f"{row['unread_replies']} of {row['replies']}",
            f"{row['cpu_seconds'] / row['replies']:.1f}",
        ]
        for row in found["rows"]
    ]
    headings = ["Game", "Opponent", "Games", "Payoff", "Payoff of `random`", "Stalls", "Forfeits"]
    table = markdown_table([*headings, "Unreadable replies", "CPU seconds a reply"], rows)
    ran_on = found["machine"]
    return (
        f"{table}\nThe model is `{found['model']}`, revision `{found['revision']}`.\n"
        f"Each reply was begun with `{found['reply_start']}`, and the model added at most "
        f"{found['reply_tokens']} tokens, always the likeliest.\nIt ran on one thread of an "
        f"{ran_on['chip']}, with PyTorch {ran_on['torch']} and "
        f"Transformers {ran_on['transformers']}.\n"
    )


SECTIONS: dict[str, Callable[[], str]] = {
    section.__name__: section
    for section in (
        *(policies, ladder, algorithms, memory, recipes, strength, kuhn, openspiel),
        *(tuning, longer_runs, language_model, lookahead, exploits, control_variate),
        *(table_sizes, strong_search, search_gain, leaderboard, differences),
        *(coverage, widths, machine, headline_speed, headline_strength, threads, sizes),
    )
}


def filled(page: Path) -> str:
    """Any other section is the part of `bunny bench` with its name."""

    def written(name: str, old: str) -> str:
        if name == BALANCE:
            return rooney_tables.section(_rows("rooney_balance"))
        if page.parent.name == "games":
            return playtest_tables.section(name, old, load_game(page.stem), _rows("playtests"))
        return SECTIONS[name]() if name in SECTIONS else _speed(name)

    return fill_sections(page.read_text("utf-8"), written)


def main() -> None:
    for page in PAGES:
        page.write_text(filled(page), encoding="utf-8", newline="\n")


if __name__ == "__main__":
    main()
