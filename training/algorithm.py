"""What the training loop asks of an algorithm."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import ClassVar, Protocol

import numpy as np
from torch import Tensor

from bunny_envs.agents import Policy

from .job import Job
from .team import Team


class Part(Protocol):
    """Something that a checkpoint holds."""

    def state_dict(self) -> Mapping[str, Tensor]: ...
    def load_state_dict(self, state: Mapping[str, Tensor]) -> None: ...


class Algorithm(ABC):
    data_parallel: ClassVar[bool] = False  # whether it runs under torchrun

    def __init__(self, job: Job, team: Team) -> None:
        self.job, self.team = job, team

    @property
    def steps_per_update(self) -> int:
        """Decisions played by the whole team."""
        games = max(self.job.config.num_envs // self.team.size, 1) * self.team.size
        return games * self.job.config.horizon

    @abstractmethod
    def update(self, number: int, progress: float, rng: np.random.Generator) -> dict[str, float]:
        """Play and learn once, and return figures to log. `progress` runs from 0 to 1.

        All chance must come from `rng`, and all memory must lie in `parts`, so that a resumed
        run goes on exactly.
        """

    @abstractmethod
    def policy(self) -> Policy:
        """What has been learnt so far."""

    @abstractmethod
    def parts(self) -> dict[str, Part]: ...

    def minibatches(
        self, rows: np.ndarray, size: int, epochs: int, rng: np.random.Generator
    ) -> Iterator[np.ndarray]:
        """Shuffled shares of the rows. Their number is fixed, so that a team keeps in step."""
        for _ in range(epochs):
            yield from np.array_split(rng.permutation(rows), max(self.steps_per_update // size, 1))


def between(start: float, end: float, progress: float) -> float:
    return start + (end - start) * progress


def average(values: Tensor) -> Tensor:
    """The mean, or zero for a minibatch that came out empty."""
    return values.sum() / max(len(values), 1)
