"""Results in words and rounded figures, for the terminal and the HTML report alike."""

import itertools
import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from bunny_envs._support.intervals import Interval
from bunny_envs.arena.results import Results, Standing
from bunny_envs.arena.scores import Score
from bunny_envs.arena.seatings import is_sampled
from bunny_envs.arena.verdict import BRACKETS, p_value, points, verdict

if TYPE_CHECKING:
    from rich.console import Console


class Section(NamedTuple):
    title: str
    note: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    sizes: Sequence[int] = ()  # of the runs of rows that belong together, if any do

    def groups(self) -> list[range]:
        ends = itertools.accumulate(self.sizes or [len(self.rows)], initial=0)
        return [range(start, end) for start, end in itertools.pairwise(ends)]


def percent(rate: Interval) -> str:
    digits = 2 if 0 < rate.high - rate.low < 0.002 else 1
    mean, low, high = (f"{100 * value:.{digits}f}" for value in rate)
    return f"{mean}% [{low}, {high}]"


def signed(figure: Interval, digits: int) -> str:
    mean, low, high = (f"{value:+z.{digits}f}" for value in figure)
    return f"{mean} [{low}, {high}]"


def duration(seconds: float) -> str:
    for unit, size in (("s", 1.0), ("ms", 1e-3), ("us", 1e-6)):
        if seconds >= size:
            return f"{seconds / size:.1f} {unit}"
    return f"{seconds * 1e9:.0f} ns"


def opening(results: Results) -> tuple[str, str]:
    """The verdict, and what its brackets mean."""
    return verdict(results), BRACKETS


def protocol(results: Results) -> str:
    if any(is_sampled(match.lineup) for match in results.plan.matches):
        return (
            "Each table plays each deal in every seating order or, where those are too many, "
            "in a sample that balances seats and neighbours."
        )
    return "Each table plays each deal in every seating order."


def headline(results: Results) -> str:
    plan = results.plan
    return f"{results.variant}: {plan.games:,} games on {plan.deals:,} deals, seed {plan.seed}"


def matches(results: Results) -> Section:
    def row(score: Score) -> list[str]:
        name = score.agent if results.plan.players == 2 else f"{score.seats} x {score.agent}"
        return [name, percent(score.win_rate), signed(score.payoff, 3), percent(score.stalls)]

    note = f"Par is {results.variant.par:.1%}. All still playing lose a stall."
    if not results.variant.game.payoffs_are_wins:
        note += " A scaled payoff runs from 0% for the worst payoff to 100% for the best."
    rows = [row(score) for score in results.scores]
    header = ["Agent", results.variant.rate_name.capitalize(), "Payoff", "Stalls"]
    return Section("Matches", note, header, rows, [len(m.scores) for m in results.matches])


def comparisons(results: Results) -> Section:
    ordered = [one if one.difference.mean >= 0 else one.swapped() for one in results.comparisons]
    rows = [
        [one.agent, one.other, points(one), p_value(one).removeprefix("= "), f"{one.games:,}"]
        for one in ordered
    ]
    note = (
        f"The agent's {results.variant.rate_name} less the other's, in points, at the tables that "
        "seat both. p is how often equal agents would differ by as much."
    )
    return Section("Comparisons", note, ["Agent", "Against", "Lead", "p", "Games"], rows)


def cross_play(results: Results) -> Section:
    names, others = results.plan.names, results.plan.players - 1
    against = "the column's" if others == 1 else f"{others} copies of the column's"
    rows = [
        [name, *(percent(cell).replace(" ", "\n", 1) if cell else "" for cell in cells)]
        for name, cells in zip(names, results.cross_play(), strict=True)
    ]
    note = f"The {results.variant.rate_name} of the row's agent against {against}."
    return Section("Cross-play", note, ["", *names], rows)


def has_cross_play(results: Results) -> bool:
    """Whether some table had one agent against copies of another."""
    return any(map(any, results.cross_play()))


def ranked(results: Results) -> list[Standing]:
    return sorted(results.agents, key=lambda agent: -agent.rating.mean if agent.rating else 0)


def agents(results: Results) -> Section:
    rated = len(results.agents) > 2
    has_nash = results.agents[0].nash_average is not None
    rows = [
        [
            agent.name,
            *([signed(agent.rating, 0)] if agent.rating else []),
            *(
                [f"{100 * (agent.nash_average or 0):+z.1f} ({agent.nash_weight:.0%})"]
                if has_nash
                else []
            ),
            duration(agent.seconds_per_move),
            f"{agent.forfeits:,} of {agent.games:,}",
        ]
        for agent in ranked(results)
    ]
    header = ["Agent", *["Rating"] * rated, *["Nash average"] * has_nash, "Time a move", "Forfeits"]
    note = (
        "Bradley-Terry ratings on the Elo scale, centred on 0."
        if rated
        else "Over all their games."
    )
    if rated and not results.variant.game.payoffs_are_wins:
        note += " They count who came out ahead, not by how much."
    if has_nash:
        note += (
            " The Nash average is the lead, in points, over the mixture of these agents that none "
            "of them beats, so the best have 0. Beside it is the agent's share of that mixture."
        )
    elif rated:
        note += " There is no Nash average, since some of the agents shared no table."
    return Section("Agents", note, header, rows)


