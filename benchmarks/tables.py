"""Writes the docs' tables of results from `benchmarks/results/`: `python -m benchmarks.tables`."""

import json
from collections.abc import Callable, Iterable, Mapping
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

from benchmarks import calibration as calibrating
from benchmarks import lookahead_figures, score_tables
from bunny_envs._support.intervals import Interval, average
from bunny_envs._support.settings import dotted
from bunny_envs._support.tables import markdown_table
from bunny_envs.bench.report import cell
from bunny_envs.conformance.docs import fill_sections
from bunny_envs.games import GAMES, load_game

ROOT = Path(__file__).parent.parent
RESULTS = ROOT / "benchmarks" / "results"
PAGES = [
    ROOT / "README.md",
    *(ROOT / "docs" / f"{name}.md" for name in ("benchmark", "evaluating", "performance")),
    *(ROOT / "docs" / f"{name}.md" for name in ("bridges", "language-models", "exact")),
]

Row = Mapping[str, Any]


def results(part: str) -> Any:
    file = RESULTS / f"{part}.json"
    return json.loads(file.read_text("utf-8"))


def _rows(part: str) -> list[Row]:
    return list(results(part)["rows"])


def _by_task(part: str, *keys: str) -> dict[str, dict[Any, Row]]:
    grouped: dict[str, dict[Any, Row]] = {}
    for row in _rows(part):
        grouped.setdefault(row["task"], {})[itemgetter(*keys)(row)] = row
    return grouped


def _points(mean: float, low: float, high: float) -> str:
    return f"{mean:.1f} ({low:.1f}-{high:.1f})"


def _percent(mean: float, low: float, high: float) -> str:
    return _points(100 * mean, 100 * low, 100 * high)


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


def _split(task: str) -> tuple[str, int]:
    """A task's game, and its number of players."""
    game, _, players = task.removesuffix("p").rpartition("-")
    return game, int(players)


def _agents(rows: Iterable[Row]) -> str:
    return " or ".join(f"`{name}`" for name in dict.fromkeys(row["agent"] for row in rows))


def _against_heuristic() -> dict[str, dict[int, Row]]:
    """The shipped policies' rows, by game and number of players."""
    games: dict[str, dict[int, Row]] = {}
    for row in _rows("table_sizes"):
        if row["opponent"] == "heuristic":
            game, players = _split(row["task"])
            games.setdefault(game, {})[players] = row
    return games


def table_sizes() -> str:
    rows = (
        [f"`{game}`", _agents(found.values())]
        + [f"{_wins(found[n])}, par {_par(found[n])}" for n in (min(found), 4, max(found))]
        for game, found in _against_heuristic().items()
    )
    return markdown_table(("Game", "Policy", "Fewest players", "Four", "Most"), rows)


def policies() -> str:
    rows = []
    for task, found in _by_task("policies", "opponent").items():
        short = [row for name, row in found.items() if name.startswith("seed-")]
        older = [f"{_wins(row)} `{name}`" for name, row in found.items() if row not in short]
        pooled = {**short[0], "win_rate": average([Interval(*row["win_rate"]) for row in short])}
        rows.append(
            [f"`{task}`", _agents(short), _par(pooled), *(older or ["None"]), _wins(pooled)]
        )
    return markdown_table(("Task", "Policy", "Par", "The set before", "Short runs"), rows)


def lookahead() -> str:
    rows = (
        [
            *(f"`{row['task']}`", _agents([row]), _par(row), _wins(row)),
            *(_signed(*row["gain"]), _games(row)),
            *(cell(1000 * row["cpu_seconds_per_move"][x]) for x in ("batched", "ismcts")),
        ]
        for row in _rows("lookahead")
    )
    times = "ms a move", "ms for `ismcts:2000`"
    return markdown_table(("Task", "Policy", "Par", "Win rate", "Gain", "Games", *times), rows)


def control_variate() -> str:
    return lookahead_figures.control_variate_table(_rows("lookahead"), _percent)


def leaderboard() -> str:
    return score_tables.leaderboard(RESULTS / "scores")


def by_task() -> str:
    return score_tables.by_task(RESULTS / "scores")


def exploitability() -> str:
    return score_tables.exploitability(RESULTS / "scores")


def opponents() -> str:
    return score_tables.opponents(RESULTS / "scores" / "pretrained.json")


