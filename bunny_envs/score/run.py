"""Plays the protocol: every match of every task, on any workers, saved as it goes."""

import os
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

import pydantic

from bunny_envs._support.folders import claim_folder
from bunny_envs._support.settings import Real, Settings, Whole, choice, validate
from bunny_envs._support.text import one_line
from bunny_envs.agents.search.playouts import has_values
from bunny_envs.arena.gains import default_deals, gain_over, search_duel
from bunny_envs.arena.matches.runner import Progress, Runner
from bunny_envs.errors import InputError
from bunny_envs.games import GAMES, VERSIONS, load_game
from bunny_envs.score.entries import TaskEntry, enter_tasks, plan_matches
from bunny_envs.score.folder import (
    PLAN_FILE,
    MatchStore,
    record_entries,
    stored_gain,
    write_reports,
)
from bunny_envs.score.protocol import Task, benchmark_tasks
from bunny_envs.score.scorecard import OpponentScore, RunScore, Scorecard

MAX_AGENTS = 1000


class _ScoreSettings(Settings):
    name: str | None
    search: bool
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
    out: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    ray: str | None = None,
    progress: Progress | None = None,
) -> Scorecard:
    """Score an agent against the benchmark's held-out opponents, as `bunny score` does.

    Args:
        agents: Anything that `make_agent` takes, or a list of such. Each plays those of the tasks
            that it can, and several for one task count as the seeds of one method.
        tasks: The names of tasks, or of games for both their tasks. By default, all.
        name: What the reports call the agent.
        search: Whether to measure what search gains against an agent that has a value function.
        fraction: The share of the protocol's games to play.
        seed: Fixes the deals. A published score uses 0.
        out: A folder for the games and the reports. The same call goes on from what is there.
        workers: The number of processes that play. It never changes the games.
        ray: A Ray cluster to play on: `HOST:PORT`, `auto` or `local`.
        progress: It is called with the number of games that are done, and their total.
    """
    settings = {"name": name, "search": search, "fraction": fraction, "seed": seed}
    asked = validate(_ScoreSettings, settings, "score setting")
    listed = agents if isinstance(agents, list | tuple) else [agents]
    if not 1 <= len(listed) <= MAX_AGENTS:
        raise InputError(f"A score needs 1 to {MAX_AGENTS:,} agents; got {len(listed):,}.")
    entries = enter_tasks(listed, _chosen(tasks), all_needed=tasks is not None)
    runner, folder = Runner(workers, ray, progress=progress), None if out is None else Path(out)
    with claim_folder(folder, "a score", PLAN_FILE) if folder else nullcontext():
        if folder:
            record_entries(folder, entries, asked.seed)
        runs: dict[Task, list[RunScore]] = {}
        for entry, run in zip(entries, _play(entries, asked, runner, folder), strict=True):
            runs.setdefault(entry.task, []).append(run)
        title = one_line(asked.name or _shared_name(entries))
        card = Scorecard.of(runs, title, asked.seed, asked.fraction)
        if folder:
            write_reports(folder, card)
    return card


def _play(
    entries: Sequence[TaskEntry], asked: _ScoreSettings, runner: Runner, folder: Path | None
) -> list[RunScore]:
    searches, gains = {}, {}
    for entry in entries:
        if asked.search and has_values(entry.entrant.seated(0)):
            deals = max(round(asked.fraction * default_deals(entry.entrant)), 2)
            search = search_duel(entry.entrant, deals, entry.seed_for("gain", asked.seed))
            gains[entry] = stored_gain(folder, entry, search.plan) if folder else None
            if not gains[entry]:
                searches[entry] = search
    matches = dict(zip(entries, plan_matches(entries, asked.seed, asked.fraction), strict=True))
    named = [(entry, "gain", search) for entry, search in searches.items()]  # the longest, first
    fixtures = [*named, *((entry, *pair) for entry in entries for pair in matches[entry].items())]
    for entry, name, fixture in fixtures:
        fixture.store = MatchStore(folder, entry, name, fixture.plan) if folder else None
    runner.play([fixture for _, _, fixture in fixtures])
    gains |= {entry: gain_over(search, entry.entrant)[0] for entry, search in searches.items()}
    return [
        RunScore(
            agent=entry.name,
            fingerprint=entry.fingerprint,
            pretrained=entry.entrant.shipped,
            opponents={name: OpponentScore.of(tally) for name, tally in matches[entry].items()},
            search_gain=gains.get(entry),
        )
        for entry in entries
    ]


def _chosen(names: str | Sequence[str] | None) -> list[Task]:
    """Tasks in the protocol's order. A game's name stands for both of its tasks."""
    tasks = benchmark_tasks()
    if names is None:
        return list(tasks.values())
    known = [*tasks, *GAMES, *VERSIONS]
    wanted = {choice("task", name, known) for name in ([names] if type(names) is str else names)}
    if not wanted:
        raise InputError("Name at least one task, or leave tasks out to play them all.")
    wanted |= {load_game(name).id for name in wanted - tasks.keys()}
    return [task for task in tasks.values() if wanted & {task.name, task.variant.game.id}]


def _shared_name(entries: Sequence[TaskEntry]) -> str:
    first, *others = dict.fromkeys(entry.name for entry in entries)
    return f"{first} and {len(others)} more" if others else first
