"""Trains the held-out opponents of `bunny score`, and measures how much they differ.

A released population is frozen. `python -m benchmarks.population` trains only members that have
no file, so it serves a new task or a new version of the protocol.
"""

import itertools
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.score_tables import OUTSIDERS
from bunny_envs import Agent, States, make_agent, make_vec
from bunny_envs.agents import Policy
from bunny_envs.agents.policies.layers import Layer
from bunny_envs.arena import duel
from bunny_envs.errors import OtherTableError
from bunny_envs.score import Task, benchmark_tasks
from bunny_envs.score.protocol import SEARCH
from bunny_training import Update, train
from bunny_training.runs.train import finished_results

WORK = Path("runs/benchmark/population")
RECIPES: dict[str, dict[str, Any]] = {  # each over the task's own recipe
    "ppo": {
        "seed": 101,
        "steps": 14_000_000,
        "hidden": [128, 96],
        "ppo": {"entropy": 0.02, "value_weight": 2},
    },
    "ppo-league": {"seed": 102, "steps": 5_000_000, "ppo": {"league": 0.5, "snapshot_every": 10}},
    "mmd": {"seed": 103, "steps": 6_000_000, "algo": "mmd"},
    "dmc": {"seed": 104, "steps": 4_000_000, "algo": "dmc"},
    "nfsp": {"seed": 105, "steps": 3_000_000, "algo": "nfsp"},
}
EARLY_STEPS = 1_000_000  # of `ppo`, at which it is saved as `ppo-early`

CROSS_PLAY_GAMES = 240
POSITIONS = 1000
STEPS = 1000  # several games, so that the positions are at all stages


def freeze(policy: Any, file: Path) -> None:
    """Half precision halves the package's size. What ships is what is measured."""
    assert isinstance(policy, Policy)
    file.parent.mkdir(exist_ok=True)
    layers = [Layer(*(part.astype(np.float16) for part in layer)) for layer in policy.layers]
    replace(policy, layers=layers).save(file)


def train_member(task: Task, name: str) -> None:
    def keep_early(update: Update) -> None:
        early = task.weights(f"{name}-early")
        if name == "ppo" and update.figures["steps"] >= EARLY_STEPS and not early.exists():
            freeze(update.policy, early)

    run = train(
        task.variant.game,
        options={"num_players": task.players},
        out=WORK / task.name / name,
        resume=True,
        evaluations=0,
        evaluation_deals=30,
        callbacks=[keep_early],
        **RECIPES[name],
    )
    finished_results(run)
    freeze(run.policy, task.weights(name))


def cross_play(task: Task, members: dict[str, Agent]) -> dict[str, dict[str, float]]:
    """The win rate of each member, alone against copies of each other. Search is too slow."""
    quick = [name for name in members if name != SEARCH]
    deals = CROSS_PLAY_GAMES // task.players
    rates: dict[str, dict[str, float]] = {name: {} for name in quick}
    for one, other in itertools.permutations(quick, 2):
        score = duel(task.variant, members[one], members[other], deals=deals)
        rates[one][other] = round(score.win_rate.mean, 3)
    return rates


def positions(task: Task, members: list[Agent]) -> States:
    """Where a batch of games stands after a while, when the members take turns to move."""
    vec = make_vec(task.variant, POSITIONS)
    vec.reset(0)
    for step in range(STEPS):
        vec.step(members[step % len(members)].act_batch(vec))
    return vec.states


def agreement(task: Task, members: dict[str, Agent]) -> dict[str, dict[str, float]]:
    """How often two agents, or one agent twice, choose the same move in the same position."""
    where = positions(task, [agent for name, agent in members.items() if name != SEARCH])
    agents = dict(members)
    for name in OUTSIDERS:
        try:
            agents[name] = make_agent(name, task.variant, 0)
        except OtherTableError:
            continue
    moves = {}
    for seed, (name, agent) in enumerate(agents.items()):
        agent.reseed(seed)
        moves[name] = [agent.act_batch(where) for _ in range(2)]
    return {
        one: {other: round(float(np.mean(ours[0] == moves[other][1])), 3) for other in moves}
        for one, ours in moves.items()
    }


def differences(task: Task) -> dict[str, Any]:
    members = task.population()
    found = {"cross_play": cross_play(task, members), "agreement": agreement(task, members)}
    return {"task": task.name, "par": task.variant.par, **found}


def main() -> None:
    for task, name in itertools.product(benchmark_tasks().values(), RECIPES):
        if not task.weights(name).exists():
            train_member(task, name)


if __name__ == "__main__":
    main()
