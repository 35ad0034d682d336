"""The algorithms' rows of the leaderboard: each is tuned alike, and trained in a track."""

from collections.abc import Sequence
from pathlib import Path
from statistics import mean
from typing import Any

import tomli_w

from bunny_envs.score import PROTOCOL
from bunny_envs.score.budgets import TRACKS
from bunny_envs.score.protocol import all_tasks
from bunny_training import Summary, run_sweep
from bunny_training.runs.resolve import merged, read_toml
from bunny_training.sweeps.file import run_place

Row = dict[str, Any]
Settings = dict[str, Any]

PLAN = read_toml(Path(__file__).with_name("algorithms.toml"))


def _sweep(algo: str, stage: Settings, tuned: Settings, out: Path, workers: int) -> Summary:
    """One algorithm on a stage's tasks and seeds."""
    settings = merged(stage["settings"], tuned)
    sweep = {"tasks": stage["tasks"], "seeds": stage["seeds"], "settings": settings}
    out.mkdir(parents=True, exist_ok=True)
    (out / "sweep.toml").write_text(tomli_w.dumps(sweep | {"algorithms": [algo]}), "utf-8")
    return run_sweep(out / "sweep.toml", out=out, workers=workers)


def tune(algo: str, work: Path, workers: int) -> list[Row]:
    """The defaults, then each change in turn. One that wins more against the heuristic is kept."""
    rows: list[Row] = []
    kept: Settings = {}
    changes: list[Settings] = [{}, *PLAN["changes"][algo]]
    for number, change in enumerate(changes):
        tried = merged(kept, change)
        cells = _sweep(algo, PLAN["tuning"], tried, work / f"{algo}-{number}", workers).cells
        win_rate = mean(cell.win_rate.iqm for cell in cells)
        better = all(win_rate > row["win_rate"] for row in rows)
        kept = tried if better else kept
        by_task = {cell.task: cell.win_rate.iqm for cell in cells}
        about = {"algorithm": algo, "change": change, "kept": better}
        rows.append(about | {"win_rate": win_rate, "tasks": by_task})
    return rows


def runs_in_track(
    algo: str, track: str, tuning: Sequence[Row], work: Path, workers: int
) -> list[Path]:
    """Train on every task and mini, with the changes that tuning kept. Returns the folders."""
    kept = merged(*(row["change"] for row in tuning if row["algorithm"] == algo and row["kept"]))
    stage, out = PLAN["leaderboard"], work / track / algo
    tasks = [
        {"game": x.game, "players": x.players}
        | {"steps": stage["mini_steps"] if x.is_mini else TRACKS[track]}
        for x in all_tasks(PROTOCOL).values()
    ]
    cells = _sweep(algo, stage | {"tasks": tasks}, kept, out, workers).cells
    return [out / run_place(cell.task, algo, seed) for cell in cells for seed in cell.seeds]
