"""The training loop: budgets, checkpoints, evaluation and Ctrl-C."""

import dataclasses
import signal
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from bunny_envs.agents import Policy
from bunny_envs.arena import Score, duel
from bunny_envs.engine.game import Game
from bunny_envs.engine.rng import derive_seeds
from bunny_envs.errors import BunnyError, InputError
from bunny_envs.version import __version__

from .algorithm import Algorithm
from .checkpoint import Progress, load_checkpoint, save_checkpoint
from .config import algorithm_module
from .folder import RunFolder
from .job import Job, make_job
from .monitor import Monitor
from .team import Team

BASELINES: Mapping[str, Any] = {name: name for name in ("random", "heuristic")}
CLOSING_DEALS = 10  # times `evaluation_deals`


class Run(NamedTuple):
    """A run's outcome. `results` is the content of its `results.json`; None if interrupted."""

    folder: Path
    policy: Policy
    results: dict[str, Any] | None


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped a run that more work was waiting for. `folder` holds its checkpoint."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.folder = folder


def finished_results(run: Run) -> dict[str, Any]:
    """For work that cannot go on from a stopped run: raises `Interrupted` for one."""
    if run.results is None:
        raise Interrupted(run.folder)
    return run.results


def train(
    game: str | Game,
    *,
    out: str | Path | None = None,
    config: str | Path | None = None,
    resume: bool = False,
    quiet: bool = False,
    **settings: Any,
) -> Run:
    """Train by self-play, as `bunny train` does. `settings` are the keys of a config file."""
    return run_job(*prepare(game, settings, out, config, resume), resume=resume, quiet=quiet)


def prepare(
    game: str | Game,
    settings: Mapping[str, Any],
    out: str | Path | None,
    config: str | Path | None,
    resume: bool,
) -> tuple[Job, RunFolder | None]:
    """A resumed run takes its settings from its folder, unless a config is named."""
    if resume and out is None:
        raise InputError("To resume a run, name its folder with --out.")
    folder = None if out is None else RunFolder(Path(out))
    if resume and folder and config is None:
        if folder.config.exists():
            config = folder.config
        elif not (settings or folder.files()):  # with settings, it is a first start
            raise InputError(f"There is no run in {folder.path} to go on with.")
    return make_job(game, settings, None if config is None else Path(config)), folder


def run_job(
    job: Job,
    folder: RunFolder | None,
    *,
    resume: bool = False,
    quiet: bool = False,
    opponents: Mapping[str, Any] = BASELINES,
) -> Run:
    """`opponents` are the closing table's, by name. The last is the learning curve's too."""
    team = Team()
    if team.size > 1 and not algorithm_module(job.config.algo).Trainer.data_parallel:
        raise InputError(f"Only ppo and mmd train under torchrun, not {job.config.algo}.")
    with _claimed(job, folder, resume, team) as claimed:
        return _run_in(claimed, job, team, quiet, opponents)


def _run_in(
    folder: RunFolder, job: Job, team: Team, quiet: bool, opponents: Mapping[str, Any]
) -> Run:
    if folder.results.exists():
        return Run(folder.path, Policy.load(folder.policy, job.variant), folder.read_results())

    with _threads(job.config.threads), _stop_requests() as asked_to_stop:
        algorithm = algorithm_module(job.config.algo).Trainer(job, team)
        loop = _Loop(algorithm, folder, [*opponents.values()][-1])
        with Monitor(job, folder.path, loop.progress, team.leads, quiet) as monitor:
            finished = loop.run(monitor, asked_to_stop)
    policy = loop.policy()
    if not (finished and team.leads):
        return Run(folder.path, policy, None)

    deals, seed = CLOSING_DEALS * job.config.evaluation_deals, _test_seed(job, 0)
    scores = {
        name: duel(job.variant, policy, opponent, deals=deals, seed=seed)
        for name, opponent in opponents.items()
    }
    folder.write_results(
        {
            "bunny_envs": __version__,
            "settings": job.settings(),
            **dataclasses.asdict(loop.progress),
            "scores": {name: score_figures(score) for name, score in scores.items()},
        }
    )
    folder.checkpoint.unlink(missing_ok=True)
    return Run(folder.path, policy, folder.read_results())


def score_figures(score: Score) -> dict[str, Any]:
    return {
        "games": score.games,
        "win_rate": list(score.win_rate),
        "payoff": list(score.payoff),
        "par": score.par,
        "stall_rate": score.stall_rate,
    }


