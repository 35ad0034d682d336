"""A scorecard for the terminal, and as Markdown, LaTeX and a plot."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from bunny_envs._support.tables import markdown_table
from bunny_envs._support.templates import render_template
from bunny_envs._support.text import one_line
from bunny_envs.arena import Interval
from bunny_envs.arena.latex import latex_section
from bunny_envs.arena.summary import Section, percent, print_section, signed
from bunny_envs.score.scorecard import Scorecard

if TYPE_CHECKING:
    from rich.console import Console

# A bracket starts no link unless another follows, and an underscore inside a word is no mark.
_MARKDOWN_MARKS = re.compile(r"[\\`*<>&~#$]|\](?=[(\[:])|(?<![^\W_])_|_(?![^\W_])")


def points(score: Interval) -> str:
    return "{:.1f} [{:.1f}, {:.1f}]".format(*score)


def verdict(card: Scorecard) -> str:
    count = len(card.tasks)
    scope = "the whole suite" if card.whole else f"{count} task{'s' * (count > 1)} of the suite"
    return f"{one_line(card.name)} scores {points(card.score)} on {scope}."


def notes(card: Scorecard) -> list[str]:
    """What the figures mean, and anything that they would hide."""
    luck = (
        f"the luck of the games, and of training over {card.seeds} seeds"
        if card.seeds > 1
        else "the luck of the games, but not of training, since there is one seed"
    )
    lines = [
        "A score of 0 never wins, 50 is level with the held-out opponents, and 100 always wins.",
        f"Brackets hold 95% confidence intervals. They cover {luck}.",
        f"Protocol {card.protocol}, seed {card.seed}"
        + ("." if card.fraction == 1 else f", with {card.fraction:g} times the usual games."),
    ]
    for task in card.tasks:
        matches = [score for run in task.runs for score in run.opponents.values()]
        if forfeits := sum(score.forfeits for score in matches):
            first = next(score.first_forfeit for score in matches if score.forfeits)
            count = f"{forfeits:,} of {sum(score.games for score in matches):,}"
            lines.append(f"It forfeited {count} games of {task.task}. The first was {first}")
    return [one_line(line) for line in lines]


def by_task(card: Scorecard) -> Section:
    rows = [
        [
            task.task,
            points(task.score),
            percent(task.mean),
            percent(task.worst),
            task.hardest,
            signed(task.search_gain, 2) if task.search_gain else "-",
        ]
        for task in card.tasks
    ]
    overall = ["All" if card.whole else "These tasks", points(card.score), *[""] * 4]
    header = ["Task", "Score", "Mean win rate", "Worst case", "Against", "Search's gain"]
    note = "The gain is the payoff of search against copies of the agent. Lower is sturdier."
    return Section("Tasks", note, header, [*rows, overall], [len(rows), 1])


def by_opponent(card: Scorecard) -> list[Section]:
    return [
        Section(
            task.task,
            f"Par is {task.par:.1%}.",
            ["Opponent", "Win rate"],
            [[name, percent(rate)] for name, rate in task.opponents.items()],
        )
        for task in card.tasks
    ]


def print_scorecard(card: Scorecard, console: "Console | None" = None) -> None:
    """Show a scorecard in the terminal. For a single task, it lists the opponents too."""
    from rich.console import Console
    from rich.text import Text

    console = console or Console()
    console.print(Text(verdict(card), "bold"), *map(Text, notes(card)), sep="\n")
    tasks = by_task(card)
    stacked = [[name, *(x.replace(" ", "\n", 1) for x in cells)] for name, *cells in tasks.rows]
    print_section(tasks._replace(rows=stacked), console)
    if len(card.tasks) == 1:
        print_section(by_opponent(card)[0], console)


def as_markdown(text: str) -> str:
    """Text that Markdown will show as it is."""
    return _MARKDOWN_MARKS.sub(lambda mark: f"\\{mark[0]}", one_line(text))


def to_markdown(card: Scorecard) -> str:
    """The score, a table of the tasks, and a table of each task's opponents."""
    parts = [f"# {as_markdown(verdict(card))}\n", " ".join(map(as_markdown, notes(card))) + "\n"]
    for title, note, header, rows, _ in (by_task(card), *by_opponent(card)):
        table = markdown_table(header, ([*map(as_markdown, row)] for row in rows))
        parts.append(f"## {as_markdown(title)}\n\n{note}\n\n{table}")
    return "\n".join(parts)


def to_latex(card: Scorecard) -> str:
    """The table of the tasks, as a `tabular` for booktabs."""
    return latex_section(by_task(card))


def to_svg(card: Scorecard) -> str:
    """A plot of the win rate against each opponent, and of their mean, on each task."""
    return render_template(Path(__file__).with_name("plot.svg.j2"), card=card, title=verdict(card))
