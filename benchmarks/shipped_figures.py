"""The matches of the newest shipped policies. They are resumed from `runs/benchmark/`."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.lookahead_figures import WORLDS
from bunny_envs.agents.pretrained import newest_set, oldest_set
from bunny_envs.arena import run_arena, search_gain
from bunny_envs.games import load_game
from bunny_envs.score import Task
from bunny_training.runs.folder import score_figures

WORK = Path("runs/benchmark/matches")
SEARCH, STRONG_SEARCH = "ismcts:1000", "ismcts:10000"

GAMES = 12_000
SIZE_GAMES = {"heuristic": 6000, "random": 2400}  # by the opponent
# Search is slow, so its matches are shorter, and shortest where a game is long.
SEARCH_DEALS = {  # at the smaller and the larger table
    "badass_bunnies": (150, 40),
    "dumb_bunny": (100, 120),
    "evil_baby_orphanage": (20, 12),
    "kill_the_hippies": (250, 150),
    "rooneys_emporium": (20, 20),
}
STRONG_SEARCH_DEALS = {
    "badass_bunnies": 50,
    "dumb_bunny": 12,
    "evil_baby_orphanage": 12,
    "kill_the_hippies": 60,
    "rooneys_emporium": 10,
}
GAIN_DEALS = 100

Row = dict[str, Any]
Jobs = Iterator[Callable[[], Row]]


def match(task: Task, agent: str, opponent: str, deals: int) -> Row:
    """One `agent` among copies of `opponent`."""
    out = WORK / task.name / f"{agent}-{opponent}-{deals}".replace(":", "")
    sides, table = {"one": agent, "rest": opponent}, ["one"] + ["rest"] * (task.players - 1)
    found = run_arena(task.variant, sides, tables=[table], deals=deals, out=out)
    one, rest = found.matches[0].scores
    about = {"task": task.name, "agent": agent, "opponent": opponent}
    times = {"seconds_per_move": one.seconds_per_move, "their_seconds": rest.seconds_per_move}
    return about | score_figures(one) | times


def benchmark_matches(task: Task) -> Jobs:
    game, newest, oldest = task.variant.game, newest_set(task.variant), oldest_set(task.variant)
    larger = game.benchmark_players.index(task.players)
    yield partial(match, task, newest, SEARCH, SEARCH_DEALS[game.name][larger])
    if oldest != newest:
        yield partial(match, task, newest, oldest, GAMES // task.players)


def size_matches(game: str) -> Jobs:
    for task in (Task(game, players) for players in load_game(game).players):
        newest = newest_set(task.variant)
        for pair in (newest, "heuristic"), (newest, "random"), ("heuristic", "random"):
            yield partial(match, task, *pair, SIZE_GAMES[pair[1]] // task.players)


def strong_search_match(task: Task) -> Row:
    ours = f"lookahead:{WORLDS}:{newest_set(task.variant)}"
    return match(task, ours, STRONG_SEARCH, STRONG_SEARCH_DEALS[task.variant.game.name])


def gain(task: Task) -> Row:
    agent = newest_set(task.variant)
    found = search_gain(task.variant, agent, worlds=WORLDS, deals=GAIN_DEALS)
    return {"task": task.name, "agent": agent, "games": found.score.games, "gain": found.gain}
