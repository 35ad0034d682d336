"""Measures the published results: `python -m benchmarks.measure [PART...] [--task NAME]...`.

Each part writes `benchmarks/results/PART.json`, and the docs' tables are then made afresh. Runs and
games are kept in `runs/benchmark/`, so the same command goes on after an interruption.
"""

import argparse
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks import (
    algorithm_figures,
    arena_intervals,
    lookahead_figures,
    search_against_openspiel,
    tables,
)
from benchmarks import calibration as calibrating
from benchmarks import shipped_figures as shipped
from benchmarks.shipped_figures import match
from bunny_envs._support.files import FileFormat
from bunny_envs._support.workers import map_jobs
from bunny_envs.agents.pretrained import SETS, newest_set, pretrained_path
from bunny_envs.bench.report import machine
from bunny_envs.games import GAMES, load_game
from bunny_envs.runtime.state.variant import Variant
from bunny_envs.score import Task, benchmark_tasks, run_score
from bunny_training import Job, Summary, run_exploit, train
from bunny_training.runs.folder import RunFolder
from bunny_training.runs.train import finished_results, run_job
from bunny_training.sweeps.file import Trial, read_sweep

HERE = Path(__file__).parent
WORK = Path("runs/benchmark")
FORMAT = FileFormat("benchmark")

# Search is slow, so its matches are shorter, and shortest where a game is long.
LADDER_DEALS = {  # at 100, 1,000 and 10,000 iterations
    "badass_bunnies": (500, 200, 40),
    "dumb_bunny": (500, 200, 40),
    "evil_baby_orphanage": (200, 50, 20),
    "kill_the_hippies": (500, 200, 200),
    "rooneys_emporium": (150, 40, 12),
}
EXPLOIT: dict[str, Any] = {
    "steps": 4_000_000,
    "deals": 5000,
    "ppo": {"start_from": "pretrained", "learning_rate": 3e-4, "entropy": 0, "final_entropy": 0},
    "curriculum": [],
    "evaluations": 0,
    "evaluation_deals": 2,
}
RELEASED = ("pretrained-1", "pretrained-2", "pretrained-3")
NEWEST = [*SETS][-1]
KUHN_SEEDS = (0, 1, 2)
LEADERBOARD = ("heuristic", "pretrained")
RECIPE_FRACTION = 0.1

Row = dict[str, Any]


SUITE = list(benchmark_tasks(1).values())
_VERSIONS = sorted({(task.variant.game.name, task.variant.game.version) for task in SUITE})
TASKS = [t for t in SUITE if dict(_VERSIONS)[t.variant.game.name] == t.variant.game.version]
"""The tasks of each game's newest version in protocol 1."""
SMALLEST = TASKS[::2]


def in_workers(jobs: Iterable[Callable[[], Row]], workers: int) -> list[Row]:
    done = map_jobs(lambda job: job[1](), enumerate(jobs), workers=workers)
    return [row for _, row in sorted(done, key=lambda pair: pair[0][0])]


def ladder(workers: int) -> list[Row]:
    jobs = (
        partial(match, task, f"ismcts:{10**rung}", "heuristic", deals)
        for task in SMALLEST
        for rung, deals in enumerate(LADDER_DEALS[task.variant.game.name], 2)
    )
    return in_workers(jobs, workers)


def ship(weights: Path, variant: Variant) -> None:
    """Make these the game's weights in the newest set of policies, unless that is released."""
    if NEWEST in RELEASED:
        print(f"Released policies never change, so the one for {variant} stays in {weights}")
    else:
        shutil.copyfile(weights, pretrained_path(variant, NEWEST))


def _train_and_ship(trial: Trial) -> Row:
    folder = RunFolder(WORK / "pretrained" / trial.place)
    results = _finish(trial.job, folder)
    ship(folder.policy, trial.job.variant)
    return results


