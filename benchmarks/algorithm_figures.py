"""The table of algorithms: each is tuned alike, trained with five seeds, and given the score."""

from collections.abc import Sequence
from pathlib import Path
from statistics import mean
from typing import Any

import tomli_w

from bunny_envs.score import run_score
from bunny_envs.score.statistics import normalised
from bunny_training import Summary, run_sweep
from bunny_training.runs.resolve import merged, read_toml
from bunny_training.sweeps.chart import draw_curves

Row = dict[str, Any]
Settings = dict[str, Any]

PLAN = read_toml(Path(__file__).with_name("algorithms.toml"))


def _sweep(algo: str, tuned: Settings, stage: Settings, out: Path, workers: int) -> Summary:
    """One algorithm on a stage's tasks and seeds."""
    tasks = [{"game": x, "players": n, "steps": stage["steps"]} for x, n in stage["tasks"].items()]
    settings = merged(PLAN["settings"], stage["settings"], tuned)
    sweep = {"tasks": tasks, "algorithms": [algo], "seeds": stage["seeds"], "settings": settings}
    out.mkdir(parents=True, exist_ok=True)
    (out / "sweep.toml").write_text(tomli_w.dumps(sweep), encoding="utf-8")
    return run_sweep(out / "sweep.toml", out=out, workers=workers)


def tune(algo: str, work: Path, workers: int) -> list[Row]:
    """The defaults, then each change in turn. One that wins more against the heuristic is kept."""
    rows: list[Row] = []
    kept: Settings = {}
    changes: list[Settings] = [{}, *PLAN["changes"][algo]]
    for number, change in enumerate(changes):
        tried = merged(kept, change)
        cells = _sweep(algo, tried, PLAN["tuning"], work / f"{algo}-{number}", workers).cells
        win_rate = mean(cell.win_rate.iqm for cell in cells)
        better = all(win_rate > row["win_rate"] for row in rows)
        kept = tried if better else kept
        by_task = {cell.task: cell.win_rate.iqm for cell in cells}
        about = {"algorithm": algo, "change": change, "kept": better}
        rows.append(about | {"win_rate": win_rate, "tasks": by_task})
    return rows


def figures(
    algo: str, stage: Settings, tuning: Sequence[Row], work: Path, workers: int
) -> tuple[Row, Summary]:
    """Train a stage's runs with the changes that tuning kept, and score them."""
    kept = merged(*(row["change"] for row in tuning if row["algorithm"] == algo and row["kept"]))
    summary = _sweep(algo, kept, stage, work / algo, workers)
    seconds = {cell.task: cell.seconds for cell in summary.cells}
    runs = [work / algo / task / algo / f"seed-{x}" for task in seconds for x in stage["seeds"]]
    card = run_score(
        [*map(str, runs)],
        tasks=[*seconds],
        search=False,
        protocol=1,
        fraction=stage["fraction"],
        out=work / f"{algo}-score",
        workers=workers,
    )
    tasks = {
        task.task: {
            "score": task.score,
            "seed_scores": [normalised(run.mean, task.par).mean for run in task.runs],
            "seconds": seconds[task.task],
        }
        for task in card.tasks
    }
    row = {"algorithm": algo, "steps": stage["steps"], "score": card.score, "tasks": tasks}
    return row, summary


def curves(summaries: Sequence[Summary]) -> bytes:
    """One picture of every algorithm."""
    cells = [cell for summary in summaries for cell in summary.cells]
    overall = merged(*(summary.overall for summary in summaries))
    return draw_curves(summaries[0].model_copy(update={"cells": cells, "overall": overall}))
