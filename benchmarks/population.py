"""Trains the held-out opponents of `bunny score`.

A released population is frozen. `python -m benchmarks.population` trains only members that have
no file, so it serves a new task or a new version of the protocol. Each file records its own
settings, which may have older defaults than these recipes get today.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bunny_envs.agents import Policy
from bunny_envs.agents.policies.layers import Layer
from bunny_envs.score import Task, benchmark_tasks
from bunny_training import train
from bunny_training.runs.resolve import merged
from bunny_training.runs.train import finished_results

WORK = Path("runs/benchmark/population")
RECIPES: dict[str, dict[str, Any]] = {  # each over the game's own recipe
    "dmc": {"seed": 104, "steps": 4_000_000, "algo": "dmc", "hidden": [64, 64, 64]},
    "ppo": {"seed": 101, "steps": 14_000_000, "algo": "ppo", "hidden": [128, 96]},
    "mmd-long": {
        "seed": 107,
        "steps": 30_000_000,
        "algo": "mmd",
        "hidden": [160, 96],
        "num_envs": 1024,
        "horizon": 32,
        "mmd": {"learning_rate": 0.003, "minibatch": 1024, "keep": 0.3},
    },
    "shared-long": {
        "seed": 106,
        "algo": "shared",
        "hidden": [192, 96, 96],
        "num_envs": 1024,
        "shared": {"learning_rate": 0.002, "minibatch": 2048, "keep": 0.3, "focus": 1.0},
    },
}
SHARED_RUNS = {  # millions of steps, and `gae_lambda`
    "badass_bunnies": (50, 0.9),
    "dumb_bunny": (130, 0.8),
    "evil_baby_orphanage": (90, 0.85),
    "kill_the_hippies": (80, 0.7),
    "rooneys_emporium": (60, 0.75),
}
VALUE_WEIGHTS = {"rooneys_emporium": 150}  # as in `pretrained-4`


def train_member(task: Task, name: str) -> None:
    """One run of `shared` serves both tasks of a game."""
    game, settings, out = task.variant.game, RECIPES[name], WORK / task.name / name
    if settings["algo"] == "shared":
        millions, gae_lambda = SHARED_RUNS[game.name]
        table = {"gae_lambda": gae_lambda, "value_weight": VALUE_WEIGHTS.get(game.name, 4)}
        own = {"steps": millions * 1_000_000, "shared": table}
        settings, out = merged(settings, own), WORK / game.id / name
    else:
        settings = merged(settings, {"options": {"num_players": task.players}})
    quiet: dict[str, Any] = {"evaluations": 0, "evaluation_deals": 30, "threads": 1, "processes": 1}
    finished_results(train(game, out=out, resume=True, **quiet, **settings))
    save_halved(Policy.load(out, task.variant), task.weights(name))


def save_halved(policy: Policy, file: Path) -> None:
    """At half precision, which halves the file's size."""
    layers = [Layer(*(part.astype(np.float16) for part in layer)) for layer in policy.layers]
    file.parent.mkdir(exist_ok=True)
    replace(policy, layers=layers).save(file)


def main() -> None:
    for name in RECIPES:
        for task in benchmark_tasks().values():
            if not task.weights(name).exists():
                train_member(task, name)


if __name__ == "__main__":
    main()
