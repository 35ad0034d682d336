"""Writes the docs' tables of results from `benchmarks/results/`: `python -m benchmarks.tables`."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from bunny_envs.bench.report import cell
from bunny_envs.conformance.docs import fill_sections, markdown_table

ROOT = Path(__file__).parent.parent
RESULTS = ROOT / "benchmarks" / "results"
PAGES = [ROOT / "README.md", ROOT / "docs/benchmark.md", ROOT / "docs/performance.md"]

Row = Mapping[str, Any]


def results(part: str) -> Any:
    return json.loads((RESULTS / f"{part}.json").read_text("utf-8"))


def _rows(part: str) -> list[Row]:
    return list(results(part)["rows"])


def _by_task(part: str, key: str) -> dict[str, dict[str, Row]]:
    grouped: dict[str, dict[str, Row]] = {}
    for row in _rows(part):
        grouped.setdefault(row["task"], {})[row[key]] = row
    return grouped


def _percent(mean: float, low: float, high: float) -> str:
    return f"{100 * mean:.1f} ({100 * low:.1f}-{100 * high:.1f})"


def _wins(row: Row) -> str:
    """In bold where the whole interval is above par."""
    text = _percent(*row["win_rate"])
    return f"**{text}**" if row["win_rate"][1] > row["par"] else text


def _par(row: Row) -> str:
    return f"{100 * row['par']:.0f}"


def _millions(row: Row) -> str:
    return f"{row['steps'] / 1e6:.1f} M"


def policies() -> str:
    gains = {row["task"]: row["gain"] for row in _rows("exploits")}
    rows = [
        [
            f"`{task}`",
            _par(found["heuristic"]),
            *(_wins(found[opponent]) for opponent in ("random", "heuristic", "ismcts:1000")),
            f"{found['ismcts:1000']['games']:,}",
            f"{found['pretrained']['stall_rate']:.1%}",
            "{:+.2f} ({:+.2f}, {:+.2f})".format(*gains[task]),
        ]
        for task, found in _by_task("policies", "opponent").items()
    ]
    opponents = ("`random`", "`heuristic`", "`ismcts:1000`", "Games against search")
    return markdown_table(("Task", "Par", *opponents, "Stalls in self-play", "Exploit"), rows)


def pretrained() -> str:
    rows = (
        [
            f"`{row['task']}`",
            _millions(row),
            f"{row['seconds'] / 60:.0f}",
            f"{row['settings']['ppo']['league']:.0%}",
            str(row["settings"]["seed"]),
        ]
        for row in sorted(_rows("pretrained"), key=lambda row: row["task"])
    )
    return markdown_table(("Task", "Steps", "Minutes", "Games against `heuristic`", "Seed"), rows)


def ladder() -> str:
    rows = []
    for task, rungs in _by_task("ladder", "agent").items():
        for agent, row in rungs.items():
            time = cell(1000 * row["seconds_per_move"])
            rows.append(
                [f"`{task}`", f"`{agent}`", _wins(row), _par(row), cell(row["games"]), time]
            )
    return markdown_table(("Task", "Agent", "Win rate", "Par", "Games", "ms a move"), rows)


def algorithms() -> str:
    tasks = _by_task("algorithms", "algorithm")
    names = list(next(iter(tasks.values())))
    rows = [
        [f"`{task}`", _par(found[names[0]])]
        + [_percent(*found[name]["win_rate"].values()) for name in names]
        for task, found in tasks.items()
    ]
    return markdown_table(("Task", "Par", *(f"`{name}`" for name in names)), rows)


def recipes() -> str:
    rows = (
        [f"`{row['task']}`", _par(row), _millions(row), _wins(row), f"{row['stall_rate']:.1%}"]
        for row in _rows("recipes")
    )
    return markdown_table(("Task", "Par", "Steps", "Win rate", "Stalls"), rows)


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
    exploit = ("Gain that `bunny exploit` reports", "Its exact gain, of the best")
    return markdown_table(("Seed", "Uniform play", "`mmd`", "`nfsp`", *exploit), rows)


def machine() -> str:
    about = dict(results("speed")["machine"])
    chip, cores = about.pop("chip"), about.pop("cores")
    versions = ", ".join(f"{name} {version}" for name, version in about.items())
    return f"Measured on {cores} cores of an {chip}, with {versions}.\n"


def headline() -> str:
    """A row for each game, at the tables that the other pages state."""
    speeds = results("speed")["tables"]["environments"]["rows"]
    trained = {row["task"]: row for row in _rows("recipes")}
    shipped = _by_task("policies", "opponent")
    rows = [
        [
            f"`{task.rpartition('-')[0]}`",
            f"{batch[2] / 1e6:.1f} M",
            f"{batch[3]:.0f}",
            f"{batch[4]:.1f}",
            f"{row['win_rate'][0]:.0%}",
            f"{shipped[task]['heuristic']['win_rate'][0]:.0%}",
            f"{row['par']:.0%}",
        ]
        for batch, (task, row) in zip(speeds, trained.items(), strict=False)
    ]
    headings = ("Decisions/s", "x OpenSpiel", "x Pgx", "Trained 2 min", "`pretrained`", "Par")
    return markdown_table(("Game", *headings), rows)


def _speed(part: str) -> str:
    table = results("speed")["tables"][part]
    return markdown_table(table["columns"], ([*map(cell, row)] for row in table["rows"]))


SECTIONS: dict[str, Callable[[], str]] = {
    section.__name__: section
    for section in (
        *(policies, pretrained, ladder, algorithms, recipes, strength, kuhn),
        *(machine, headline),
    )
}


def filled(page: Path) -> str:
    """Any other section is the part of `bunny bench` with its name."""
    text = page.read_text("utf-8")
    return fill_sections(text, lambda name, _: SECTIONS.get(name, lambda: _speed(name))())


def main() -> None:
    for page in PAGES:
        page.write_text(filled(page), encoding="utf-8", newline="\n")


if __name__ == "__main__":
    main()
