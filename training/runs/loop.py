"""The training loop: the budget, the learning curve, checkpoints and Ctrl-C."""

import copy
import dataclasses
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext
from functools import partial
from typing import Any

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from bunny_envs._support.files import set_aside
from bunny_envs._support.signals import handling_stops
from bunny_envs.agents import Agent, Policy
from bunny_envs.agents.policies.module import seeded
from bunny_envs.agents.policies.network import NetworkPolicy
from bunny_envs.arena import Score
from bunny_envs.arena.duels import play_duel
from bunny_envs.arena.matches.entrants import enter
from bunny_envs.engine.rng import derive_seeds
from bunny_envs.errors import BunnyError, InputError, users_code
from bunny_envs.exact import exploitability
from bunny_envs.runtime.state.meters import Meter, metering

from ..algorithms.base import Algorithm, DivergedError
from ..config import Config
from ..job import Job
from ..networks import AnyPolicy
from .callbacks import Callback, Update, call_back
from .checkpoint import Progress, WinRatePoint, check_parts, load_checkpoint, save_checkpoint
from .code import is_code
from .data_files import noting_files
from .folder import RunFolder
from .monitor import Monitor


def run_updates(
    job: Job,
    folder: RunFolder,
    opponent: tuple[str, Any],
    quiet: bool,
    callbacks: Sequence[Callback] = (),
) -> tuple[AnyPolicy, Progress | None]:
    """Train until the budget is spent or a callback says so, with a curve against an opponent.

    The progress is None if a signal asked to stop.
    """
    config, group = job.config, job.group
    with _threads(job.threads), _stop_requests() as asked_to_stop:
        files: dict[str, str] = {}
        algorithm = _build(job, files)
        progress = _start(algorithm, folder)
        progress.files = files | progress.files
        if group.is_main:
            _forget_later_milestones(job, progress, folder)
        group.gather(None)  # the clock starts when all are ready
        saved_at, stop, finish = progress.seconds, False, False
        with closing(Monitor(job, folder.path, progress, quiet)) as monitor:
            while progress.spent(config) < 1 and not (stop or finish):
                rng = np.random.default_rng([config.seed, group.rank, progress.updates])
                before, began = progress.spent(config), time.perf_counter()
                with metering(Meter()) as meter:
                    metrics = _update(algorithm, progress, rng)
                counts = job.tally.pop("steps", 0), meter.simulated_steps
                # Processes must agree on the clock and on stopping, or they fall out of step.
                seconds = time.perf_counter() - began
                report = seconds, *counts, asked_to_stop(), algorithm.is_finite(metrics)
                times, steps, simulated, stops, finite = zip(*group.gather(report), strict=True)
                if not all(finite):
                    raise _diverged(progress, folder)
                stop = any(stops)
                progress.seconds += times[0]
                progress.steps += sum(steps) or algorithm.steps_per_update
                progress.simulated_steps += sum(simulated)
                progress.updates += 1

                spent = min(progress.spent(config), 1)
                if group.is_main and len(progress.curve) + 1 <= spent * config.evaluations:
                    metrics |= _extend_curve(algorithm, progress, opponent[1])
                if group.is_main and spent < 1 and (percent := _milestone(config, before, spent)):
                    _labelled_policy(algorithm, progress).save(folder.milestone(percent))
                monitor.show(spent, metrics, opponent[0])
                if callbacks:
                    finish = _call_back(callbacks, metrics, algorithm, progress, folder)
                due = progress.seconds - saved_at >= config.checkpoint_seconds
                if stop or finish or spent == 1 or due:
                    _save(algorithm, progress, folder)
                    saved_at = progress.seconds
            stop = stop or asked_to_stop()
    return _labelled_policy(algorithm, progress), None if stop else progress


def _build(job: Job, files: dict[str, str]) -> Algorithm:
    config, kind = job.config, NetworkPolicy if job.factory else Policy
    with _guarded(job, (0,), files):
        algorithm: Algorithm = job.algorithm(job)
        check_parts(algorithm)
        policy = algorithm.policy()
    if not (isinstance(policy, kind) and getattr(policy, "encoder", None) == config.encoder):
        raise InputError(
            f"The policy() of {config.algo} must return a {kind.__name__} for the network "
            f"{config.network} and the encoder {config.encoder}, as make_network(job).policy does."
        )
    return algorithm


def _update(algorithm: Algorithm, progress: Progress, rng: np.random.Generator) -> dict[str, float]:
    job = algorithm.job
    with _guarded(job, (1, job.group.rank, progress.updates), progress.files):
        metrics = algorithm.update(progress.updates, progress.spent(job.config), rng)
        if not isinstance(metrics, Mapping):
            raise InputError(
                f"The update() of {job.config.algo} must return a dict of figures to log; "
                f"got {type(metrics).__name__}."
            )
        return {str(name): float(value) for name, value in metrics.items()}


@contextmanager
def _guarded(job: Job, stream: Sequence[int], files: dict[str, str]) -> Iterator[None]:
    """Seed the global generators, so that dropout resumes exactly, and word a user's errors.

    The data that a user's algorithm reads is added to `files`.
    """
    config = job.config
    seed = int(np.random.default_rng([config.seed, *stream]).integers(2**63))
    is_users = is_code(config.algo) or is_code(config.network)
    worded = users_code(f"The algorithm {config.algo}") if is_users else nullcontext()
    noted = noting_files(files) if is_code(config.algo) else nullcontext()
    with seeded(seed, job.device), noted, worded:
        yield


