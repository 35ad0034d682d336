"""Spreading one run over the cores: each process plays a share of its games, and learns from it."""

import pickle
import signal
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import cast

from loky.backend import get_context
from loky.backend.utils import kill_process_tree

from bunny_envs._support.identity import UNKNOWN
from bunny_envs._support.signals import handling_stops
from bunny_envs._support.workers import pickled, worker_environment
from bunny_envs.errors import BunnyError, InputError

from ..job import Job
from ..team import Failure, Team
from .identities import PLAY, code_identities

_GAMES_A_PROCESS = 128  # with fewer, a step is mostly PyTorch's fixed cost
_LEARNING = {"checkpointed", "update", "learn"}


@contextmanager
def with_workers(job: Job, stored: int | None, work: Callable[[Job], object]) -> Iterator[Job]:
    """The main process's job on this machine. Meanwhile, each worker does `work` on its own.

    `stored` is the number of processes that wrote the run's checkpoint, if it has one.
    """
    asked = job.config.processes or stored
    with ExitStack() as workers:
        size = 1 if job.group.size > 1 else asked or usual_size(job)
        try:
            job = _start(job, size, work, workers) if size > 1 else job
        except InputError:
            if asked:
                raise
            workers.close()  # the user's code cannot be had in another process
        yield job.on_this_machine()


def usual_size(job: Job) -> int:
    """One for each core, if the run is sure to mean the same in several processes."""
    kinds = cast(type, job.algorithm).mro()
    declared = next(place for place, kind in enumerate(kinds) if "data_parallel" in vars(kind))
    learns_alike = not any(_LEARNING & vars(kind).keys() for kind in kinds[:declared])
    users_agents = any(name.startswith(PLAY) for name in job.fingerprints)
    fits = job.algorithm.data_parallel and learns_alike and job.device.type == "cpu"
    if not fits or users_agents or UNKNOWN in job.fingerprints.values():
        return 1
    return max(min(job.config.threads or job.cores, job.config.num_envs // _GAMES_A_PROCESS), 1)


def _start(job: Job, size: int, work: Callable[[Job], object], workers: ExitStack) -> Job:
    orders, pipes = pickled((job, work), "Set processes = 1."), []
    for rank in range(1, size):
        ours, theirs = Pipe()
        pipes.append(workers.enter_context(ours))
        arguments = (rank, size, theirs, orders)
        process = get_context().Process(target=_serve, args=arguments, env=worker_environment())
        with theirs:
            process.start()
        workers.callback(kill_process_tree, process)
    team = Team(0, size, pipes)
    if problem := next(filter(None, team.gather(None)), None):
        raise InputError(f"This run cannot use several processes: {problem}. Set processes = 1.")
    return replace(job, team=team)


def _serve(rank: int, size: int, pipe: Connection, orders: bytes) -> None:
    """A worker ignores the signals to stop, and ends when the main process does."""
    team = Team(rank, size, [pipe])
    with handling_stops(signal.SIG_IGN), suppress(EOFError, OSError):
        try:
            job, work = pickle.loads(orders)
            here = code_identities(job)
        except Exception as error:
            team.gather(f"another process cannot load its code ({error})")
            return
        changed = [name for name, was in job.fingerprints.items() if here.get(name, was) != was]
        team.gather(changed and f"{changed[0]} is not the same in another process")
        try:
            if not changed:
                work(replace(job, team=team).on_this_machine())
        except (BunnyError, OSError) as error:
            pipe.send(Failure(error))
        except Exception:
            pipe.send(Failure(RuntimeError(f"In process {rank}:\n{traceback.format_exc()}")))
