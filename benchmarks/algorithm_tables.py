"""The sections of `docs/benchmark.md` that compare the algorithms."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, product
from operator import itemgetter
from typing import Any

from bunny_envs._support.tables import markdown_table

Row = Mapping[str, Any]


def points(score: Sequence[float]) -> str:
    return "{:.1f} ({:.1f}-{:.1f})".format(*score)


def scores(rows: Sequence[Row]) -> str:
    tasks = [
        [f"`{task}`", *(points(row["tasks"][task]["score"]) for row in rows)]
        for task in rows[0]["tasks"]
    ]
    overall = ["**All five**", *(f"**{points(row['score'])}**" for row in rows)]
    names = (f"`{row['algorithm']}`" for row in rows)
    return markdown_table(("Task", *names), [*tasks, overall])


def _spelt(change: Row) -> Iterator[str]:
    for key, value in change.items():
        yield from _spelt(value) if isinstance(value, Mapping) else [f"`{key} = {value}`"]


def tuning(rows: Sequence[Row]) -> str:
    def cells(algo: str, trials: Iterator[Row]) -> list[str]:
        kept = [trial for trial in trials if trial["kept"]]
        changes = ", ".join(setting for trial in kept for setting in _spelt(trial["change"]))
        rates = (f"{100 * trial['win_rate']:.1f}" for trial in (kept[0], kept[-1]))
        return [f"`{algo}`", changes or "None", *rates]

    headings = ("Algorithm", "Changes kept", "Win rate before", "Win rate after")
    return markdown_table(headings, (cells(*own) for own in groupby(rows, itemgetter("algorithm"))))


def longer_runs(longer: Sequence[Row], table: Sequence[Row]) -> str:
    (task,) = longer[0]["tasks"]
    steps = (f"{rows[0]['steps'] / 1e6:g} million steps" for rows in (table, longer))
    cells = (
        [f"`{short['algorithm']}`"]
        + [points(row["tasks"][task]["score"]) for row in (short, long)]
        + [f"{long['tasks'][task]['seconds']:.0f}"]
        for short, long in product(table, longer)
        if short["algorithm"] == long["algorithm"]
    )
    return markdown_table(("Algorithm", *steps, "Seconds for the longer run"), cells)
