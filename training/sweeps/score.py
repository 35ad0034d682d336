"""`bunny score SWEEP_FOLDER`: every algorithm of a sweep, against the held-out opponents."""

import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from bunny_envs._support.identity import UNKNOWN
from bunny_envs._support.settings import choice
from bunny_envs.agents.policies.saved import load_policy
from bunny_envs.arena.matches.runner import Progress, Runner
from bunny_envs.errors import InputError
from bunny_envs.games import NAMES, stored_id
from bunny_envs.score.comparison import CARDS, ScoreComparison, check_comparison_folder
from bunny_envs.score.entries import OnTask
from bunny_envs.score.protocol import PROTOCOL, Task, all_tasks
from bunny_envs.score.rows import AlgorithmScore
from bunny_envs.score.run import Scoring

from ..runs.code import CODE_KEYS, check_named, find_function, is_code, name_of
from ..runs.folder import RunFolder
from ..runs.identities import NETWORK, network_identity
from .file import SUMMARY_FILE, check_names, run_place
from .summary import Cell, Summary

_MILESTONE_SHARE = 0.1  # of the games. Seeds differ by more than the luck that this leaves


class _Run(NamedTuple):
    task: Task
    folder: RunFolder
    factory: Any  # of a network that is the user's own
    caveat: str  # why that may not be the network that was trained

    def agent(self, file: Path) -> OnTask:
        return OnTask(self.policy(file), self.task)

    def policy(self, file: Path) -> Any:
        """The policy in one of its files: by name, so that it is loaded only while it plays."""
        if self.factory is None:
            return file
        module, _, attribute = (name := name_of(self.factory)).partition(":")
        if getattr(sys.modules.get(module), attribute, None) is self.factory:
            return f"{name}@{file}"
        return load_policy(file, self.task.variant, self.factory)


def score_sweep(
    folder: str | os.PathLike[str],
    *,
    networks: Iterable[Any] = (),
    tasks: str | Sequence[str] | None = None,
    search: bool = False,
    fraction: float = 1.0,
    seed: int = 0,
    protocol: int = PROTOCOL,
    out: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    ray: str | None = None,
    assume_same: bool = False,
    progress: Progress | None = None,
) -> ScoreComparison:
    """Score each algorithm of a finished sweep, and save the table and the figure for a paper.

    Each policy that a run kept along the way plays a tenth as many games as its final one.

    Args:
        folder: The sweep's folder, which holds its `summary.json`.
        networks: The factories of any networks of your own in it, or their `module:name`. A file
            alone cannot import code. An algorithm of your own need not be named.
        tasks: Names of the sweep's tasks, or of their games. By default, all.
        search: Whether each algorithm's own scorecard also has what search gains against it.
        fraction: The share of the protocol's games to play.
        seed: Fixes the deals. A published score uses 0.
        protocol: The version of the protocol.
        out: A folder for the games and the reports: by default, `score` in the sweep's. The same
            call goes on from what is there.
        workers: The number of processes that play. It never changes the games.
        ray: A Ray cluster to play on: `HOST:PORT`, `auto` or `local`.
        assume_same: Whether to skip the checks that your networks are those that were trained, and
            that began in `out`. The reports then say so.
        progress: It is called with about how many games are done, and their total.
    """
    root, out, runner = _root(folder), score_folder(folder, out), Runner(workers, ray)
    check_comparison_folder(out)
    named = [networks] if isinstance(networks, str) or callable(networks) else list(networks)
    cells = _cells(root)
    chosen = _benchmark_tasks(cells, tasks, protocol)
    arms: dict[str, list[_Run]] = {cell.algorithm: [] for cell in cells}
    for cell in (cell for cell in cells if cell.task in chosen):
        arms[cell.algorithm] += _runs(root, cell, chosen[cell.task], named, assume_same)

    settings = {"search": search, "fraction": fraction, "seed": seed, "assume_same": assume_same}
    settings["protocol"] = protocol
    plans = {name: _scorings(name, runs, out, settings) for name, runs in arms.items()}
    done, total = 0, sum(each.games for own in plans.values() for each in own)
    rows = []
    for name, scorings in plans.items():
        cards = []
        for scoring in scorings:
            shown = progress and partial(_share, progress, done, scoring.games, total)
            cards.append(scoring.play(replace(runner, progress=shown)).on([*chosen.values()], name))
            done += scoring.games
        row = AlgorithmScore.of(cards[0], cards[1:])
        doubts = {run.caveat for run in arms[name]} - {""}
        rows.append(row.model_copy(update={"caveats": (*row.caveats, *doubts)}))
    comparison = ScoreComparison.of(rows, protocol)
    comparison.save(out)
    return comparison


def score_folder(folder: str | os.PathLike[str], out: str | os.PathLike[str] | None) -> Path:
    return _root(folder) / "score" if out is None else Path(out)


def _root(folder: str | os.PathLike[str]) -> Path:
    return Path(folder).parent if Path(folder).name == SUMMARY_FILE else Path(folder)


