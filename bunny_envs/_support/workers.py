"""Maps a function over jobs: in this process, in local worker processes, or on a Ray cluster."""

import itertools
import multiprocessing
import os
import pickle
import signal
import threading
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from typing import Any, TypeVar

import cloudpickle  # type: ignore[import-untyped, unused-ignore]
import loky

from bunny_envs._support.cluster import Resources, check_address, map_on_ray, retried_if_stopped
from bunny_envs.errors import InputError, WorkerLostError

Job = TypeVar("Job")
Result = TypeVar("Result")

MAX_WORKERS = 1024
RETRIES = 3
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
_ADVICE = "Name such an agent as module:factory, or use one worker."

_work: Callable[[Any], Any]  # in a worker process


def map_jobs(
    work: Callable[[Job], Result],
    jobs: Iterable[Job],
    *,
    workers: int | None = None,
    ray: str | None = None,
    modules: Iterable[str] = (),
    needs: Sequence[Resources] = (),
) -> Generator[tuple[Job, Result], None, None]:
    """Yield each job with `work(job)`, as they finish.

    `work` goes to each worker once, with all that it holds, so give it the bulky data. Jobs are
    drawn only as workers come free. A job whose worker dies is run again; an error that `work`
    raises is raised here. Closing the generator stops the workers.

    `ray` is a cluster's address, or "local" to start one on loopback. `workers` is then the most
    jobs to run at once, by default one for each CPU. `modules` names the user's own modules,
    which are uploaded to the cluster. `needs` has what each job takes there, if not one CPU.
    """
    if workers is not None and (type(workers) is not int or not 1 <= workers <= MAX_WORKERS):
        raise InputError(
            f"Workers must be a whole number from 1 to {MAX_WORKERS}; got {workers!r}."
        )
    if ray is not None:
        check_address(ray)
        return map_on_ray(pickled(work), iter(jobs), ray, workers, modules, needs, RETRIES)
    if workers is None or workers == 1:
        return ((job, work(job)) for job in jobs)
    return _map_on_processes(pickled(work), iter(jobs), workers)


def pickled(work: object, advice: str = _ADVICE) -> bytes:
    """Work as bytes for another process, or an error with this advice."""
    try:
        return bytes(cloudpickle.dumps(work))
    except (pickle.PicklingError, TypeError, AttributeError, RuntimeError) as error:
        raise InputError(f"Cannot send the work to other processes: {error}. {advice}") from error


def worker_environment() -> dict[str, str]:
    """Each worker's libraries get one thread, unless the user has said otherwise."""
    return {name: os.environ.get(name, "1") for name in _THREAD_LIMITS}


def _map_on_processes(
    work: bytes, jobs: Iterator[Job], workers: int
) -> Generator[tuple[Job, Any], None, None]:
    numbered = enumerate(jobs)
    unfinished: dict[int, Job] = {}
    losses: Counter[int] = Counter()
    while True:
        try:
            with _pool(work, workers) as pool:
                running: dict[Future[Any], int] = {
                    pool.submit(_run, job): number for number, job in unfinished.items()
                }
                while True:
                    for number, job in itertools.islice(numbered, 2 * workers - len(running)):
                        unfinished[number] = job
                        running[pool.submit(_run, job)] = number
                    if not running:
                        return
                    done = wait(running, return_when=FIRST_COMPLETED).done.pop()
                    result = done.result()
                    yield unfinished.pop(running.pop(done)), result
        except loky.BrokenProcessPool:
            losses.update(unfinished.keys())
            if any(losses[number] > RETRIES for number in unfinished):
                raise WorkerLostError(
                    f"A worker process died {RETRIES + 1} times on the same work. "
                    "It may be out of memory."
                ) from None


@contextmanager
def _pool(work: bytes, workers: int) -> Iterator[Executor]:
    # Left to loky, the workers of a parent that is killed would wait for jobs for ever.
    lifeline, held = multiprocessing.Pipe(duplex=False)
    pool = loky.ProcessPoolExecutor(
        workers,
        initializer=_start_worker,
        initargs=(work, lifeline),
        env=worker_environment(),
    )
    with lifeline, held, pool:
        try:
            yield pool
        except BaseException:
            pool.shutdown(kill_workers=True)
            raise


def _start_worker(work: bytes, lifeline: Connection) -> None:
    global _work
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=_exit_when_cut, args=(lifeline,), daemon=True).start()
    _work = pickle.loads(work)


def _exit_when_cut(lifeline: Connection) -> None:
    """End this worker, even in mid-job, once its parent is gone."""
    with suppress(EOFError, OSError):
        lifeline.recv()
    os._exit(1)


def _run(job: object) -> object:
    return retried_if_stopped(_work, job)