def pretrained(workers: int) -> None:
    """Its results are the weights, each of which records how it was trained."""
    for stage in sorted(HERE.glob(f"{NEWEST}*.toml"), key=lambda file: file.stem):
        trials = read_sweep(stage)
        in_workers((partial(_train_and_ship, trial) for trial in trials), workers)


def policies(workers: int, tasks: Sequence[Task] = TASKS) -> list[Row]:
    return in_workers((job for task in tasks for job in shipped.benchmark_matches(task)), workers)


def _task_game(name: str) -> str:
    game = load_game(name)
    return game.id if game.version else name


def table_sizes(workers: int) -> list[Row]:
    """For protocol 1's games, and for a newer version that it has no task for."""
    games = dict.fromkeys([*(task.game for task in TASKS), *map(_task_game, GAMES)])
    return in_workers((job for game in games for job in shipped.size_matches(game)), workers)


def strong_search(workers: int) -> list[Row]:
    return in_workers((partial(shipped.strong_search_match, task) for task in SMALLEST), workers)


def search_gain(workers: int) -> list[Row]:
    """Against the newest policy, on the task where search gains most."""
    return [shipped.gain(Task("dumb_bunny", 2))]


def _lookahead(task: Task) -> Row:
    return {"task": task.name} | lookahead_figures.figures(task.variant)


def lookahead(workers: int, tasks: Sequence[Task] = TASKS) -> list[Row]:
    return in_workers((partial(_lookahead, task) for task in tasks), workers)


def publish_score(agent: str, workers: int) -> None:
    out = WORK / "scores" / agent
    run_score(agent, name=agent, search=False, out=out, workers=workers)
    shutil.copyfile(out / "score.json", tables.RESULTS / "scores" / f"{agent}.json")


def leaderboard(workers: int) -> None:
    for agent in LEADERBOARD:
        publish_score(agent, workers)


def _training(task: Task, folder: str) -> dict[str, Any]:
    options = {"num_players": task.players}
    out = WORK / folder / task.name
    return {"options": options, "threads": 1, "out": out, "resume": True, "quiet": True}


def _exploit(task: Task) -> Row:
    agent = newest_set(task.variant)
    found = run_exploit(task.variant.game, agent, **EXPLOIT, **_training(task, "exploits"))
    return {"task": task.name, "agent": agent, "steps": found.steps, "gain": found.gain}


def exploits(workers: int, tasks: Sequence[Task] = TASKS) -> list[Row]:
    return in_workers((partial(_exploit, task) for task in tasks), workers)


def tuning(workers: int) -> list[Row]:
    tune = partial(algorithm_figures.tune, work=WORK / "tuning", workers=workers)
    return [row for algo in algorithm_figures.PLAN["changes"] for row in tune(algo)]


def _tuned(part: str, workers: int) -> Iterator[tuple[Row, Summary]]:
    """Each algorithm, with the settings that the part `tuning` chose."""
    stage, tried = algorithm_figures.PLAN[part], tables.results("tuning")["rows"]
    for algo in stage["algorithms"]:
        yield algorithm_figures.figures(algo, stage, tried, WORK / part, workers)


def algorithms(workers: int) -> list[Row]:
    rows, summaries = zip(*_tuned("algorithms", workers), strict=True)
    (tables.RESULTS / "algorithms.png").write_bytes(algorithm_figures.curves(summaries))
    return list(rows)


def longer_runs(workers: int) -> list[Row]:
    return [row for row, _ in _tuned("longer_runs", workers)]


def _memory_run(trial: Trial) -> Row:
    results = _finish(trial.job, RunFolder(WORK / "memory" / trial.place))
    about = {"task": trial.task, "setup": trial.algorithm, "seed": trial.job.config.seed}
    return about | {"steps": results["steps"], **results["scores"]["heuristic"]}


def memory(workers: int) -> list[Row]:
    """Whether recent events or a recurrent network help PPO, at equal steps."""
    trials = read_sweep(HERE / "memory.toml")
    return in_workers((partial(_memory_run, trial) for trial in trials), workers)