def ladder() -> str:
    found = _by_task("ladder", "agent")
    rows = ([f"`{task}`", *map(_wins, rungs.values())] for task, rungs in found.items())
    return markdown_table(("Task", *(f"`{name}`" for name in next(iter(found.values())))), rows)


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


def tuning() -> str:
    rows = []
    for algo, trials in groupby(_rows("tuning"), itemgetter("algorithm")):
        kept = (pair for trial in trials if trial["kept"] for pair in dotted(trial["change"]))
        rows.append([f"`{algo}`", ", ".join(f"`{key} = {value}`" for key, value in kept)])
    return markdown_table(("Algorithm", "Changes kept"), rows)


def recipes() -> str:
    rows = (
        [
            *(f"`{row['task']}`", _par(row), _millions(row)),
            _points(*row["score"]),
            *(_wins(row), f"{row['stall_rate']:.1%}"),
        ]
        for row in _rows("recipes")
    )
    rates = "Score", "Against the heuristic", "Stalls"
    return markdown_table(("Task", "Par", "Steps", *rates), rows)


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


def calibration() -> str:
    return calibrating.table(_rows("calibration"))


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


def environments() -> str:
    table = results("speed")["tables"]["environments"]
    return markdown_table(table["columns"][:5], ([*map(cell, row[:5])] for row in table["rows"]))


def _newest(name: str, measured: Iterable[str]) -> str:
    """The name under which a game's newest version was measured."""
    return next(game for game in measured if load_game(game) is load_game(name))


def headline_speed() -> str:
    batches = (row for row in _speed_rows("environments") if "-v" in row[0] and "batch" in row[0])
    speeds = {name.removesuffix(", batch"): rest for name, _, *rest in batches}
    rows = []
    for game in (_newest(name, speeds) for name in GAMES):
        speed, spiel, pgx, *_ = speeds[game]
        rows.append(
            [load_game(game).title, f"{speed / 1e6:.1f} million", f"{spiel:.0f}x", f"{pgx:.1f}x"]
        )
    return markdown_table(("Game", "Steps per second", "Against OpenSpiel", "Against Pgx"), rows)


def headline_strength() -> str:
    shipped, trained = _against_heuristic(), {row["task"]: row for row in _rows("recipes")}
    rows = []
    for game in (_newest(name, shipped) for name in GAMES):
        players, row = min(shipped[game].items())
        rates = (f"{each['win_rate'][0]:.0%}" for each in (trained[row["task"]], row))
        rows.append([load_game(game).title, str(players), f"{row['par']:.0%}", *rates])
    agents = ("An equally strong player", "PPO after 2 minutes", "`pretrained`")
    return markdown_table(("Game", "Players", *agents), rows)


def threads() -> str:
    """Ratios only, so that a game's speed stands once."""
    pairs = zip(_speed_rows("threads"), _speed_rows("sizes"), strict=True)
    rows = (
        [game, *map(cell, (*ratios, large / small, memory))]
        for (game, _, *ratios), (_, small, _, large, _, memory) in pairs
    )
    headings = "Game", "Two threads", "Two processes", "Time at 100,000 games", "Bytes a game"
    return markdown_table(headings, rows)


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


def text_lengths() -> str:
    found = results("text_lengths")
    rows = (
        [f"`{row['game']}`"]
        + [f"{round(row[key], -3):,.0f}" for key in ("prompts", "chat", "longest_chat")]
        for row in found["rows"]
    )
    table = markdown_table(("Game", "Separate prompts", "Chat", "Longest chat"), rows)
    return (
        f"{table}\nThese are medians of {found['episodes']} games among {found['players']} "
        "`heuristic` players, without the replies.\n"
    )


SECTIONS: dict[str, Callable[[], str]] = {
    section.__name__: section
    for section in (
        *(leaderboard, by_task, exploitability, opponents, tuning, recipes, table_sizes, policies),
        *(lookahead, control_variate, ladder, kuhn, calibration, openspiel),
        *(language_model, text_lengths),
        *(coverage, widths, machine, headline_speed, headline_strength, threads, environments),
    )
}


def filled(page: Path) -> str:
    """Any other section is the part of `bunny bench` with its name."""

    def written(name: str, old: str) -> str:
        return SECTIONS[name]() if name in SECTIONS else _speed(name)

    return fill_sections(page.read_text("utf-8"), written)


def main() -> None:
    for page in PAGES:
        page.write_text(filled(page), encoding="utf-8", newline="\n")


if __name__ == "__main__":
    main()
