"""A sweep's figures: interquartile means over seeds, with 95% intervals."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pydantic

from bunny_envs._support.estimates import Estimate, estimate
from bunny_envs._support.files import FileFormat
from bunny_envs._support.settings import Settings, validate_stored
from bunny_envs._support.tables import Table
from bunny_envs.version import __version__

from .file import Trial

FORMAT = FileFormat("sweep")
MAX_BYTES = 1_000_000_000

RunResults = Mapping[str, Any]


class Point(Settings):
    steps: float
    seconds: float
    win_rate: Estimate
    exploitability: Estimate | None = None


class Cell(Settings):
    """One algorithm on one task."""

    task: str
    algorithm: str
    settings: dict[str, Any]  # of its runs, less the seed
    seeds: tuple[int, ...]
    win_rates: tuple[float, ...]  # for each seed
    payoffs: tuple[float, ...]
    win_rate: Estimate
    payoff: Estimate
    par: float
    stall_rate: float  # this and the next two are plain means
    steps: float
    seconds: float
    curve: tuple[Point, ...]
    opponent: Literal["heuristic", "random"] = "heuristic"  # of all these figures
    rate_name: str = "win rate"  # "scaled payoff" if the game's payoffs are not wins
    exploitability: Estimate | None = None  # if all its runs have one


class Summary(Settings):
    """What a sweep found: the content of its `summary.json`."""

    format: Literal["sweep"]
    format_version: Literal[1]
    bunny_envs: str
    cells: tuple[Cell, ...] = pydantic.Field(min_length=1)
    overall: dict[str, Estimate]
    """Each algorithm's payoff over all tasks and seeds, in units of each game's largest."""

    @property
    def caption(self) -> str:
        """What the figures are, for a table or a chart."""
        if (seeds := len(self.cells[0].seeds)) == 1:
            return "One seed, so no intervals"
        return f"Interquartile means over {seeds} seeds, with 95% intervals"

    @property
    def runs(self) -> set[tuple[str, str, int, float]]:
        """The task, the algorithm, the seed and the payoff of each run."""
        return {
            (cell.task, cell.algorithm, *run)
            for cell in self.cells
            for run in zip(cell.seeds, cell.payoffs, strict=False)
        }

    def table(self) -> Table:
        """The table that `bunny sweep` prints. It has `to_markdown` and `to_latex` too."""
        rates = " or ".join(dict.fromkeys(cell.rate_name for cell in self.cells)).capitalize()
        rows: list[Sequence[str]] = [
            (
                *(cell.task, cell.algorithm, cell.opponent, f"{cell.win_rate:.1%}"),
                *(f"{cell.par:.0%}", f"{cell.payoff:+.2f}", f"{cell.stall_rate:.1%}"),
            )
            for cell in self.cells
        ]
        if len(self.cells) > len(self.overall):
            rows += [("All tasks", k, "", "", "", f"{x:+.2f}", "") for k, x in self.overall.items()]
        header = ["Task", "Algorithm", "Against", rates, "Par", "Payoff", "Stalls"]
        if any(cell.exploitability for cell in self.cells):
            exact = [f"{c.exploitability:.3f}" if c.exploitability else "" for c in self.cells]
            rows = [(*row, figure) for row, figure in zip_longest(rows, exact, fillvalue="")]
            header.append("Exploitability")
        return Table(header, rows, note=f"{self.caption}. Stalls are plain means.", labels=3)

    def to_json(self) -> str:
        """The text of `summary.json`, which `bunny sweep --json` prints too."""
        return self.model_dump_json(indent=1)

    @classmethod
    def load(cls, path: str | Path) -> "Summary":
        """Read the `summary.json` at `path`. Raises `InputError` if it is damaged."""
        return validate_stored(cls, FORMAT.read_json(Path(path), MAX_BYTES), path)


def summarise(runs: Sequence[tuple[Trial, RunResults]]) -> Summary:
    grouped, payoffs = defaultdict(list), defaultdict(list)
    for trial, results in runs:
        grouped[trial.task, trial.algorithm].append((trial, results))
    cells = []
    for (_, algorithm), pairs in grouped.items():
        cells.append(cell := _cell(pairs[0][0], [run for _, run in pairs]))
        paid = [run["scores"][cell.opponent]["payoff"] for _, run in pairs]
        payoffs[algorithm].append(np.divide(paid, pairs[0][0].job.variant.payoff_scale).tolist())
    overall = {name: estimate(*tasks, bounds=(-1, 1)) for name, tasks in payoffs.items()}
    return Summary(**FORMAT.header(), bunny_envs=__version__, cells=tuple(cells), overall=overall)


def _cell(trial: Trial, runs: Sequence[RunResults]) -> Cell:
    variant = trial.job.variant
    worst, best = variant.payoff_range
    opponent: Any = "heuristic" if "heuristic" in runs[0]["scores"] else "random"
    scores = [run["scores"][opponent] for run in runs]
    win_rates, payoffs = ([score[key] for score in scores] for key in ("win_rate", "payoff"))
    return Cell(
        task=trial.task,
        algorithm=trial.algorithm,
        settings={key: value for key, value in runs[0]["settings"].items() if key != "seed"},
        seeds=tuple(run["settings"]["seed"] for run in runs),
        win_rates=tuple(mean for mean, *_ in win_rates),
        payoffs=tuple(mean for mean, *_ in payoffs),
        win_rate=estimate(win_rates),
        payoff=estimate(payoffs, bounds=(worst, best)),
        par=scores[0]["par"],
        stall_rate=_mean(scores, "stall_rate"),
        steps=_mean(runs, "steps"),
        seconds=_mean(runs, "seconds"),
        curve=_curve([run["curve"] for run in runs], best - worst),
        opponent=opponent,
        rate_name=variant.rate_name,
        exploitability=_exploitability(runs, best - worst),
    )


def _curve(curves: Sequence[Sequence[RunResults]], most: float) -> tuple[Point, ...]:
    """Each run is evaluated at the same shares of its budget, so its points pair up in order."""
    return tuple(
        Point(
            steps=_mean(points, "steps"),
            seconds=_mean(points, "seconds"),
            win_rate=estimate([(x["win_rate"], x["low"], x["high"]) for x in points]),
            exploitability=_exploitability(points, most),
        )
        for points in zip(*curves, strict=False)
    )


def _exploitability(records: Sequence[RunResults], most: float) -> Estimate | None:
    if any(record.get("exploitability") is None for record in records):
        return None
    figures = [(record["exploitability"],) * 3 for record in records]  # each has no error
    return estimate(figures, bounds=(0, most))


def _mean(records: Sequence[RunResults], key: str) -> float:
    return float(np.mean([record[key] for record in records]))
