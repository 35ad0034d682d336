"""The minis' exact exploitability, beside what each lower bound finds against the same policies."""

import json
import shutil
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bunny_envs._support.files import write_atomically
from bunny_envs._support.intervals import over_seeds
from bunny_envs._support.tables import markdown_table
from bunny_envs._support.workers import map_jobs
from bunny_envs.exploit import exploit

if TYPE_CHECKING:
    from bunny_training.sweeps.file import Trial

Row = dict[str, Any]

SWEEP = Path(__file__).with_name("calibration.toml")
SHORT = {"method": "both", "worlds": 128, "search_deals": 200, "steps": 200_000}
LONG, LONG_SEEDS = {"method": "response", "steps": 1_000_000}, 3
BOUNDS = {"search": "Search", "response": "Short response", "long_response": "Long response"}


def figures(work: Path, picture: Path, workers: int) -> list[Row]:
    """A row for each run. The runs and their bounds are kept in `work`."""
    from bunny_training import run_sweep
    from bunny_training.sweeps.file import CURVES_FILE, read_sweep

    run_sweep(SWEEP, out=work / "runs", workers=workers, quiet=True)
    shutil.copyfile(work / "runs" / CURVES_FILE, picture)
    done = map_jobs(partial(_row, work), read_sweep(SWEEP), workers=workers)
    return sorted((row for _, row in done), key=lambda row: (row["task"], row["seed"]))


def _gains(run: Path, trial: "Trial", budget: Row, out: Path) -> Row:
    if not (kept := out.with_suffix(".json")).exists():
        settings: Row = budget | {"seed": trial.job.config.seed, "deals": 10_000, "threads": 1}
        settings |= {"evaluations": 0, "evaluation_deals": 2, "resume": True, "quiet": True}
        found = exploit(trial.job.variant.game, str(run), out=out, **settings)
        both = {"search": found.search, "response": found.response}
        write_atomically(kept, json.dumps({name: x and x.gain for name, x in both.items()}))
    return dict(json.loads(kept.read_text("utf-8")))


def _row(work: Path, trial: "Trial") -> Row:
    run, seed = work / "runs" / trial.place, trial.job.config.seed
    results = json.loads((run / "results.json").read_text("utf-8"))
    curve = [(point["steps"], point["exploitability"]) for point in results["curve"]]
    row = {"task": trial.task, "algorithm": trial.algorithm, "seed": seed, "curve": curve}
    row |= {"steps": results["steps"], "exact": results["exploitability"]}
    row |= _gains(run, trial, SHORT, work / "short" / trial.place)
    long = _gains(run, trial, LONG, work / "long" / trial.place) if seed < LONG_SEEDS else {}
    return row | {"long_response": long.get("response")}


def _share(runs: Sequence[Mapping[str, Any]], bound: str) -> str:
    """Of the exact figure of the runs that the bound was tried on."""
    tried = [run for run in runs if run[bound]]
    if not tried:
        return "-"
    return f"{sum(run[bound][0] for run in tried) / sum(run['exact'] for run in tried):.0%}"


def table(rows: Sequence[Mapping[str, Any]]) -> str:
    lines = []
    for task, algorithm in sorted({(row["task"], row["algorithm"]) for row in rows}):
        runs = [row for row in rows if (row["task"], row["algorithm"]) == (task, algorithm)]
        exact = over_seeds([run["exact"] for run in runs], bounds=(0, 2))
        names = f"`{task.removesuffix('-2p')}`", f"`{algorithm}`"
        figure = "{:.3f} ({:.3f}, {:.3f})".format(*exact)
        lines.append([*names, figure, *(_share(runs, bound) for bound in BOUNDS)])
    return markdown_table(("Game", "Algorithm", "Exploitability", *BOUNDS.values()), lines)
