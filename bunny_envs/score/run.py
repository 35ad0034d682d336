"""Plays the protocol: every match of every task, on any workers, saved as it goes."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

import pydantic

from bunny_envs._support.folders import check_folder, claim_folder
from bunny_envs._support.intervals import Interval
from bunny_envs._support.settings import Real, Settings, Whole, validate
from bunny_envs._support.text import one_line
from bunny_envs.agents.pretrained import newest_set
from bunny_envs.agents.search.playouts import has_values
from bunny_envs.arena.gains import default_deals, gain_over, search_duel
from bunny_envs.arena.matches.entrants import Entrant
from bunny_envs.arena.matches.resuming import AgentRecord, recognise
from bunny_envs.arena.matches.runner import Progress, Runner
from bunny_envs.errors import InputError
from bunny_envs.exact import exploitability
from bunny_envs.score.entries import TaskEntry, enter_tasks, plan_matches
from bunny_envs.score.folder import PLAN_FILE, EntriesFile, MatchStore, earlier_card, write_reports
from bunny_envs.score.protocol import PROTOCOL, Task, all_tasks, choose_tasks
from bunny_envs.score.scorecard import OpponentScore, RunScore, Scorecard
from bunny_envs.score.seeds import budget_of
from bunny_envs.score.upgrade import stored_gain

MAX_AGENTS = 1000
_AT_ONCE = 64  # entries whose weights and totals are in memory


class _ScoreSettings(Settings):
    name: str | None
    protocol: Annotated[Whole, pydantic.Field(ge=1, le=PROTOCOL)] | None
    search: bool
    assume_same: bool
    fraction: Annotated[Real, pydantic.Field(gt=0, le=100)]
    seed: Annotated[Whole, pydantic.Field(ge=0, lt=2**63)]


def run_score(
    agents: Any,
    *,
    tasks: str | Sequence[str] | None = None,
    name: str | None = None,
    search: bool = True,
    fraction: float = 1.0,
    seed: int = 0,
    protocol: int | None = None,
    out: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    ray: str | None = None,
    assume_same: bool = False,
    progress: Progress | None = None,
) -> Scorecard:
    """Score an agent against the benchmark's held-out opponents, as `bunny score` does.

    Args:
        agents: Anything that `make_agent` takes, or a list of such. Each plays those of the tasks
            that it can, and several for one task count as the seeds of one method.
        tasks: The names of tasks, or of games for both their tasks. By default, all. A mini adds
            the agent's exact exploitability, and by default only weights and baselines get one.
        name: What the reports call the agent.
        search: Whether to measure what search gains against an agent that has a value function.
        fraction: The share of the protocol's games to play.
        seed: Fixes the deals. A published score uses 0.
        protocol: The version of the protocol. By default that of `out`, or else the newest.
        out: A folder for the games and the reports. The same call goes on from what is there.
        workers: The number of processes that play. It never changes the games.
        ray: A Ray cluster to play on: `HOST:PORT`, `auto` or `local`.
        assume_same: Whether to go on from `out` without checking that the agents are those that
            began there. The reports then say so.
        progress: It is called with the number of games that are done, and their total. Agents
            play 64 tasks at a time, and the count starts again for each such round.
    """
    runner = Runner(workers, ray, progress=progress)
    settings = {"name": name, "search": search, "fraction": fraction, "seed": seed}
    settings |= {"protocol": protocol, "assume_same": assume_same}
    return Scoring(agents, tasks, out, **settings).play(runner)


class Scoring:
    """A score that is yet to be played. Making it refuses bad input, and writes nothing."""

    def __init__(
        self,
        agents: Any,
        tasks: str | Sequence[str] | None,
        out: str | os.PathLike[str] | None,
        **settings: Any,
    ) -> None:
        asked = validate(_ScoreSettings, settings, "score setting")
        listed = agents if isinstance(agents, list | tuple) else [agents]
        if not 1 <= len(listed) <= MAX_AGENTS:
            raise InputError(f"A score needs 1 to {MAX_AGENTS:,} agents; got {len(listed):,}.")
        self.folder = folder = None if out is None else Path(out)
        self._file = file = EntriesFile.read(folder, asked.seed, asked.protocol)
        self.asked = asked.model_copy(update={"protocol": file.protocol})
        chosen = {task: self._pretrained(task) for task in choose_tasks(tasks, file.protocol)}
        self.entries = enter_tasks(listed, chosen, all_needed=tasks is not None)
        if folder and check_folder(folder, "a score", PLAN_FILE):
            earlier_card(folder, self.entries, asked.fraction)
            for entry in self.entries:
                if record := file.record_of(entry):
                    recognise(folder, {entry.load(): record}, (), assume_same=asked.assume_same)

    @property
    def games(self) -> int:
        """About how many games it has against the opponents."""
        usual = sum(lineup.games for entry in self.entries for lineup in entry.task.lineups())
        return math.ceil(self.asked.fraction * usual)

    def _pretrained(self, task: Task) -> str:
        return self._file.pretrained.get(task.id) or newest_set(task.variant)

    def play(self, runner: Runner) -> Scorecard:
        asked, folder = self.asked, self.folder
        with claim_folder(folder, "a score", PLAN_FILE) if folder else nullcontext():
            earlier = earlier_card(folder, self.entries, asked.fraction) if folder else None
            runs = earlier.runs_by_task() if earlier else {}
            title = asked.name or (earlier and earlier.name != _shared_name(runs) and earlier.name)
            unsearched = asked.model_copy(update={"search": False})
            played = chain(
                _rounds(self._namesakes(runs), unsearched, replace(runner, progress=None), folder),
                _rounds(self.entries, asked, runner, folder),
            )
            for entry, run in played:
                own, place = runs.setdefault(entry.task, []), slice(entry.number, entry.number + 1)
                if own[place] and not run.search_gain:  # a run without search keeps that figure
                    run = run.model_copy(update={"search_gain": own[entry.number].search_gain})
                own[place] = [run]
            order = all_tasks(self._file.protocol).values()
            runs = {task: runs[task] for task in order if task in runs}
            name = one_line(title or _shared_name(runs))
            card = Scorecard.of(runs, name, asked.seed, asked.fraction)
            if folder:
                write_reports(folder, card)
        return card

    def _namesakes(self, runs: Mapping[Task, Sequence[RunScore]]) -> list[TaskEntry]:
        """The entries of the folder's other tasks that have the name of one of these agents.

        The reports will add them up under that name, so they must be checked to be the same too.
        """
        users = (x for x in self.entries if x.spec and x.spec.kind in ("file", "factory"))
        named = {entry.name: entry.source for entry in users}
        asked = {entry.task for entry in self.entries}
        return [
            TaskEntry(task, number, named[run.agent], self._pretrained(task))
            for task, own in runs.items()
            for number, run in enumerate(own)
            if task not in asked and run.agent in named
        ]


def _rounds(
    entries: Sequence[TaskEntry], asked: _ScoreSettings, runner: Runner, folder: Path | None
) -> Iterator[tuple[TaskEntry, RunScore]]:
    for first in range(0, len(entries), _AT_ONCE):
        yield from _play(entries[first : first + _AT_ONCE], asked, runner, folder)


def _play(
    some: Sequence[TaskEntry], asked: _ScoreSettings, runner: Runner, folder: Path | None
) -> Iterator[tuple[TaskEntry, RunScore]]:
    entries = {entry.load(): entry for entry in some}
    matches, searches = plan_matches(entries, asked.seed, asked.fraction), {}
    for entrant, entry in entries.items():
        if asked.search and not entry.task.is_mini and has_values(entrant.seated(0)):
            worlds, moves, turns, steadied = entry.task.gain_search
            deals = max(round(asked.fraction * default_deals(entrant, moves)), 2)
            seed = entry.seed_for("gain", asked.seed)
            searches[entrant] = search_duel(entrant, deals, seed, worlds, turns, steadied)
    fixtures = [fixture for own in matches.values() for fixture in own.values()]
    gains: dict[Entrant, Interval] = {}
    records = {entrant: AgentRecord.of(entrant) for entrant in entries}
    if folder:
        file = EntriesFile.read(folder, asked.seed, asked.protocol)
        stored = {one: old for one, entry in entries.items() if (old := file.record_of(entry))}
        for entrant, entry in entries.items():
            store = partial(MatchStore, folder, entry, (records | stored)[entrant].stamp)
            for name, fixture in matches[entrant].items():
                fixture.store = store(name, fixture.plan)
            if search := searches.get(entrant):
                search.store = kept = store("gain", search.plan)
                if gain := stored_gain(kept.start, kept.stamp, search.plan):
                    gains[entrant] = gain
                    del searches[entrant]
        records |= recognise(folder, stored, fixtures, assume_same=asked.assume_same)
        for entrant, entry in entries.items():
            file.enter(entry, records[entrant])
        file.write(folder)
    runner.play([*searches.values(), *fixtures])  # the longest first
    gains |= {entrant: gain_over(search, entrant)[0] for entrant, search in searches.items()}
    for entrant, entry in entries.items():
        variant, is_mini = entry.task.variant, entry.task.is_mini
        run = RunScore(
            agent=entry.name,
            fingerprint=entrant.fingerprint(),
            pretrained=entrant.shipped,
            sees_hidden_cards=entrant.sees_hidden_cards,
            assumed_same=records[entrant].assumed_same,
            searches=not is_mini and entrant.searches(),
            budget=budget_of(entrant),
            opponents={name: OpponentScore.of(tally) for name, tally in matches[entrant].items()},
            search_gain=gains.get(entrant),
            exploitability=exploitability(variant, entrant.seated(0)) if is_mini else None,
        )
        yield entry, run


def _shared_name(runs: Mapping[Task, Sequence[RunScore]]) -> str:
    first, *others = dict.fromkeys(run.agent for own in runs.values() for run in own)
    return f"{first} and {len(others)} more" if others else first
