"""Speed on an NVIDIA GPU: random play beside Pgx's card games, and a minute of PPO.

`make gpu` runs it, and writes `gpu.json`.
"""

import argparse
import os
import tempfile
from pathlib import Path
from typing import Any

import torch

from bunny_envs import make_agent, make_vec
from bunny_envs._support.files import FileFormat
from bunny_envs.arena import duel
from bunny_envs.bench import peers
from bunny_envs.bench.meter import Contender, best_rates
from bunny_envs.bench.report import machine
from bunny_envs.games import GAMES, load_game
from bunny_training import train
from bunny_training.runs.train import finished_results

PGX_GAMES = ("kuhn_poker", "leduc_holdem", "sparrow_mahjong")  # bridge needs a large download
PLAYERS = 4
RIVAL = "pretrained-3"
STEPS = 50  # between waits for the GPU, as for Pgx
OPENING = 4  # times `STEPS`: at first all games play in step, which flatters a GPU


def random_play(game: str, games: int) -> Contender:
    """Each step chooses legal actions, plays them, and writes observations and masks."""
    vec: Any = make_vec(game, games, device="cuda", copy=False, num_players=PLAYERS)
    vec.reset(seed=0)
    agent = make_agent("random", vec, seed=0)

    def work() -> int:
        for _ in range(STEPS):
            vec.step(agent.act_batch(vec))
        vec.states.check()  # it waits
        return STEPS * games

    return Contender(work, vec.variant.observation_size)


def _row(name: str, contender: Contender, seconds: float) -> dict[str, Any]:
    for _ in range(OPENING):
        contender.work()
    rate = round(best_rates({name: contender}, seconds)[name])
    print(f"{name:28}{contender.observation_size:6} numbers{rate:16,} decisions/s", flush=True)
    return {"name": name, "size": contender.observation_size, "decisions_per_second": rate}


def environments(games: int, seconds: float, pgx: str | None) -> list[dict[str, Any]]:
    """One at a time, so that each has the GPU's memory to itself."""
    rows = [_row(load_game(game).id, random_play(game, games), seconds) for game in GAMES]
    if pgx:
        torch.cuda.empty_cache()
        os.environ["JAX_PLATFORMS"] = "cuda"  # or JAX may fall back to the CPU in silence
        for game in PGX_GAMES:
            with peers.pgx(pgx, game, games) as contender:
                rows.append(_row(f"Pgx {game}", contender, seconds))
    return rows


def training(deals: int = 10_000, **settings: Any) -> dict[str, Any]:
    """PPO on two-player Dumb Bunny, all on the GPU, and its win rate against a shipped policy."""
    with tempfile.TemporaryDirectory() as out:
        there: dict[str, Any] = {"device": "cuda", "games_on_device": True, "evaluations": 0}
        run = train("dumb_bunny", out=out, **there, **settings)
    results = finished_results(run)
    rate = round(results["steps"] / results["seconds"])
    wins = duel(run.policy.variant, run.policy, RIVAL, deals=deals).win_rate
    print(f"PPO made {rate:,} steps/s, and wins {wins.mean:.1%} against {RIVAL}")
    return {"steps_per_second": rate, "seconds": results["seconds"], "win_rate": wins}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pgx", help="an interpreter that has Pgx, and JAX for CUDA")
    parser.add_argument("--games", type=int, default=2**18, help="the size of every batch")
    parser.add_argument("--out", type=Path, default=Path("runs/bench"))
    given = parser.parse_args()
    given.out.mkdir(parents=True, exist_ok=True)
    found = {
        "environments": environments(given.games, 1, given.pgx),
        "training": training(minutes=1),
        "games": given.games,
        "machine": machine() | {"gpu": torch.cuda.get_device_name()},
    }
    FileFormat("gpu-speed").write_json(given.out / "gpu.json", found)


if __name__ == "__main__":
    main()
