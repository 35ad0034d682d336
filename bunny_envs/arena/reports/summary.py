"""Results in words and rounded figures, for the terminal and the HTML report alike."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from bunny_envs._support.intervals import Interval
from bunny_envs._support.tables import Table
from bunny_envs._support.text import one_line
from bunny_envs.arena.reports.verdict import BRACKETS, p_value, points, verdict
from bunny_envs.arena.stats.findings import Findings, Standing
from bunny_envs.arena.stats.totals import Score

if TYPE_CHECKING:
    from rich.console import Console


def duration(seconds: float) -> str:
    for unit, size in (("s", 1.0), ("ms", 1e-3), ("us", 1e-6)):
        if seconds >= size:
            return f"{seconds / size:.1f} {unit}"
    return f"{seconds * 1e9:.0f} ns"


def headline(results: Findings) -> str:
    plan = results.plan
    return f"{results.variant}: {plan.games:,} games on {plan.deals:,} deals, seed {plan.seed}"


def matches(results: Findings) -> Table:
    def row(score: Score) -> list[str]:
        name = score.agent if results.plan.players == 2 else f"{score.seats} x {score.agent}"
        return [name, score.win_rate.percent(), f"{score.payoff:+z.3f}", score.stalls.percent()]

    note = f"Par is {results.variant.par:.1%}. All still playing lose a stall."
    if results.variant.team_size > 1:
        note += " Partners are played by one agent."
    if not results.variant.game.payoffs_are_wins:
        note += " A scaled payoff runs from 0% for the worst payoff to 100% for the best."
    rows = [row(score) for score in results.scores]
    header = ["Agent", results.variant.rate_name.capitalize(), "Payoff", "Stalls"]
    return Table(header, rows, "Matches", note, sizes=[len(m.scores) for m in results.matches])


def comparisons(results: Findings) -> Table:
    ordered = [one if one.difference.mean >= 0 else one.swapped() for one in results.comparisons]
    rows = [
        [one.agent, one.other, points(one), p_value(one).removeprefix("= "), f"{one.games:,}"]
        for one in ordered
    ]
    note = (
        f"The agent's {results.variant.rate_name} less the other's, in points, at the tables that "
        "seat both. p is how often equal agents would differ by as much."
    )
    return Table(["Agent", "Against", "Lead", "p", "Games"], rows, "Comparisons", note, labels=2)


def cross_play(results: Findings) -> Table:
    names, others = results.plan.names, len(results.variant.teams) - 1
    against = "the column's" if others == 1 else f"{others} copies of the column's"
    rows = [
        [name, *(cell.percent() if cell else "" for cell in cells)]
        for name, cells in zip(names, results.cross_play(), strict=True)
    ]
    note = f"The {results.variant.rate_name} of the row's agent against {against}."
    return Table(["", *names], rows, "Cross-play", note)


def has_cross_play(results: Findings) -> bool:
    """Whether some table had one agent against copies of another."""
    return any(map(any, results.cross_play()))


def ranked(results: Findings) -> list[Standing]:
    return sorted(results.agents, key=lambda agent: -agent.rating.mean if agent.rating else 0)


def agents(results: Findings) -> Table:
    rated = results.agents[0].rating is not None
    has_nash = results.agents[0].nash_average is not None
    rows = []
    for agent in ranked(results):
        row = [agent.name, f"{agent.rating:+z.0f}"] if agent.rating else [agent.name]
        if agent.nash_average is not None:
            row.append(f"{100 * agent.nash_average:+z.1f} ({agent.nash_weight:.0%})")
        rows.append(
            [*row, duration(agent.seconds_per_move), f"{agent.forfeits:,} of {agent.games:,}"]
        )
    header = ["Agent", *["Rating"] * rated, *["Nash average"] * has_nash, "Time a move", "Forfeits"]
    note = "Bradley-Terry ratings on the Elo scale, centred on 0." if rated else "Over all games."
    if rated and not results.variant.game.payoffs_are_wins:
        note += " They count who came out ahead, not by how much."
    if has_nash:
        note += (
            " The Nash average is the lead, in points, over the mixture of these agents that none "
            "of them beats, so the best have 0. Beside it is the agent's share of that mixture."
        )
    elif rated:
        note += " There is no Nash average, since some of the agents shared no table."
    elif len(results.agents) > 2:
        note += " There are no ratings, since no chain of games connects all the agents."
    return Table(header, rows, "Agents", note)


def cycles(results: Findings) -> list[str]:
    """A line for each cycle, or one to say that there is none. Two agents cannot form one."""
    if len(results.agents) == 2:
        return []
    lines = [f"Cycle: {' beats '.join((*cycle, cycle[0]))}." for cycle in results.cycles]
    return lines or ["No cycle was found, such as A beats B beats C beats A."]


def agents_by_seat(results: Findings) -> Table:
    rows = [[agent.name, *map(Interval.percent, agent.seat_win_rates)] for agent in ranked(results)]
    header = ["Agent", *(f"Seat {seat}" for seat in range(results.plan.players))]
    note = f"Each agent's {results.variant.rate_name} in each seat, over all its tables."
    return Table(header, rows, "Agents by seat", note)


def seats(results: Findings) -> Table:
    rows = [[f"Seat {seat}", rate.percent()] for seat, rate in enumerate(results.seat_win_rates)]
    header = ["Seat", results.variant.rate_name.capitalize()]
    return Table(header, rows, "Seats", "Every agent sat in each equally often.")


def warnings(results: Findings) -> list[str]:
    """All that would mislead a reader of the figures alone."""
    lines = [
        *(x for one in results.agents for x in marks(one.name, one)),
        *failures(results.scores),
    ]
    variant = results.variant
    if not variant.game.has("resampling") and any(x.sees_hidden_cards for x in results.agents):
        lines.append(f"{variant} has no resampling, with which to hide cards from an Agent's code.")
    if results.until and results.widest > results.until:
        lines.append(
            f"The run stopped at its cap of {results.plan.deals:,} deals, with an interval "
            f"{results.widest:.2g} wide, not {results.until:g}. Raise --max-deals to go on."
        )
    return lines


def marks(name: str, agent: Any) -> list[str]:
    """What every report says of an agent that could peek, or that was not checked."""
    unchecked = f"{name} played in several runs, and was assumed to be the same in all, unchecked."
    return [peeking(name)] * bool(agent.sees_hidden_cards) + [unchecked] * agent.assumed_same


def peeking(name: str) -> str:
    return f"{name} sees hidden cards, so its figures are not those of fair play."


def cast(results: Findings) -> str:
    """What each name stands for, where it does not say."""
    labelled = (one for one in results.agents if one.name != one.description)
    return ", ".join(f"{one.name} is {one.description}" for one in labelled)


def forfeited(name: str, scores: Sequence[Any], games: str = "games") -> str:
    """How many of the `games` in these matches an agent forfeited, and why; empty if none."""
    if not (forfeits := sum(score.forfeits for score in scores)):
        return ""
    first = next(one_line(score.first_forfeit) for score in scores if score.forfeits)
    count = f"{forfeits:,} of {sum(score.games for score in scores):,}"
    return f"{name} forfeited {count} {games}. The first was {first.removesuffix('.')}."


def failures(scores: Sequence[Score]) -> list[str]:
    """A line for each agent that forfeited a game, or failed on a batch."""
    lines = []
    for name in dict.fromkeys(score.agent for score in scores):
        own = [score for score in scores if score.agent == name]
        if line := forfeited(name, own):
            lines.append(line)
        elif failed := sum(score.failed_batches for score in own):
            lines.append(f"{name} failed on {failed:,} batches, but answered each game singly.")
    return lines


def provenance(results: Findings) -> dict[str, str]:
    """What it takes to run this arena again."""
    variant = results.variant
    options = variant.spec()["options"].items()
    digests = [f"{agent.name} {agent.fingerprint}" for agent in results.agents if agent.fingerprint]
    facts = {
        "Options": ", ".join(f"{key}={json.dumps(value)}" for key, value in options),
        "Card table": variant.table.fingerprint if variant.table else "",
        "Agents": cast(results),
        "Fingerprints": ", ".join(digests),
        "Deals in a block": ", ".join(str(match.block) for match in results.plan.matches),
        "Versions": ", ".join(f"{name} {version}" for name, version in results.versions.items()),
    }
    return {key: value for key, value in facts.items() if value}


TABLES = {"matches": matches, "comparisons": comparisons, "agents": agents, "seats": agents_by_seat}


def print_results(results: Findings, console: "Console | None" = None) -> None:
    """Show an arena's `results` as tables on a Rich `console`, or else in the terminal."""
    from rich.console import Console
    from rich.text import Text

    shown: list[Any] = [Text(verdict(results), "bold"), Text(f"{BRACKETS}\n\n{headline(results)}")]
    shown.append(matches(results))
    if len(results.agents) > 2 and results.comparisons:
        shown += [comparisons(results), *[cross_play(results)] * has_cross_play(results)]
    by_seat = agents_by_seat(results)
    if len(by_seat.rows) + 1 < len(by_seat.header):  # it is narrower when turned
        header, *rows = zip(["", *by_seat.header[1:]], *by_seat.rows, strict=True)
        by_seat = by_seat._replace(header=header, rows=rows)
    shown += [agents(results), *map(Text, cycles(results)), by_seat, seats(results), ""]
    shown += [Text(line, "red") for line in warnings(results)]
    shown += [Text(f"{key}: {value}", "dim") for key, value in provenance(results).items()]
    (console or Console()).print(*shown, sep="\n")
