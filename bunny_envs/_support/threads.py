"""Splitting rows over ordinary threads. Drivers release the GIL, so they run side by side.

Ctrl-C can strike between any two lines of `concurrent.futures` and leave one of its locks held, or
a job running that nobody waits for. So this uses only the locks and queues that are written in C.
"""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue

MAX_THREADS = 256

_idle: list[SimpleQueue["_Share"]] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)  # threads do not survive a fork


class _Share:
    """One thread's part of a job."""

    def __init__(self, work: Callable[[int, int], object], start: int, stop: int) -> None:
        self._work, self._edges = work, (start, stop)
        self._running, self._wanted = threading.Lock(), True
        self.finished: SimpleQueue[BaseException | None] = SimpleQueue()

    def run(self) -> BaseException | None:
        with self._running:
            try:
                if self._wanted:
                    self._work(*self._edges)
            except BaseException as error:
                return error
        return None

    def withdraw(self) -> None:
        """Once this returns, the work is not running and never will."""
        with self._running:
            self._wanted = False


def in_threads(
    work: Callable[[int, int], object],
    count: int,
    threads: int,
    abort: Callable[[], object] | None = None,
) -> None:
    """Call `work(start, stop)` on even shares of `range(count)`. None outlives this call.

    Long work gives an `abort` that makes it return early. This thread then only waits, so that it
    hears Ctrl-C. Otherwise it does the first share itself.
    """
    if threads == 1 and not abort:
        work(0, count)
        return
    threads = max(min(threads, count), 1)
    edges = [count * share // threads for share in range(threads + 1)]
    shares = [_Share(work, *edges[i : i + 2]) for i in range(0 if abort else 1, threads)]
    try:
        for share in shares:
            _inbox().put(share)
        if not abort:
            work(0, edges[1])
        for share in shares:
            if error := share.finished.get():
                raise error
    except BaseException:
        while True:
            with suppress(KeyboardInterrupt):  # a second Ctrl-C must not leave work running
                if abort:
                    abort()
                for share in shares:
                    share.withdraw()
                break
        raise


def in_background(work: Callable[[], object]) -> SimpleQueue[BaseException | None]:
    """Start work on another thread. When it ends, the queue gets its error, or None."""
    _inbox().put(share := _Share(lambda *_: work(), 0, 0))
    return share.finished


def _inbox() -> SimpleQueue[_Share]:
    """The inbox of an idle thread, or of a new one."""
    with suppress(IndexError):
        return _idle.pop()
    inbox: SimpleQueue[_Share] = SimpleQueue()
    threading.Thread(target=_serve, args=[inbox], name="bunny", daemon=True).start()
    return inbox


def _serve(inbox: SimpleQueue[_Share]) -> None:
    while True:
        share = inbox.get()
        error = share.run()
        _idle.append(inbox)
        share.finished.put(error)
        del share, error  # or an idle thread would keep its last job's arrays alive


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
