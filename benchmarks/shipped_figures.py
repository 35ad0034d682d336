"""The matches of the shipped policies and tree search. They are resumed from `runs/benchmark/`."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from bunny_envs.agents.pretrained import newest_set, sets_for
from bunny_envs.arena import run_arena
from bunny_envs.games import load_game
from bunny_envs.score import Task
from bunny_training.runs.folder import score_figures

WORK = Path("runs/benchmark/matches")

PREVIOUS_GAMES, SHORT_RUN_GAMES = 8000, 1200
SIZE_GAMES = {"heuristic": 6000, "random": 2400}  # by the opponent
# Search is slow, so its matches are shorter, and shortest where a game is long.
LADDER_DEALS = {  # at 100 and 1,000 iterations
    "badass_bunnies": (500, 200),
    "dumb_bunny": (500, 200),
    "evil_baby_orphanage": (200, 50),
    "kill_the_hippies": (500, 200),
    "rooneys_emporium": (100, 20),
}

Row = dict[str, Any]
Jobs = Iterator[Callable[[], Row]]


def match(task: Task, agent: str, opponent: str | Path, games: int) -> Row:
    """One `agent` among copies of `opponent`, which may be a run's folder."""
    name = opponent.name if isinstance(opponent, Path) else opponent
    out = WORK / task.name / f"{agent}-{name}-{games}".replace(":", "")
    sides, table = {"one": agent, "rest": opponent}, ["one"] + ["rest"] * (task.players - 1)
    found = run_arena(task.variant, sides, tables=[table], deals=games // task.players, out=out)
    about = {"task": task.name, "agent": agent, "opponent": name}
    return about | score_figures(found.matches[0].scores[0])


def task_matches(task: Task, runs: Sequence[Path]) -> Jobs:
    *older, newest = sets_for(task.variant)
    for previous in older[-1:]:
        yield partial(match, task, newest, previous, PREVIOUS_GAMES)
    for run in (run for run in runs if task.name in run.parts):
        yield partial(match, task, newest, run, SHORT_RUN_GAMES)


def size_matches(game: str) -> Jobs:
    for task in (Task(game, players) for players in load_game(game).players):
        newest = newest_set(task.variant)
        for pair in (newest, "heuristic"), (newest, "random"), ("heuristic", "random"):
            yield partial(match, task, *pair, SIZE_GAMES[pair[1]])


def ladder_matches(task: Task) -> Jobs:
    for rung, deals in enumerate(LADDER_DEALS[task.variant.game.name], 2):
        yield partial(match, task, f"ismcts:{10**rung}", "heuristic", deals * task.players)