def _call_back(
    callbacks: Sequence[Callback],
    metrics: Mapping[str, float],
    algorithm: Algorithm,
    progress: Progress,
    folder: RunFolder,
) -> bool:
    """The main process calls them, and tells the others whether to finish."""
    figures = {**metrics, **progress.model_dump(exclude={"curve", "unverified", "files"})}
    export = partial(_labelled_policy, algorithm, progress)
    update = partial(Update, figures, export, folder.name, algorithm.job.settings())
    try:
        return algorithm.job.group.on_main(lambda: call_back(callbacks, update))
    except BunnyError:
        _save(algorithm, progress, folder)  # the update itself was sound
        raise


def _start(algorithm: Algorithm, folder: RunFolder) -> Progress:
    """Load the checkpoint, if there is one, and bring the weights file into line with it."""
    job = algorithm.job
    if not folder.checkpoint.exists():
        if job.group.is_main:
            set_aside(folder.policy)  # training starts again
        return Progress(updates=0, steps=0, seconds=0.0, curve=[])
    progress = load_checkpoint(folder.checkpoint, algorithm)
    job.group.on_main(lambda: folder.check_policy(job))
    if job.group.is_main and progress.spent(job.config) >= 1:  # no later update will save them
        _labelled_policy(algorithm, progress).save(folder.policy)
    return progress


def _milestone(config: Config, before: float, spent: float) -> int:
    """The last milestone between these shares of the budget, in percent; 0 if there is none."""
    parts = config.milestones + 1
    percents = (100 * number // parts for number in range(1, parts))
    return max((x for x in percents if before < x / 100 <= spent), default=0)


def _forget_later_milestones(job: Job, progress: Progress, folder: RunFolder) -> None:
    """Those past the checkpoint are of training that was lost, and may now go another way."""
    for percent in folder.milestones():
        if percent / 100 > progress.spent(job.config):
            folder.milestone(percent).unlink()


def _diverged(progress: Progress, folder: RunFolder) -> DivergedError:
    kept = " The last good checkpoint is kept." if folder.checkpoint.exists() else ""
    return DivergedError(
        f"Training diverged in update {progress.updates + 1:,}: the network's numbers are no "
        f"longer finite.{kept} Start a new run with a lower learning_rate."
    )


def evaluate(job: Job, policy: AnyPolicy, opponent: Any, deals: int, number: int) -> Score:
    """Each `number` names other deals, which training never sees."""
    seed = int(derive_seeds(job.config.seed, 1, number)[0])
    if isinstance(opponent, Agent) and opponent.remembers:  # it is in the middle of training games
        opponent = copy.deepcopy(opponent)
    lone, others = enter([policy, opponent], job.variant)
    match = play_duel(lone, others, deals, seed)
    for name, side in zip(("policy", "opponent"), match.totals.sides, strict=True):
        for _, reason in side.first_forfeit:  # the figure would measure a failure, not the training
            raise InputError(f"The {name} failed in the evaluation: {reason}")
    return match.score()


def exact_figures(job: Job, policy: AnyPolicy, progress: Progress) -> dict[str, float]:
    """The policy's exploitability, if the run asks for it. The curve may have it already."""
    if not job.is_exact:
        return {}
    known = {point.steps: point.exploitability for point in progress.curve}.get(progress.steps)
    return {"exploitability": known or exploitability(job.variant, policy)}


def _extend_curve(algorithm: Algorithm, progress: Progress, opponent: Any) -> dict[str, float]:
    job, policy = algorithm.job, algorithm.policy()
    score = evaluate(job, policy, opponent, job.config.evaluation_deals, progress.updates)
    (rate, low, high), exact = score.win_rate, exact_figures(job, policy, progress)
    known: dict[str, Any] = progress.model_dump(include={"steps", "seconds"}) | dict(exact)
    progress.curve.append(WinRatePoint(**known, win_rate=rate, low=low, high=high))
    return {"win_rate": rate, **exact}


def _labelled_policy(algorithm: Algorithm, progress: Progress) -> AnyPolicy:
    """It holds no timing, so the same seed and steps give the same file."""
    training = {"settings": algorithm.job.settings(), "steps": progress.steps}
    if progress.simulated_steps:
        training["simulated_steps"] = progress.simulated_steps
    return dataclasses.replace(algorithm.policy(), training=training)


def _save(algorithm: Algorithm, progress: Progress, folder: RunFolder) -> None:
    if algorithm.job.group.is_main:
        _labelled_policy(algorithm, progress).save(folder.policy)
    save_checkpoint(folder.checkpoint, algorithm, progress)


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
    """Ctrl-C, SIGTERM or SIGHUP asks to stop after this update. A second one acts at once."""
    asked, handlers = threading.Event(), ExitStack()

    def note(*_: object) -> None:
        asked.set()
        handlers.close()

    with handlers:
        handlers.enter_context(handling_stops(note))
        yield asked.is_set
