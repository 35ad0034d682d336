"""Threads that share the blocks of a short job, inside compiled code.

To wake a sleeping thread takes as long as some hundreds of decisions. So while jobs follow each
other closely, the helpers poll for the next one. Each thread starts on the blocks of its own lane,
which its cache holds from the last job, and then takes those that others have not reached. The
leader therefore never waits for a helper that has yet to wake.

The atomics are sequentially consistent, which Arm needs: the leader clears `left` and then reads
`busy`, while a helper sets `busy` and then takes from `left`, so one of them sees the other. Taking
a block acquires what `post` wrote, and clearing `busy` releases the block's results.
"""

import os
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import Annotated

from bunny_envs._support.threads import MAX_THREADS, in_background, usable_cores
from bunny_envs.engine.jit import address_of, driver, kernel
from bunny_envs.engine.jit.atomics import atomic_add, atomic_load, atomic_swap, pause
from bunny_envs.engine.records import Array, Int64, Record

LEADER = 0  # the lane of the thread that calls `Crew.run`
NO_BLOCK = -1
Work = Callable[[int, int, int, int], bool]
_POLLS = 10_000  # about 0.2 ms
_LEADER_POLLS = 4000  # for a helper's last block; after that it may need the leader's core
_NAP = 5e-5  # seconds
_SOON = 3e-4  # seconds between jobs, past which polling would only keep a core from other work


class Atomic(Record):
    """A number for atomic operations, on a cache line of its own."""

    number: Int64
    padding: Annotated[Array[Int64], 7]


class Lane(Record):
    left: Atomic  # blocks that nobody has taken; it may fall below 0
    busy: Atomic  # its thread may hold a block, of any lane


class Board(Record):
    """What the threads share. `job` and `task` may be read only by one that holds a block."""

    job: Int64
    task: Int64
    threads: Int64
    lane_blocks: Int64
    patience: Atomic  # the polls after which an idle helper leaves
    lanes: Annotated[Array[Lane], MAX_THREADS]


@kernel
def post(board: Board, job: int, task: int, blocks: int) -> None:
    """For the leader: offer at least this many blocks. Any further ones must be harmless."""
    board.job, board.task = job, task
    board.lane_blocks = (blocks + board.threads - 1) // board.threads
    for lane in range(board.threads):
        atomic_swap(address_of(board.lanes[lane].left), board.lane_blocks)


@kernel
def next_block(board: Board, own: int) -> int:
    """Hand in this thread's last block, and take another. A helper polls before it gives up."""
    polls, block = 0, _take_block(board, own)
    while block == NO_BLOCK and own != LEADER and polls < atomic_load(address_of(board.patience)):
        pause()
        polls, block = polls + 1, _take_block(board, own)
    return block


@kernel
def _take_block(board: Board, own: int) -> int:
    busy = address_of(board.lanes[own].busy)
    for step in range(board.threads):
        lane = (own + step) % board.threads
        left = address_of(board.lanes[lane].left)
        if atomic_load(left) > 0:
            atomic_swap(busy, 1)
            place: int = atomic_add(left, -1)
            if place > 0:
                return (lane + 1) * board.lane_blocks - place
    if atomic_load(busy):
        atomic_swap(busy, 0)
    return NO_BLOCK


@kernel
def finish(address: int) -> bool:
    """For the leader: withdraw any blocks, and say if helpers soon hand in those that they hold."""
    board, polls = Board.at(address), 0
    for lane in range(board.threads):
        atomic_swap(address_of(board.lanes[lane].left), 0)
    for lane in range(LEADER + 1, board.threads):
        while atomic_load(address_of(board.lanes[lane].busy)):
            if polls == _LEADER_POLLS:
                return False
            pause()
            polls += 1
    return True


_finish = driver(finish)


class Crew:
    """The calling thread and its helpers: `threads` in all, but no more than there are cores."""

    def __init__(self, threads: int) -> None:
        self._made_for = threads, os.getpid()
        self._board = Board.new()
        self._board.threads = min(threads, usable_cores())
        self._patience = self._board.patience
        self._address = address_of(self._board)
        self._away = list(range(LEADER + 1, self._board.threads))
        self._errors: list[BaseException] = []
        self._finish = _finish.unchecked  # compiled now, and not amid an error
        self._last_end = 0.0

    def serves(self, threads: int) -> bool:
        """Whether it has that many threads. They do not survive a fork."""
        return self._made_for == (threads, os.getpid())

    def run(self, work: Work, job: int, tasks: Iterable[int]) -> None:
        """Have every thread call the driver `work(board, lane, job, task)`, for each task in turn.

        For the leader it must `post` and return `finish`. No block outlives this call.
        """
        follows_closely = time.perf_counter() - self._last_end < _SOON
        self._errors.clear()
        self._patience.number = _POLLS
        try:
            while self._away:
                in_background(partial(self._help, work, self._away.pop()))
            for task in tasks:
                if not work(self._address, LEADER, job, task):
                    self._wait()
        except BaseException:
            while True:
                with suppress(KeyboardInterrupt):  # a second Ctrl-C must not leave work running
                    self._wait()
                    break
            self._made_for = (0, 0)  # a helper may have been lost on its way
            raise
        if self._errors:
            raise self._errors.pop()
        if not follows_closely:
            self._patience.number = 0
        self._last_end = time.perf_counter()

    def _wait(self) -> None:
        while not self._finish(self._address):
            time.sleep(_NAP)

    def _help(self, work: Work, lane: int) -> None:
        try:
            work(self._address, lane, 0, 0)
        except BaseException as error:
            self._errors.append(error)
            self._board.lanes[lane].busy.number = 0  # the GIL orders this plain store
        self._away.append(lane)
