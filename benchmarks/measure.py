"""Measures the published results: `python -m benchmarks.measure [PART...]`.

Each part writes `benchmarks/results/PART.json`, and the docs' tables are then made afresh. Runs and
games are kept in `runs/benchmark/`, so the same command goes on after an interruption.
"""

import argparse
import shutil
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from benchmarks import (
    algorithms,
    arena_intervals,
    lookahead_figures,
    search_against_openspiel,
    tables,
)
from benchmarks import calibration as calibrating
from benchmarks import shipped_figures as shipped
from benchmarks.population import save_halved
from bunny_envs._support.files import FileFormat
from bunny_envs._support.workers import map_jobs
from bunny_envs.agents import Policy
from bunny_envs.agents.pretrained import SETS, pretrained_path
from bunny_envs.bench.report import machine
from bunny_envs.runtime.state.variant import Variant
from bunny_envs.score import Task, benchmark_tasks, run_score
from bunny_training import train
from bunny_training.runs.folder import RunFolder
from bunny_training.runs.train import finished_results, run_job
from bunny_training.sweeps.file import Trial, read_sweep

HERE = Path(__file__).parent
WORK = Path("runs/benchmark")
FORMAT = FileFormat("benchmark")

RELEASED = ("pretrained-1", "pretrained-2", "pretrained-3")
NEWEST = [*SETS][-1]
KUHN_SEEDS = (0, 1, 2)
BASELINES = ("random", "heuristic", "pretrained")

Row = dict[str, Any]
T = TypeVar("T")

TASKS = list(benchmark_tasks().values())
SMALLEST = TASKS[::2]


def in_workers(jobs: Iterable[Callable[[], T]], workers: int) -> list[T]:
    done = map_jobs(lambda job: job[1](), enumerate(jobs), workers=workers)
    return [row for _, row in sorted(done, key=lambda pair: pair[0][0])]


def _each(tasks: Sequence[Task], figures: Callable[[Variant], Row], workers: int) -> list[Row]:
    rows = in_workers((partial(figures, task.variant) for task in tasks), workers)
    return [{"task": task.name} | row for task, row in zip(tasks, rows, strict=True)]


def ship(weights: Path, variant: Variant) -> None:
    """Make these the game's weights in the newest set of policies, unless that is released."""
    if NEWEST in RELEASED:
        print(f"Released policies never change, so the one for {variant} stays in {weights}")
    else:
        shutil.copyfile(weights, pretrained_path(variant, NEWEST))


def _train(trial: Trial, part: str) -> Path:
    """The weights of the finished run."""
    folder = RunFolder(WORK / part / trial.place)
    finished_results(run_job(trial.job, folder, resume=True, quiet=True))
    return folder.policy


def _train_and_ship(trial: Trial) -> None:
    ship(_train(trial, "pretrained"), trial.job.variant)


def _train_partner(trial: Trial) -> None:
    file = HERE / "sparring" / f"{trial.task}-{trial.job.config.seed}.safetensors"
    if not file.exists():
        save_halved(Policy.load(_train(trial, "sparring"), trial.job.variant), file)


def sparring(workers: int) -> None:
    """The short runs that the shipped policies train against. One that has a file is kept."""
    in_workers((partial(_train_partner, x) for x in read_sweep(HERE / "sparring.toml")), workers)


def pretrained(workers: int) -> None:
    """Its results are the weights, each of which records how it was trained."""
    for stage in sorted(HERE.glob(f"{NEWEST}*.toml"), key=lambda file: file.stem):
        trials = read_sweep(stage)
        in_workers((partial(_train_and_ship, trial) for trial in trials), workers)


def trained(algo: str, track: str, workers: int) -> list[Path]:
    """The runs of one row of the leaderboard."""
    tried = tables.results("tuning")["rows"]
    return algorithms.runs_in_track(algo, track, tried, WORK / "tracks", workers)


def policies(workers: int) -> list[Row]:
    """Against the set before, and among the leaderboard's short runs, which it has never met."""
    runs = trained("mmd", "10M", workers)
    return in_workers((job for x in TASKS for job in shipped.task_matches(x, runs)), workers)


def table_sizes(workers: int) -> list[Row]:
    return in_workers((job for x in SMALLEST for job in shipped.size_matches(x.game)), workers)


def ladder(workers: int) -> list[Row]:
    return in_workers((job for x in SMALLEST for job in shipped.ladder_matches(x)), workers)


def lookahead(workers: int) -> list[Row]:
    return _each(SMALLEST, lookahead_figures.figures, workers)


def publish_score(agents: Any, name: str, workers: int) -> None:
    out = WORK / "scores" / name
    run_score(agents, out=out, workers=workers, name=name)
    shutil.copyfile(out / "score.json", tables.RESULTS / "scores" / f"{name}.json")


def leaderboard(workers: int) -> None:
    for agent in BASELINES:
        publish_score(agent, agent, workers)
    for algo, track in algorithms.PLAN["leaderboard"]["rows"]:
        publish_score(trained(algo, track, workers), f"{algo}-{track}", workers)


def tuning(workers: int) -> list[Row]:
    tune = partial(algorithms.tune, work=WORK / "tuning", workers=workers)
    return [row for algo in algorithms.PLAN["changes"] for row in tune(algo)]


def _default_run(variant: Variant) -> Row:
    out = WORK / "recipe" / variant.game.id
    results = finished_results(train(variant.game, threads=1, out=out, resume=True, quiet=True))
    spent = {"steps": results["steps"], "seconds": results["seconds"]}
    score = run_score(out, search=False, out=f"{out}-score").score
    return {**spent, **results["scores"]["heuristic"], "score": score}


def recipes(workers: int) -> list[Row]:
    """What `bunny train GAME` gives."""
    return _each(SMALLEST, _default_run, workers)


def kuhn(workers: int) -> list[Row]:
    from examples.kuhn_poker.exact import figures

    return in_workers((partial(figures, seed) for seed in KUHN_SEEDS), workers)


def calibration(workers: int) -> list[Row]:
    return calibrating.figures(WORK / "calibration", tables.RESULTS / "calibration.png", workers)


def intervals(workers: int) -> list[Row]:
    """Rooney's games are too long to play so many times."""
    tasks = [task for task in TASKS if task.variant.game.name != "rooneys_emporium"]
    return _each(tasks, arena_intervals.figures, workers)


def openspiel(workers: int) -> list[Row]:
    tasks = [task for task in TASKS if task.name in search_against_openspiel.TASKS]
    figures = search_against_openspiel.figures
    return [{"task": task.name, **row} for task in tasks for row in figures(task.variant)]


PARTS: dict[str, Callable[[int], list[Row] | None]] = {
    part.__name__: part
    for part in (
        *(kuhn, calibration, intervals, recipes, tuning, ladder, openspiel),
        *(sparring, pretrained, policies, lookahead, table_sizes, leaderboard),
    )
}


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description="Measure the published results again.")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}")
    parser.add_argument("--workers", type=int, default=2, help="one for each core")
    given = parser.parse_args(arguments)
    for name in given.parts:
        if name not in PARTS:
            parser.error(f"cannot measure {name!r}: choose from {', '.join(PARTS)}")
    for name in given.parts or PARTS:
        print(f"Measuring {name}", flush=True)
        if (rows := PARTS[name](given.workers)) is not None:
            FORMAT.write_json(tables.RESULTS / f"{name}.json", {"machine": machine(), "rows": rows})
    tables.main()


if __name__ == "__main__":
    main()