def cycles(results: Results) -> list[str]:
    """A line for each cycle, or one to say that there is none. Two agents cannot form one."""
    if len(results.agents) == 2:
        return []
    lines = [f"Cycle: {' beats '.join((*cycle, cycle[0]))}." for cycle in results.cycles]
    return lines or ["No cycle was found, such as A beats B beats C beats A."]


def agents_by_seat(results: Results) -> Section:
    rows = [[agent.name, *map(percent, agent.seat_win_rates)] for agent in ranked(results)]
    header = ["Agent", *(f"Seat {seat}" for seat in range(results.plan.players))]
    note = f"Each agent's {results.variant.rate_name} in each seat, over all its tables."
    return Section("Agents by seat", note, header, rows)


def seats(results: Results) -> Section:
    rows = [[f"Seat {seat}", percent(rate)] for seat, rate in enumerate(results.seat_win_rates)]
    header = ["Seat", results.variant.rate_name.capitalize()]
    return Section("Seats", "Every agent sat in each equally often.", header, rows)


def warnings(results: Results) -> list[str]:
    lines = failures(results.scores)
    if results.until and results.widest > results.until:
        lines.append(
            f"The run stopped at its cap of {results.plan.deals:,} deals, with an interval "
            f"{results.widest:.2g} wide, not {results.until:g}. Raise --max-deals to go on."
        )
    return lines


def failures(scores: Sequence[Score]) -> list[str]:
    """A line for each agent that forfeited a game, or failed on a batch."""
    lines = []
    for name in dict.fromkeys(score.agent for score in scores):
        own = [score for score in scores if score.agent == name]
        if forfeits := sum(score.forfeits for score in own):
            first = next(score.first_forfeit for score in own if score.forfeits)
            count = f"{forfeits:,} of {sum(score.games for score in own):,}"
            lines.append(f"{name} forfeited {count} games. The first was {first}")
        elif failed := sum(score.failed_batches for score in own):
            lines.append(f"{name} failed on {failed:,} batches, but answered each game singly.")
    return lines


def provenance(results: Results) -> dict[str, str]:
    """What it takes to run this arena again."""
    variant = results.variant
    options = variant.spec()["options"].items()
    marks = [f"{agent.name} {agent.fingerprint}" for agent in results.agents if agent.fingerprint]
    sets = [f"{agent.name} is {agent.pretrained}" for agent in results.agents if agent.pretrained]
    facts = {
        "Options": ", ".join(f"{key}={json.dumps(value)}" for key, value in options),
        "Card table": variant.table.fingerprint if variant.table else "",
        "Shipped policies": ", ".join(sets),
        "Fingerprints": ", ".join(marks),
        "Deals in a block": ", ".join(str(match.block) for match in results.plan.matches),
        "Versions": ", ".join(f"{name} {version}" for name, version in results.versions.items()),
    }
    return {key: value for key, value in facts.items() if value}


def _narrowed(section: Section) -> Section:
    """A table of intervals for the terminal: turned if that helps, and with brackets below."""
    header, rows = section.header, section.rows
    if len(rows) + 1 < len(header):
        turned = list(zip(["", *header[1:]], *rows, strict=True))
        header, rows = turned[0], turned[1:]
    if len(header) > 4:
        rows = [[name, *(cell.replace(" ", "\n", 1) for cell in cells)] for name, *cells in rows]
    return section._replace(header=header, rows=rows)


def print_section(section: Section, console: "Console") -> None:
    from rich import box
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for place, title in enumerate(section.header):
        table.add_column(Text(title), justify="right" if place else "left", overflow="fold")
    for group in section.groups():
        for number in group:
            table.add_row(*map(Text, section.rows[number]), end_section=number == group[-1])
    console.print(Text.assemble("\n", (f"{section.title}. ", "bold"), section.note), table)


def print_results(results: Results, console: "Console | None" = None) -> None:
    """Show results as tables in the terminal."""
    from rich.console import Console
    from rich.text import Text

    console = console or Console()
    sentence, brackets = opening(results)
    console.print(Text(sentence, "bold"), Text(brackets), "", Text(headline(results)), sep="\n")
    print_section(matches(results), console)
    if len(results.agents) > 2 and results.comparisons:
        print_section(comparisons(results), console)
        if has_cross_play(results):
            print_section(cross_play(results), console)
    print_section(agents(results), console)
    for line in cycles(results):
        console.print(Text(line))
    print_section(_narrowed(agents_by_seat(results)), console)
    print_section(seats(results), console)
    console.print()
    for line in warnings(results):
        console.print(Text(line, "red"))
    for key, value in provenance(results).items():
        console.print(Text(f"{key}: {value}", "dim"))
