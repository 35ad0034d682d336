"""The docs' sections on the score: the leaderboard, and the strength of the opponents."""

from functools import cache
from pathlib import Path

from bunny_envs._support.tables import as_markdown, markdown_table
from bunny_envs.score import PROTOCOL, Scorecard, benchmark_tasks
from bunny_envs.score.budgets import TRACKS, UNLIMITED
from bunny_envs.score.report import exactly, signed
from bunny_envs.score.rows import marked_name


@cache
def _cards(folder: Path) -> list[Scorecard]:
    """By track, and then best first. A scorecard that does not follow the protocol is refused."""
    cards = {file: Scorecard.load(file) for file in folder.glob("*.json")}
    for file, card in cards.items():
        if not (card.whole and (card.protocol, card.seed, card.fraction) == (PROTOCOL, 0, 1)):
            raise ValueError(f"{file} must have all games of protocol {PROTOCOL}, with seed 0")
    tracks = [*TRACKS, UNLIMITED]
    return sorted(cards.values(), key=lambda x: (tracks.index(x.track), -x.score.mean, x.name))


def _name(card: Scorecard) -> str:
    return as_markdown(marked_name(card))


def leaderboard(folder: Path) -> str:
    rows = (
        [card.track, _name(card), str(card.seeds), f"{card.score:.1f}", f"{card.worst:.1f}"]
        for card in _cards(folder)
    )
    return markdown_table(("Track", "Agent", "Seeds", "Score", "Worst case"), rows)


def by_task(folder: Path) -> str:
    cards = _cards(folder)
    rows = (
        [f"`{name}`", *(f"{card.tasks[place].score.mean:.1f}" for card in cards)]
        for place, name in enumerate(benchmark_tasks())
    )
    return markdown_table(("Task", *map(_name, cards)), rows)


def exploitability(folder: Path) -> str:
    cards = [card for card in _cards(folder) if card.search_gain or card.minis]
    minis = list(dict.fromkeys(name for card in cards for name in card.minis))
    rows = (
        [_name(card), signed(card.search_gain, "No value function")]
        + [exactly(card.exploitability[x]) if x in card.minis else "No policy" for x in minis]
        for card in cards
    )
    return markdown_table(("Agent", "Search's gain", *(f"`{name}`" for name in minis)), rows)


def opponents(file: Path) -> str:
    """One agent's win rate against each opponent, but for the mixed tables."""
    tasks = Scorecard.load(file).tasks
    names = [name for name in tasks[0].opponents if "+" not in name]
    rows = (
        [f"`{task.task}`", f"{100 * task.par:.0f}"]
        + [f"{100 * task.opponents[name].mean:.0f}" for name in names]
        for task in tasks
    )
    return markdown_table(("Task", "Par", *(f"`{name}`" for name in names)), rows)
