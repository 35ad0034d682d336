"""Whether the Emporium matters in `rooneys_emporium-v1`: `python -m benchmarks.rooney_balance`.

At each table it watches the shipped policy play itself, and trains a rival that may not buy at the
Emporium. Runs are kept in `runs/benchmark/`, so the same command goes on after an interruption.
"""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from benchmarks import tables
from benchmarks.measure import FORMAT, HERE, WORK
from benchmarks.playtests import shipped_weights
from bunny_envs import States, Variant, make_agent
from bunny_envs.agents.pretrained import oldest_set
from bunny_envs.arena import duel
from bunny_envs.bench.report import machine
from bunny_envs.games.rooneys_emporium.state import Supply
from bunny_training import train
from bunny_training.algorithms.ppo import PPO
from bunny_training.job import Job
from bunny_training.runs.folder import score_figures
from bunny_training.runs.train import TrainingRun, finished_results
from bunny_training.sweeps.file import read_sweep

GAMES = 10_000
DEALS = 4000
LEAGUE = 0.5  # the share of the barred policy's training games that are against the shipped one
DEEDS = {  # each with the start of its actions' names
    "defense": "buy defense",
    "weapon": "buy used",
    "carrot": "buy carrot",
    "fed": "feed bunny",
}
BARRED = ("defense", "weapon")
NEVER = -1e4  # a logit whose probability, and so whose gradient, is exactly zero


class BarredPPO(PPO):
    """PPO for a policy that never buys at the Emporium. Its league's opponents still may."""

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        starts = tuple(DEEDS[deed] for deed in BARRED)
        barred = [name.startswith(starts) for name in job.variant.action_names]
        last_biases = self.network.parameters[-1].detach()
        last_biases[: len(barred)][torch.tensor(barred)] = NEVER


def self_play(variant: Variant, agent: Any, games: int = GAMES) -> dict[str, Any]:
    """What happens when one agent has every seat. Each figure is a mean over games."""
    states, player = States(variant, games), make_agent(agent, variant, seed=0)
    states.start(states.all_rows)
    records, taken = states.records, np.zeros((games, variant.num_actions), np.int64)
    turns, on_sale = [], []
    while len(live := np.flatnonzero(~states.over)):
        turns.append(variant.max_turns - records["turns_left"])
        in_stock = records["supplies"]["count"][:, Supply.DEFENSE] > 0
        on_sale.append(in_stock & records["prices"]["emporium_open"])
        actions = player.act_batch(states, live)
        taken[live, actions] += 1
        states.play(actions, live)

    lengths = variant.max_turns - records["turns_left"]
    halfway = (np.array(turns) >= lengths // 2).argmax(axis=0)
    names, shares = np.array(variant.action_names), variant.win_share(states.payoffs())
    counts = {d: taken[:, np.char.startswith(names, DEEDS[d])].sum(axis=1) for d in DEEDS}
    return {
        "games": games,
        "turns": lengths.mean(),
        "on_sale_halfway": np.array(on_sale)[halfway, states.all_rows].mean(),
        "games_with": {deed: (count > 0).mean() for deed, count in counts.items()},
        "per_game": {deed: count.mean() for deed, count in counts.items()},
        "seat_wins": shares.mean(axis=0).tolist(),
        "no_winner": (shares.sum(axis=1) == 0).mean(),
    }


def train_barred(shipped: Job, rival: str, out: Path) -> TrainingRun:
    """With the shipped policy's own settings and steps, and with that policy to practise on."""
    settings = shipped.settings()
    hparams = settings.pop("ppo") | {"opponents": [rival], "league": LEAGUE, "snapshots": 0}
    settings |= {"algo": BarredPPO, BarredPPO.table(): hparams, "precision": "auto"}
    return train(settings.pop("game"), out=out, resume=True, quiet=True, **settings)


def figures(shipped: Job, out: Path) -> dict[str, Any]:
    """All four criteria at one table, given the job that trained its shipped policy."""
    variant, free = shipped.variant, oldest_set(shipped.variant)
    run = train_barred(shipped, free, out)
    steps = finished_results(run)["steps"]
    pairs = {
        "barred_among_free": (run.policy, free),
        "free_among_barred": (free, run.policy),
        "free_among_heuristics": (free, "heuristic"),
        "barred_among_heuristics": (run.policy, "heuristic"),
    }
    return {
        "players": variant.players,
        "weights": shipped_weights(variant),
        "self_play": self_play(variant, free),
        "barred_steps": steps,
        "barred_purchases": sum(self_play(variant, run.policy)["per_game"][d] for d in BARRED),
        **{name: score_figures(duel(variant, *pair, deals=DEALS)) for name, pair in pairs.items()},
    }


def main() -> None:
    trials = read_sweep(HERE / "pretrained-2.toml")
    rows = []
    for trial in sorted(trials, key=lambda trial: trial.task):
        print(f"Measuring {trial.task}", flush=True)
        rows.append(figures(trial.job, WORK / "barred" / trial.task))
    FORMAT.write_json(tables.RESULTS / "rooney_balance.json", {"machine": machine(), "rows": rows})
    tables.main()


if __name__ == "__main__":
    main()
