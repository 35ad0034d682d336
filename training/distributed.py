"""The processes that train one policy together: those of `torchrun`, or this one alone."""

import os
from collections.abc import Callable, Iterable
from typing import Any, TypeVar, cast

import torch
from torch import distributed

from bunny_envs.errors import BunnyError

T = TypeVar("T")


class ProcessGroup:
    def __init__(self) -> None:
        self.size = int(os.environ.get("WORLD_SIZE", "1")) if "RANK" in os.environ else 1
        self.rank = int(os.environ["RANK"]) if self.size > 1 else 0
        self.local_size = int(os.environ.get("LOCAL_WORLD_SIZE", "1")) if self.size > 1 else 1
        if self.size > 1 and not distributed.is_initialized():
            if gpus := torch.cuda.is_available() and torch.cuda.device_count():
                torch.cuda.set_device(int(os.environ["LOCAL_RANK"]) % gpus)
            # NCCL keeps gradients off the host, but refuses two processes on one GPU.
            nccl = gpus >= self.local_size and distributed.is_nccl_available()
            distributed.init_process_group("cpu:gloo,cuda:nccl" if nccl else "gloo")

    @property
    def is_main(self) -> bool:
        """Only the main process writes files and prints."""
        return self.rank == 0

    def average_gradients(self, parameters: Iterable[torch.nn.Parameter]) -> None:
        if self.size > 1:
            gradients = [each.grad for each in parameters if each.grad is not None]
            flat = torch.nn.utils.parameters_to_vector(gradients)  # one message, not one for each
            distributed.all_reduce(flat)
            torch.nn.utils.vector_to_parameters(flat / self.size, gradients)

    def gather(self, value: Any) -> list[Any]:
        """Every process's value, in order of rank."""
        values = [value] * self.size
        if self.size > 1:
            distributed.all_gather_object(values, value)
        return values

    def on_main(self, work: Callable[[], T]) -> T:
        """Only the main process does the work. All of them get its result, or its error."""
        outcome: Any = None
        if self.is_main:
            try:
                outcome = work()
            except (BunnyError, OSError) as error:
                outcome = error
        outcome = self.gather(outcome)[0]
        if isinstance(outcome, Exception):
            raise outcome
        return cast(T, outcome)

    def destroy(self) -> None:
        if self.size > 1:
            distributed.destroy_process_group()