class _Loop:
    def __init__(self, algorithm: Algorithm, folder: RunFolder, rival: Any) -> None:
        self.algorithm, self.folder, self.rival = algorithm, folder, rival
        self.job, self.team = algorithm.job, algorithm.team
        resumed = folder.checkpoint.exists()
        self.progress = load_checkpoint(folder.checkpoint, algorithm) if resumed else Progress()

    @property
    def spent(self) -> float:
        """The share of the budget that is gone."""
        config, progress = self.job.config, self.progress
        if config.steps:
            return progress.steps / config.steps
        return progress.seconds / (60 * (config.minutes or 0))

    def run(self, monitor: Monitor, asked_to_stop: Callable[[], bool]) -> bool:
        """Train until the budget is spent (True) or somebody asks to stop (False)."""
        config, progress = self.job.config, self.progress
        saved_at, stop = progress.seconds, False
        while self.spent < 1 and not stop:
            rng = np.random.default_rng([config.seed, self.team.rank, progress.updates])
            began = time.perf_counter()
            metrics = self.algorithm.update(progress.updates, self.spent, rng)
            # A team must agree on the clock and on stopping, or it would fall out of step.
            reports = self.team.gather((time.perf_counter() - began, asked_to_stop()))
            stop = any(asked for _, asked in reports)
            progress.seconds += reports[0][0]
            progress.steps += self.algorithm.steps_per_update
            progress.updates += 1
            if (
                self.team.leads
                and len(progress.curve) + 1 <= min(self.spent, 1) * config.evaluations
            ):
                metrics |= self._evaluate()
            monitor.show(self.spent, metrics)
            if stop or self.spent >= 1 or progress.seconds - saved_at >= config.checkpoint_seconds:
                self._save()
                saved_at = progress.seconds
        return not (stop or asked_to_stop())

    def _evaluate(self) -> Mapping[str, float]:
        job, progress = self.job, self.progress
        deals, seed = job.config.evaluation_deals, _test_seed(job, progress.updates)
        score = duel(job.variant, self.algorithm.policy(), self.rival, deals=deals, seed=seed)
        point = dict(zip(("win_rate", "low", "high"), score.win_rate, strict=True))
        progress.curve.append({"steps": progress.steps, "seconds": progress.seconds, **point})
        return {"win_rate": score.win_rate.mean}

    def policy(self) -> Policy:
        """It holds no timing, so the same seed and steps give the same file."""
        training = {"settings": self.job.settings(), "steps": self.progress.steps}
        return dataclasses.replace(self.algorithm.policy(), training=training)

    def _save(self) -> None:
        policy = self.policy()
        if not all(np.isfinite(array).all() for array in policy.arrays().values()):
            raise BunnyError("Training diverged: the weights are not finite. Lower learning_rate.")
        if self.team.leads:
            policy.save(self.folder.policy)
        save_checkpoint(self.folder.checkpoint, self.algorithm, self.progress)


def _test_seed(job: Job, number: int) -> int:
    """Names deals that training never sees."""
    return int(derive_seeds(job.config.seed, 1, number)[0])


@contextmanager
def _claimed(job: Job, folder: RunFolder | None, resume: bool, team: Team) -> Iterator[RunFolder]:
    """The leader claims the folder, and tells the team how that went."""
    outcome: RunFolder | Exception | None = None
    with ExitStack() as held:
        if team.leads:
            try:
                outcome = folder or RunFolder.fresh(job)
                held.enter_context(outcome.claim(job, resume))
            except (BunnyError, OSError) as error:
                outcome = error
        outcome = team.gather(outcome)[0]
        if isinstance(outcome, Exception):
            raise outcome
        assert outcome
        yield outcome


@contextmanager
def _threads(count: int) -> Iterator[None]:
    """The count shapes the order of sums, so it is part of the config."""
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        with threadpool_limits(count, "blas"):
            yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def _stop_requests() -> Iterator[Callable[[], bool]]:
    """Ctrl-C or SIGTERM asks to stop after this update. A second one acts at once."""
    asked = threading.Event()
    before: dict[int, Any] = {}

    def restore() -> None:
        for number, handler in before.items():
            signal.signal(number, handler)

    def note(*_: object) -> None:
        asked.set()
        restore()

    if threading.current_thread() is threading.main_thread():
        for number in (signal.SIGINT, signal.SIGTERM):
            if signal.getsignal(number) not in (signal.SIG_IGN, None):
                before[number] = signal.signal(number, note)
    try:
        yield asked.is_set
    finally:
        restore()
