"""The sections of `docs/score.md`: the leaderboard, and how much the opponents differ."""

import itertools
import statistics
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from bunny_envs._support.tables import as_markdown, markdown_table
from bunny_envs.score import PROTOCOL, Scorecard, benchmark_tasks

OUTSIDERS = ("heuristic", "pretrained-1")


def leaderboard(folder: Path) -> str:
    """Agents that played more tasks come first, since only like sets can be compared."""
    cards = [card for card in map(Scorecard.load, folder.glob("*.json")) if _counts(card)]
    cards.sort(key=lambda card: (-len(card.tasks), -card.score.mean, card.name))
    overall = (
        [
            as_markdown(c.name),
            f"{c.score:.1f}",
            str(len(c.tasks)),
            str(c.seeds),
            f"{c.fraction:.0%}",
        ]
        for c in cards
    )
    by_task = (
        [
            f"`{name}`",
            as_markdown(card.name),
            f"{task.score:.1f}",
            task.mean.percent(),
            task.worst.percent(),
            as_markdown(task.hardest),
            f"{task.search_gain:+z.2f}" if task.search_gain else "-",
        ]
        for name in benchmark_tasks()
        for card in cards
        for task in card.tasks
        if task.task == name
    )
    figures = ("Score", "Mean win rate", "Worst case", "Against", "Search's gain")
    return "\n".join(
        [
            markdown_table(("Agent", "Score", "Tasks", "Seeds", "Share of the games"), overall),
            markdown_table(("Task", "Agent", *figures), by_task),
        ]
    )


def _counts(card: Scorecard) -> bool:
    return (card.protocol, card.seed) == (PROTOCOL, 0)


def population(rows: Sequence[Mapping[str, Any]]) -> str:
    def cells(row: Mapping[str, Any]) -> list[str]:
        strengths = [statistics.mean(rates.values()) for rates in row["cross_play"].values()]
        agreement = row["agreement"]
        members = [name for name in agreement if name not in OUTSIDERS]
        pairs = [agreement[one][other] for one, other in itertools.combinations(members, 2)]
        outside = [agreement[one][other] for one in members for other in agreement.keys() - members]
        shares = row["par"], min(strengths), max(strengths), statistics.median(pairs), max(pairs)
        return [f"`{row['task']}`", *(f"{share:.0%}" for share in (*shares, max(outside)))]

    strength = ("Par", "Least strength", "Greatest strength")
    agreement = ("Median agreement", "Highest agreement", "With a baseline")
    return markdown_table(("Task", *strength, *agreement), map(cells, rows))