def _share(show: Progress, before: int, share: int, total: int, done: int, due: int) -> None:
    show(before + share * done // due, total)


def _cells(root: Path) -> Sequence[Cell]:
    if not os.path.isfile(file := root / SUMMARY_FILE):
        raise InputError(
            f"{root} has no {SUMMARY_FILE}, so it is not the folder of a finished sweep. Name the "
            "folder that bunny sweep wrote, or run that command again to finish it."
        )
    cells = Summary.load(file).cells
    tasks, algorithms = {cell.task for cell in cells}, {cell.algorithm for cell in cells}
    check_names(tasks, "task")  # they name folders
    check_names(algorithms, "algorithm")
    pairs = {(cell.task, cell.algorithm) for cell in cells}
    is_even = all(0 < len(x.payoffs) == len(x.seeds) == len(cells[0].seeds) for x in cells)
    if not (is_even and len(cells) == len(pairs) == len(tasks) * len(algorithms)):
        raise InputError(f"{file} is damaged: its algorithms do not all have the same runs.")
    return cells


def _benchmark_tasks(
    cells: Sequence[Cell], asked: str | Sequence[str] | None, protocol: int
) -> dict[str, Task]:
    """The score's task for each of the sweep's that was asked for."""
    tables = {cell.task: _table(cell) for cell in cells}
    if asked is not None:
        names = {x: {x, game, game.rpartition("-v")[0]} for x, (game, _) in tables.items()}
        known = sorted(set().union(*names.values()))
        wanted = {choice("task", x, known) for x in ([asked] if isinstance(asked, str) else asked)}
        tables = {name: table for name, table in tables.items() if names[name] & wanted}
    if not tables:
        raise InputError("Name at least one task, or leave tasks out to play them all.")
    scored = {(x.variant.game.id, x.players): x for x in all_tasks(protocol).values()}
    chosen: dict[str, Task] = {}
    for name, table in tables.items():
        if table not in scored:
            able = ", ".join(other for other in tables if tables[other] in scored)
            others = f"Train on one of {', '.join(all_tasks(protocol))}, or change --protocol"
            advice = f"With --task, choose from {able}" if able else others
            raise InputError(f"The score has no opponents for the sweep's task {name}. {advice}.")
        for twin in (other for other, task in chosen.items() if task == scored[table]):
            raise InputError(
                f"The sweep's tasks {twin} and {name} are both {scored[table].name} to the score. "
                "Choose one with --task, and give each its own --out."
            )
        chosen[name] = scored[table]
    return chosen


def _table(cell: Cell) -> tuple[str, Any]:
    """The id of its game, and its number of players."""
    game, options = str(cell.settings.get("game")), cell.settings.get("options")
    players = options.get("num_players") if isinstance(options, dict) else None
    return stored_id(game) if game in NAMES else game, players if type(players) is int else None


def _runs(
    root: Path, cell: Cell, task: Task, networks: Sequence[Any], assume_same: bool
) -> list[_Run]:
    """A cell's runs, if they are still those that the summary has, with their code as it was."""
    network, factory = str(cell.settings.get("network", "")), None
    if is_code(network):
        check_named({"network": network}, dict.fromkeys(CODE_KEYS, networks))
        factory = find_function("network", next(x for x in networks if name_of(x) == network))
    runs = []
    for seed, payoff in zip(cell.seeds, cell.payoffs, strict=True):
        folder = RunFolder(root / run_place(cell.task, cell.algorithm, seed))
        results = folder.stored_results() if folder.results.is_file() else None
        scores = results and results.scores.get(cell.opponent)
        if not (results and scores and scores.payoff[0] == payoff):
            raise InputError(
                f"{folder.path} is unfinished, or is not the run in {root / SUMMARY_FILE}. Run "
                "bunny sweep again first."
            )
        policy = load_policy(folder.policy, task.variant, factory)
        trained, caveat = results.fingerprints.get(NETWORK, UNKNOWN), ""
        if factory and (trained == UNKNOWN or trained != network_identity(factory, policy.module)):
            if trained != UNKNOWN and not assume_same:
                raise InputError(
                    f"The code of {network} has changed since it was trained in {folder.path}. "
                    "Restore it or, if you know that it does the same, add --assume-same."
                )
            caveat = f"The network of {cell.algorithm} was assumed to be the one that was trained."
        runs.append(_Run(task, folder, factory, caveat))
    return runs


def _scorings(
    name: str, runs: Sequence[_Run], out: Path, settings: Mapping[str, Any]
) -> list[Scoring]:
    """That of an algorithm's final policies, and then one for each milestone that all runs kept."""
    home, finals = out / CARDS / name, [run.agent(run.folder.policy) for run in runs]
    scorings = [Scoring(finals, [run.task.name for run in runs], home, name=name, **settings)]
    runs = [run for run in runs if not run.task.is_mini]
    tasks = [run.task.name for run in runs]
    percents = sorted(set.intersection(*(run.folder.milestones() for run in runs)))
    for percent in percents:
        agents = [run.agent(run.folder.milestone(percent)) for run in runs]
        less = {"search": False, "fraction": scorings[0].asked.fraction * _MILESTONE_SHARE}
        place, title = home / f"milestone-{percent:02}", f"{name} at {percent}% of its budget"
        scorings.append(Scoring(agents, tasks, place, name=title, **{**settings, **less}))
    return scorings
