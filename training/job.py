"""A training run, fully specified and checked before anything is written."""

from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import loky
import torch

from bunny_envs._support.memory import allocating
from bunny_envs.agents import Agent, Policy
from bunny_envs.agents.policies.module import CheckedModule
from bunny_envs.agents.policies.network import NetworkPolicy
from bunny_envs.envs.encoders import encoder_for
from bunny_envs.games import make_variant
from bunny_envs.runtime.device.names import usable_device
from bunny_envs.runtime.state.variant import Variant

from .config import VERSION, Config, Hyperparameters
from .distributed import ProcessGroup

_OTHER_COLUMNS_BYTES = 32  # of a decision in the rollout buffer


class AlgorithmClass(Protocol):
    """A subclass of `Algorithm`, which is itself built on `Job`."""

    @property
    def recurrent(self) -> bool: ...
    @property
    def data_parallel(self) -> bool: ...
    @property
    def wants_extras(self) -> tuple[str, ...]: ...
    def table(self) -> str: ...
    def __call__(self, job: "Job") -> Any: ...


@dataclass(frozen=True)
class Job:
    """All that an algorithm is told about its run."""

    variant: Variant
    """The game, its options and its card table."""
    config: Config
    """The settings that all algorithms share, such as `seed`, `num_envs` and `horizon`."""
    hparams: Hyperparameters
    """The algorithm's own settings."""
    algorithm: AlgorithmClass
    """The algorithm's class."""
    factory: Callable[..., Any] | None = None
    """What builds the network, unless that is the default perceptron."""
    memory_size: int = 0
    """How many numbers the network remembers for each seat of each game."""
    reward: Callable[..., Any] | None = None
    """The function that shapes rewards, if there is one."""
    opponents: tuple[Agent, ...] = ()
    """The agents named in `hparams.opponents`, or the agent that is being exploited."""
    responding: bool = False
    """Whether this run is a best response, in which every game is against its one opponent."""
    start: Policy | NetworkPolicy | None = None
    """The policy named in `hparams.start_from`."""
    fingerprints: Mapping[str, str] = field(default_factory=dict)
    """What identifies the agents and the user's code in this run, by name."""
    tally: Counter[str] = field(default_factory=Counter)
    """Under `steps`, each collector in this process counts the decisions that it has played."""
    takes_fields: bool = False
    """Whether the network takes whole numbers by field. Its inputs are then not standardised."""
    team: ProcessGroup | None = None  # the processes that the run has started, while it trains

    @property
    def inputs(self) -> int:
        """The length of an observation in the run's encoder."""
        return encoder_for(self.variant, self.config.encoder).size

    @property
    def vector_encoder(self) -> str:
        """The encoder that gives the run's observations as vectors."""
        return "flat" if self.config.encoder == "dict" else self.config.encoder

    def build_module(self, seed_offset: int = 0) -> CheckedModule:
        """A new module from the run's `factory`. `seed_offset` varies its first weights."""
        assert self.factory
        config = self.config
        given = config.encoder, config.network_settings, config.seed + seed_offset
        return CheckedModule(config.network, self.factory, self.variant, *given)

    @property
    def baselines(self) -> list[str]:
        """The agents that the run is evaluated against."""
        return ["random", "heuristic"] if self.variant.game.has("heuristic") else ["random"]

    @property
    def is_exact(self) -> bool:
        """Whether evaluations add exact exploitability. A response is not meant to have little."""
        return bool(self.config.exploitability) and not self.responding

    @property
    def group(self) -> ProcessGroup:
        """The processes that train together: the run's own, `torchrun`'s, or this one alone."""
        return self.team or ProcessGroup()

    @property
    def envs_per_process(self) -> int:
        return max(self.config.num_envs // self.group.size, 1)

    @property
    def cores(self) -> int:
        """How many cores this process is given."""
        # PyTorch's count follows OMP_NUM_THREADS, and loky's follows affinity and container limits.
        return max(min(torch.get_num_threads(), loky.cpu_count() // self.group.local_size), 1)

    @property
    def threads(self) -> int:
        """How many threads this process uses."""
        if self.config.threads:
            return max(self.config.threads // (self.team.size if self.team else 1), 1)
        # PyTorch's threads spin while they wait, so one busy core slows them all severalfold.
        return 1 if self.device.type == "cpu" else self.cores

    @property
    def device(self) -> torch.device:
        return torch.device(self.config.device)

    @property
    def games_device(self) -> torch.device:
        """Where the games and their rollouts are."""
        return self.device if self.config.games_on_device else torch.device("cpu")

    @property
    def dtype(self) -> torch.dtype:
        is_halved = self.config.precision == "bfloat16" and not self.factory
        return torch.bfloat16 if is_halved else torch.float32

    def on_this_machine(self) -> "Job":
        """The job with its device tried, and with the threads and the precision that suit it."""
        name = self.group.own_device(self.config.device)
        device = usable_device(name, for_games=self.config.games_on_device)
        threads = self.threads * (self.team.size if self.team else 1)
        chosen: dict[str, Any] = {"device": name, "threads": threads, "processes": self.group.size}
        if self.config.algo == "sb3" or self.factory:
            chosen["precision"] = "float32"
        elif self.config.precision == "auto":
            chosen["precision"] = "bfloat16" if _has_bfloat16(device) else "float32"
        job = replace(self, config=self.config.model_copy(update=chosen), tally=Counter())
        with job.allocating_rollout(job.envs_per_process * job.config.horizon):
            return job

    def allocating_rollout(self, rows: int) -> AbstractContextManager[None]:
        """Guards the allocation of a buffer for `rows` decisions."""
        each = self.inputs * self.dtype.itemsize + 4 * self.memory_size + self.variant.num_actions
        sizes = f"num_envs x horizon = {self.config.num_envs:,} x {self.config.horizon:,}"
        return allocating(rows * (each + _OTHER_COLUMNS_BYTES), f"A rollout of {sizes}")

    def stage_at(self, progress: float) -> int:
        """The curriculum's stage at this `progress`. One past the last is the real rules."""
        return sum(stage.until <= progress for stage in self.config.curriculum)

    def stage_variant(self, stage: int) -> Variant:
        """The game with the options of this `stage` of the curriculum."""
        stages = self.config.curriculum
        return make_variant(self.variant, **(stages[stage].options if stage < len(stages) else {}))

    def settings(self) -> dict[str, Any]:
        """Every setting as plain data, less the card table."""
        shared = self.config.model_dump(mode="json", exclude_none=True)
        own = shared["network_settings"]
        shared["network_settings"] = {key: x for key, x in own.items() if x is not None}
        options = self.variant.options.model_dump(mode="json", exclude_none=True)
        hparams = self.hparams.model_dump(mode="json", exclude_none=True)
        return shared | {"version": VERSION, "options": options, self.algorithm.table(): hparams}


def _has_bfloat16(device: torch.device) -> bool:
    """Native support only: where it is emulated, bfloat16 is far slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and bool(getattr(torch.cpu, "_is_avx512_bf16_supported", bool)())
