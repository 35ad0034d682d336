"""The processes that one run starts on this machine. They share memory, and sleep while they wait.

`torch.distributed` takes longer to average a small network's gradients than to compute them.
"""

import pickle
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from bunny_envs.errors import InputError, WorkerLostError

from .distributed import ProcessGroup


class Failure(NamedTuple):
    """A worker's last message."""

    error: BaseException


class Team(ProcessGroup):
    """The main process has a pipe to each worker, and a worker has one pipe to the main process."""

    def __init__(self, rank: int, size: int, pipes: Sequence[Connection]) -> None:
        self.rank, self.size, self.local_size, self._pipes = rank, size, size, pipes
        self._boards: dict[int, Tensor] = {}  # by the gradients' length
        self._turn = 0

    def gather(self, value: Any) -> list[Any]:
        return self._exchange("figures", value)

    def _average(self, flat: Tensor) -> Tensor:
        if len(flat) not in self._boards:
            self._boards[len(flat)] = self._shared_zeros(2, self.size, len(flat))
        # The two halves take turns, since a slower process may still be reading the last one.
        self._turn ^= 1
        rows = self._boards[len(flat)][self._turn]
        rows[self.rank] = flat
        self._exchange(f"{len(flat)} gradients", None)
        return rows.mean(0).to(flat)

    def _shared_zeros(self, *shape: int) -> Tensor:
        """A file, since a container's shared memory is often too small, which ends in a crash."""
        with tempfile.TemporaryDirectory(prefix="bunny-", ignore_cleanup_errors=True) as folder:
            if self.is_main:
                np.zeros(shape, np.float32).tofile(Path(folder, "gradients"))
            path = Path(self._exchange(f"room for {shape}", folder)[0], "gradients")
            board = np.memmap(path, np.float32, shape=shape)
            self.gather(None)  # all have opened it
        return torch.from_numpy(board)

    def _exchange(self, topic: str, value: Any) -> list[Any]:
        if not self.is_main:
            _send(self._pipes[0], (topic, value))
            return list(self._pipes[0].recv())
        topics, values = zip((topic, value), *map(_next_message, self._pipes), strict=True)
        if len(set(topics)) > 1:
            raise InputError(
                "The processes of this run fell out of step. Each must take the same gradient "
                "steps in the same order. Otherwise, set processes = 1."
            )
        for pipe in self._pipes:
            with suppress(OSError):  # the next exchange reports a lost worker
                _send(pipe, values)
        return list(values)


def _send(pipe: Connection, message: Any) -> None:
    """By value. A pipe's own `send` would share each tensor through a socket."""
    pipe.send_bytes(pickle.dumps(message))


def _next_message(pipe: Connection) -> Any:
    try:
        message = pipe.recv()
    except (EOFError, OSError):
        raise WorkerLostError(
            "One of this run's processes died. It may be out of memory. Go on from the last "
            "checkpoint with --resume."
        ) from None
    if isinstance(message, Failure):
        raise message.error
    return message
