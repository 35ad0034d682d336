"""Plays the protocol: every match of every task, on any workers, saved as it goes."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing, nullcontext
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import pydantic

from bunny_envs._support.intervals import Interval
from bunny_envs._support.settings import Real, Settings, Whole, choice, validate
from bunny_envs._support.text import one_line
from bunny_envs.arena.bootstrap import Bootstrap
from bunny_envs.arena.duels import Progress
from bunny_envs.arena.scores import MatchTotals
from bunny_envs.errors import InputError
from bunny_envs.games import GAMES, VERSIONS, load_game, stored_id
from bunny_envs.score.entries import TaskEntry, enter_tasks, fixtures
from bunny_envs.score.folder import ScoreFolder
from bunny_envs.score.jobs import BlockJob, GainJob
from bunny_envs.score.protocol import Task, benchmark_tasks
from bunny_envs.score.scorecard import OpponentScore, RunScore, Scorecard

MAX_AGENTS = 1000


class _ScoreSettings(Settings):
    name: str | None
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

    `agents` is anything that `make_agent` takes, or a list of such. Each plays those of the `tasks`
    that it can, and several for one task count as the seeds of one method. `search` also measures
    what search gains against an agent that has a value. `fraction` scales the number of games.

    With `out`, games are saved as they finish, the same call goes on from there, and the reports
    are written. `workers`, `ray` and `progress` are as in `run_arena`.
    """
    from bunny_envs._support.workers import map_jobs

    settings = {"name": name, "fraction": fraction, "seed": seed}
    asked = validate(_ScoreSettings, settings, "score setting")
    listed = agents if isinstance(agents, list | tuple) else [agents]
    if not 1 <= len(listed) <= MAX_AGENTS:
        raise InputError(f"A score needs 1 to {MAX_AGENTS:,} agents; got {len(listed):,}.")
    entries = enter_tasks(listed, _chosen(tasks), all_needed=tasks is not None)
    folder = None if out is None else ScoreFolder(Path(out))
    sheet = _Scoresheet(entries, asked, search, progress)

    work, modules = partial(_play, sheet.jobs), [entry.entrant.module for entry in entries]
    finished = map_jobs(work, sheet.unplayed(folder), workers=workers, ray=ray, modules=modules)
    with closing(finished), folder.running(entries, asked.seed) if folder else nullcontext():
        for number, result in finished:
            if folder:
                sheet.jobs[number].save(folder.blocks, result)
            sheet.add(sheet.jobs[number], result)
        runs: dict[Task, list[RunScore]] = {}
        for entry in entries:
            runs.setdefault(entry.task, []).append(sheet.run_score(entry))
        title = one_line(asked.name or _shared_name(entries))
        card = Scorecard.of(runs, title, asked.seed, asked.fraction)
        if folder:
            folder.write_reports(card)
    return card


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
    return [task for task in tasks.values() if wanted & {task.name, stored_id(task.game)}]


def _shared_name(entries: Sequence[TaskEntry]) -> str:
    first, *others = dict.fromkeys(entry.name for entry in entries)
    return f"{first} and {len(others)} more" if others else first


def _play(jobs: Sequence[BlockJob | GainJob], number: int) -> Any:
    return jobs[number].play()


class _Scoresheet:
    """All the jobs, and the totals of those that are done."""

    def __init__(
        self,
        entries: list[TaskEntry],
        asked: _ScoreSettings,
        search: bool,
        progress: Progress | None,
    ) -> None:
        matches = list(fixtures(entries, asked.seed, asked.fraction))
        searched = [entry for entry in entries if search and entry.can_be_searched]
        self.jobs: list[BlockJob | GainJob] = [
            *(GainJob.of(entry, asked.seed, asked.fraction) for entry in searched),  # the longest
            *(BlockJob(match, block) for match in matches for block in match.plan.blocks()),
        ]
        self._totals: dict[TaskEntry, dict[str, MatchTotals]] = {entry: {} for entry in entries}
        for entry, name, plan, _ in matches:
            self._totals[entry][name] = MatchTotals(entry.task.variant, plan, 0)
        self._gains: dict[TaskEntry, Interval] = {}
        self._progress = progress or (lambda done, total: None)
        self._done, self._games = 0, sum(job.games for job in self.jobs)

    def add(self, job: BlockJob | GainJob, result: Any) -> None:
        if isinstance(job, GainJob):
            self._gains[job.entry] = result
        else:
            self._totals[job.fixture.entry][job.fixture.name].add(job.block, result)
        self._done += job.games
        self._progress(self._done, self._games)

    def unplayed(self, folder: ScoreFolder | None) -> Iterator[int]:
        """The jobs that are still to do. Those that the folder has are added on the way."""
        self._progress(0, self._games)
        for number, job in enumerate(self.jobs):
            if saved := folder and job.load(folder.blocks):
                self.add(job, saved)
            else:
                yield number

    def run_score(self, entry: TaskEntry) -> RunScore:
        scores = {}
        for name, totals in self._totals[entry].items():
            bootstrap = Bootstrap(totals.plan.deals, totals.plan.bootstrap_seed)
            scores[name] = OpponentScore.of(totals.result(bootstrap).agent)
        return RunScore(
            agent=entry.name,
            fingerprint=entry.fingerprint,
            pretrained=entry.entrant.shipped,
            opponents=scores,
            search_gain=self._gains.get(entry),
        )
