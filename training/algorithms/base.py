"""What the training loop asks of an algorithm."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, get_type_hints

import numpy as np
import torch
from torch import Tensor

from bunny_envs.agents.policies.network import NetworkPolicy
from bunny_envs.errors import BunnyError

from ..config import Hyperparameters
from ..job import Job
from ..networks import AnyPolicy, ModuleState
from ..rollout import Rollout, Transitions
from ..rollout.buffer import shuffled_sequences
from ..rollout.thinning import thinned_minibatches

Metrics = Mapping[str, float | Tensor]
"""Figures by name. To leave one as a tensor spares a wait for the GPU."""


class DivergedError(BunnyError):
    """A run's weights or losses stopped being finite numbers."""


class Algorithm(ABC):
    """An algorithm for one `job`. A subclass writes `update` and `policy`, and `checkpointed`."""

    hparams: Any
    """Its settings. A subclass declares them by annotating this with its `Hyperparameters`."""
    checkpointed: ClassVar[tuple[str, ...]] = ()
    """The attributes that a checkpoint stores, in the order in which they are loaded.

    Each has a `state_dict` of tensors and a `load_state_dict`, or is None.
    """
    recurrent: ClassVar[bool] = False
    """Whether it can train a network with memory."""
    wants_extras: ClassVar[tuple[str, ...]] = ()
    """The extra outputs that it reads from `network.extras`. A network without them is refused."""
    data_parallel: ClassVar[bool] = False
    """Whether several processes may train it, each on a share of the games.

    That needs every trained part to be a `Network`, and all processes to take the same steps.
    """

    def __init__(self, job: Job) -> None:
        self.job, self.variant, self.hparams = job, job.variant, job.hparams

    @classmethod
    def hparams_class(cls) -> type[Hyperparameters]:
        declared = get_type_hints(cls)["hparams"]
        return Hyperparameters if declared is Any else declared

    @classmethod
    def table(cls) -> str:
        """The name of its table in a config file: the class's own, in lower case."""
        return cls.__name__.lower()

    @classmethod  # noqa: B027
    def check(cls, job: Job) -> None:
        """Raise an `InputError` if the algorithm cannot run this `job`. Nothing is written yet."""

    @property
    def steps_per_update(self) -> int:
        """Decisions in a rollout, over all processes. Without a `Collector`, those in an update."""
        return self.job.envs_per_process * self.job.group.size * self.job.config.horizon

    @abstractmethod
    def update(self, number: int, progress: float, rng: np.random.Generator) -> Metrics:
        """Play and learn once, and return metrics to log.

        `number` counts the updates from 0, and `progress` runs from 0 to 1. All randomness must
        come from `rng`, and all state must be `checkpointed`, so that a run resumes exactly.
        """

    @abstractmethod
    def policy(self) -> AnyPolicy:
        """What has been learnt so far."""

    def check_loaded(self) -> None:  # noqa: B027
        """Raise a `ValueError` if a checkpoint's values are out of range. Its shapes are right."""

    def is_finite(self, metrics: Mapping[str, float]) -> bool:
        """Whether an update's metrics, every network, and the policy's outputs are all finite."""
        parts = (getattr(self, name) for name in self.checkpointed)
        modules = [part.module for part in parts if isinstance(part, ModuleState)]
        if not all(each.isfinite().all() for module in modules for each in module.parameters()):
            return False
        policy = self.policy()
        memory = [np.zeros(policy.memory_size)] if isinstance(policy, NetworkPolicy) else []
        with np.errstate(all="ignore"):  # weights can be finite, yet so large that sums overflow
            outputs = policy.outputs(np.ones(self.job.inputs), *memory)
        return bool(np.isfinite([*metrics.values(), *outputs]).all())

    def minibatches(
        self, rollout: Rollout, size: int, rng: np.random.Generator, keep: float = 1
    ) -> Iterator[Transitions]:
        """One epoch of `rollout`, shuffled by `rng`, in minibatches of about `size` on the device.

        Their number is fixed, so processes keep in step. For a network with memory, each holds
        runs of one seat's decisions. For any other, a `keep` below 1 leaves about that share, which
        favours those with a large policy gradient. Then only `batch.mean` averages without bias.
        """
        job, count = self.job, max(self.steps_per_update // size, 1)
        transitions, ready, _ = rollout
        if job.memory_size:
            return shuffled_sequences(transitions, ready, job.config.unroll, count, rng, job.device)
        if keep < 1:
            count = max(round(self.steps_per_update * keep / size), 1)
            return thinned_minibatches(rollout, keep, count, rng, job.device)
        shuffled = torch.from_numpy(rng.permutation(ready)).to(job.games_device)
        return (transitions[rows].to(job.device) for rows in shuffled.tensor_split(count))


def anneal(start: float, end: float, progress: float) -> float:
    """A setting that moves in a straight line from `start` to `end`, as `progress` goes to 1."""
    return start + (end - start) * progress
