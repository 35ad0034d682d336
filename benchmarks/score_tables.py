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
            _name(c),
            f"{c.score:.1f}",
            str(len(c.tasks)),
            str(c.seeds),
            f"{c.fraction:.0%}",
        ]
        for c in cards
    )
    scores = [{task.task: f"{task.score:.1f}" for task in card.tasks} for card in cards]
    by_task = ([f"`{name}`", *(own.get(name, "-") for own in scores)] for name in benchmark_tasks())
    return "\n".join(
        [
            markdown_table(("Agent", "Score", "Tasks", "Seeds", "Share of the games"), overall),
            markdown_table(("Task", *map(_name, cards)), by_task),
        ]
    )


def _name(card: Scorecard) -> str:
    runs = [run for task in card.tasks for run in task.runs]
    forfeits = sum(match.forfeits for run in runs for match in run.opponents.values())
    peeks = " (sees hidden cards)" * any(run.sees_hidden_cards for run in runs)
    return as_markdown(card.name) + peeks + f" ({forfeits:,} forfeits)" * bool(forfeits)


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
