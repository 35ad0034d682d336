"""The processes that train one policy together: those of `torchrun`, or this one alone."""

import os
import socket
from collections.abc import Callable, Iterable
from functools import cache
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
            distributed.init_process_group("gloo")

    @property
    def is_main(self) -> bool:
        """Only the main process writes files and prints."""
        return self.rank == 0

    def own_device(self, name: str) -> str:
        """A plain `cuda` stands for a GPU of this process's own, as far as there are enough."""
        if self.size == 1 or name != "cuda" or not (gpus := torch.cuda.device_count()):
            return name
        return f"cuda:{int(os.environ['LOCAL_RANK']) % gpus}"

    def average_gradients(self, parameters: Iterable[torch.nn.Parameter]) -> None:
        if self.size > 1:
            gradients = [each.grad for each in parameters if each.grad is not None]
            flat = torch.nn.utils.parameters_to_vector(gradients)  # one message, not one for each
            torch.nn.utils.vector_to_parameters(self._average(flat), gradients)

    def _average(self, flat: torch.Tensor) -> torch.Tensor:
        distributed.all_reduce(flat, group=_gradient_group(distributed.group.WORLD, flat.device))
        return flat / self.size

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


@cache
def _gradient_group(world: Any, device: torch.device) -> Any:
    """NCCL keeps gradients off the host, but refuses two processes on one GPU."""
    places = ProcessGroup().gather((socket.gethostname(), device))
    apart = len(set(places)) == len(places) and all(each.type == "cuda" for _, each in places)
    uses_nccl = apart and distributed.is_nccl_available()
    return distributed.new_group(backend="nccl") if uses_nccl else world
