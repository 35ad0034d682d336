"""A scorecard for the terminal, and as Markdown, LaTeX and a plot."""

import textwrap
from pathlib import Path
from typing import TYPE_CHECKING

from bunny_envs._support.intervals import Interval
from bunny_envs._support.tables import Table, as_markdown
from bunny_envs._support.templates import render_template
from bunny_envs._support.text import one_line
from bunny_envs.arena.reports.summary import forfeited, marks
from bunny_envs.score.scorecard import Scorecard, TaskScore

if TYPE_CHECKING:
    from rich.console import Console

SCALE = "A score of 0 never wins, 50 is level with the held-out opponents, and 100 always wins."


def verdict(card: Scorecard) -> str:
    count = len(card.tasks)
    scope = "the whole suite" if card.whole else f"{count} task{'s' * (count > 1)} of the suite"
    does = ["sees hidden cards"] * card.sees_hidden_cards + ["searches"] * card.searches
    name = one_line(card.name) + f", which {' and '.join(does)}," * bool(does)
    return f"{name} scores {card.score:.1f} on {scope}."


def notes(card: Scorecard) -> list[str]:
    """What the figures mean, and anything that they would hide."""
    luck = "the luck of the games, but not of training, since there is one seed"
    if card.seeds_in_doubt:
        luck = "the luck of the games, but not of training, since some seeds are the same agent"
    elif card.seeds > 1:
        luck = f"the luck of the games, and of training over {card.seeds} seeds"
    lines = [
        SCALE,
        f"Brackets hold 95% confidence intervals. They cover {luck}.",
        f"Protocol {card.protocol}, seed {card.seed}"
        + ("." if card.fraction == 1 else f", with {card.fraction:g} times the usual games."),
    ]
    if card.name != (agents := ", ".join(dict.fromkeys(run.agent for run in card.runs))):
        lines.append(f"What played: {one_line(textwrap.shorten(agents, 180))}.")
    training = f" Mean training of a run: {card.budget}." * bool(card.budget)
    lines.append(f"Track: {card.track}.{training}")
    for mini, figure in card.exploitability.items():
        lines.append(f"Exact exploitability in {mini}: {exactly(figure)}.")
    return [*lines, *caveats(card, "It")]


def exactly(figure: Interval) -> str:
    """An exact figure has an interval only over several seeds."""
    return format(figure if figure.low < figure.high else figure.mean, ".3f")


def caveats(card: Scorecard, name: str) -> list[str]:
    """All that would mislead a reader of the figures alone, in sentences about this `name`."""
    lines = [*dict.fromkeys(line for run in card.runs for line in marks(name, run))]
    if any(x.sees_hidden_cards is None and x.fingerprint and not x.pretrained for x in card.runs):
        lines.append(f"{name} was scored by a release in which an Agent could see hidden cards.")
    if card.searches:
        lines.append(f"{name} searches at play time.")
    for task in card.tasks:
        matches = [score for run in task.runs for score in run.opponents.values()]
        if line := forfeited(name, matches, f"games of {task.task}"):
            lines.append(line)
    return lines


def by_task(card: Scorecard) -> Table:
    rows = [
        [
            task.task,
            f"{task.score:.1f}",
            task.mean.percent(),
            task.worst.percent(),
            task.hardest,
            signed(task.search_gain),
        ]
        for task in card.tasks
    ]
    scope, worst = "All" if card.whole else "These tasks", f"Score {card.worst.mean:.1f}"
    overall = [scope, f"{card.score:.1f}", "", worst, "", signed(card.search_gain)]
    header = ["Task", "Score", "Mean win rate", "Worst case", "Against", "Search's gain"]
    note = "The gain is the payoff of search against copies of the agent. Lower is sturdier."
    return Table(header, [*rows, overall], "Tasks", note, sizes=[len(rows), 1])


def signed(gain: Interval | None, missing: str = "-") -> str:
    return f"{gain:+z.2f}" if gain else missing


def by_opponent(task: TaskScore) -> Table:
    rows = [[name, rate.percent()] for name, rate in task.opponents.items()]
    return Table(["Opponent", "Win rate"], rows, task.task, f"Par is {task.par:.1%}.")


def print_scorecard(card: Scorecard, console: "Console | None" = None) -> None:
    """Show a `card` on a Rich `console`, or else in the terminal. One task shows its opponents."""
    from rich.console import Console
    from rich.text import Text

    words = Text(verdict(card), "bold"), *map(Text, notes(card))
    tables = by_task(card), *map(by_opponent, card.tasks if len(card.tasks) == 1 else ())
    (console or Console()).print(*words, *tables, sep="\n")


def to_markdown(card: Scorecard) -> str:
    """A `card` in Markdown, with a table of the tasks and one of each task's opponents."""
    words = f"# {as_markdown(verdict(card))}\n", as_markdown(" ".join(notes(card))) + "\n"
    tables = by_task(card), *map(by_opponent, card.tasks)
    return "\n".join([*words, *(table.to_markdown() for table in tables)])


def to_latex(card: Scorecard) -> str:
    """A `card`'s table of the tasks, as a `tabular` for booktabs, with its notes at the foot."""
    return by_task(card).noted(verdict(card), *notes(card)).to_latex()


def to_svg(card: Scorecard) -> str:
    """A plot of a `card`'s win rate against each opponent, and of their mean, on each task."""
    lines = [line for note in notes(card) for line in textwrap.wrap(note, 110)]
    template = Path(__file__).with_name("plot.svg.j2")
    return render_template(template, card=card, title=verdict(card), notes=lines)