def _finish(job: Job, folder: RunFolder) -> dict[str, Any]:
    return finished_results(run_job(job, folder, resume=True, quiet=True))


def _trained(task: Task, folder: str, **settings: Any) -> Row:
    results = finished_results(train(task.variant.game, **settings, **_training(task, folder)))
    spent = {"steps": results["steps"], "seconds": results["seconds"]}
    return {"task": task.name, **spent, **results["scores"]["heuristic"]}


def _scored_recipe(task: Task) -> Row:
    row, run = _trained(task, "recipe"), str(_training(task, "recipe")["out"])
    if task.id not in {each.id for each in SUITE}:
        return row | {"score": None}
    card = run_score(run, search=False, fraction=RECIPE_FRACTION, protocol=1, out=f"{run}-score")
    return row | {"score": card.score}


def recipes(workers: int) -> list[Row]:
    """What `bunny train GAME` gives."""
    tasks = (Task(_task_game(task.variant.game.name), task.players) for task in SMALLEST)
    return in_workers((partial(_scored_recipe, task) for task in tasks), workers)


def kuhn(workers: int) -> list[Row]:
    from examples.kuhn_poker.exact import figures

    return in_workers((partial(figures, seed) for seed in KUHN_SEEDS), workers)


def calibration(workers: int) -> list[Row]:
    return calibrating.figures(WORK / "calibration", tables.RESULTS / "calibration.png", workers)


def _interval_figures(task: Task) -> Row:
    return {"task": task.name} | arena_intervals.figures(task.variant)


def intervals(workers: int) -> list[Row]:
    return in_workers((partial(_interval_figures, task) for task in TASKS), workers)


def openspiel(workers: int) -> list[Row]:
    tasks = [task for task in TASKS if task.name in search_against_openspiel.TASKS]
    figures = search_against_openspiel.figures
    return [{"task": task.name, **row} for task in tasks for row in figures(task.variant)]


BY_TASK = {part.__name__: part for part in (policies, exploits, lookahead)}
PARTS: dict[str, Callable[[int], list[Row] | None]] = {
    part.__name__: part
    for part in (
        kuhn,
        calibration,
        intervals,
        recipes,
        tuning,
        algorithms,
        longer_runs,
        memory,
        ladder,
        openspiel,
        pretrained,
        *BY_TASK.values(),
        table_sizes,
        strong_search,
        search_gain,
        leaderboard,
    )
}


def with_other_tasks(part: str, rows: list[Row]) -> list[Row]:
    """A part's published rows, with these in place of their tasks' own."""
    measured = {row["task"] for row in rows}
    kept = [row for row in tables.results(part)["rows"] if row["task"] not in measured]
    return sorted(kept + rows, key=lambda row: row["task"])


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description="Measure the published results again.")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}")
    parser.add_argument("--workers", type=int, default=2, help="one for each core")
    parser.add_argument(
        "--task",
        action="append",
        choices=[task.name for task in TASKS],
        metavar="NAME",
        help=f"measure {', '.join(BY_TASK)} for this task alone, and keep the other rows",
    )
    given = parser.parse_args(arguments)
    chosen = [task for task in TASKS if task.name in (given.task or ())]
    offered = list(BY_TASK if given.task else PARTS)
    for name in given.parts or offered:
        if name not in offered:
            parser.error(f"cannot measure {name!r}: choose from {', '.join(offered)}")
        if given.task and tables.results(name)["machine"] != machine():
            parser.error(f"{name}.json is from another machine or other versions: leave out --task")
    for name in given.parts or offered:
        print(f"Measuring {name}", flush=True)
        rows: list[Row] | None
        if given.task:
            rows = with_other_tasks(name, BY_TASK[name](given.workers, chosen))
        else:
            rows = PARTS[name](given.workers)
        if rows is not None:
            found = {"machine": machine(), "rows": rows}
            FORMAT.write_json(tables.RESULTS / f"{name}.json", found)
    tables.main()


if __name__ == "__main__":
    main()
