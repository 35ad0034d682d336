"""What an algorithm can ask of a network, whichever the `network` setting chose."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

import torch
from torch import Tensor, nn

from bunny_envs.agents import Policy
from bunny_envs.agents.policies.network import NetworkPolicy

from ..job import Job
from ..rollout import ActorInput, Scaler, Transitions

MAX_GRADIENT_NORM = 1.0
AnyPolicy = Policy | NetworkPolicy
"""What training gives: a perceptron that runs on NumPy, or any other network."""


class ModuleState:
    """A `module` with its `optimizer`, as one part of a checkpoint."""

    def __init__(self, module: nn.Module, optimizer: torch.optim.Optimizer) -> None:
        self.module, self.optimizer = module, optimizer

    def state_dict(self) -> dict[str, Tensor]:
        state = self.module.state_dict()
        for index, moments in self.optimizer.state_dict()["state"].items():
            state |= {f"optimizer.{index}.{name}": tensor for name, tensor in moments.items()}
        return state

    def load_state_dict(self, state: Mapping[str, Tensor]) -> None:
        self.module.load_state_dict({key: state[key] for key in self.module.state_dict()})
        moments: dict[int, dict[str, Tensor]] = {}
        for key, tensor in state.items():
            if key.startswith("optimizer."):
                _, index, name = key.split(".")
                moments.setdefault(int(index), {})[name] = tensor
        self._check(moments)
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": moments})

    def _check(self, moments: Mapping[int, Mapping[str, Tensor]]) -> None:
        """A fused optimiser trusts these shapes, and would write past the end of a wrong one."""
        trained = [each for group in self.optimizer.param_groups for each in group["params"]]
        for index, each in moments.items():
            if any(x.shape != trained[index].shape for name, x in each.items() if name != "step"):
                raise ValueError("its optimiser does not match its network")


class AdamState(ModuleState):
    """A `module` whose `optimizer`, an Adam, steps every trained parameter in each update."""

    def _check(self, moments: Mapping[int, Mapping[str, Tensor]]) -> None:
        wanted = {
            index: {"step": (), "exp_avg": each.shape, "exp_avg_sq": each.shape}
            for index, each in enumerate(self.optimizer.param_groups[0]["params"])
        }
        shapes = {i: {name: x.shape for name, x in each.items()} for i, each in moments.items()}
        if moments and shapes != wanted:
            raise ValueError("its optimiser does not match its network")
        if any(each["step"] < 0 or (each["exp_avg_sq"] < 0).any() for each in moments.values()):
            raise ValueError("its optimiser holds a negative count or square")


class Network(AdamState, ABC):
    """A `module` on standardised inputs, and its optimiser for `job`. See `make_network`.

    Its *outputs* have a row for each decision: a logit for each action, and last the value.
    """

    extras: Mapping[str, Tensor] = MappingProxyType({})
    """The module's extra outputs by name, with gradients, from the latest `evaluate` or call."""

    def __init__(self, job: Job, module: nn.Module) -> None:
        self.job, self.group, self.device = job, job.group, job.device
        self.parameters = [x for x in module.to(job.device).parameters() if x.requires_grad]
        optimizer = torch.optim.Adam(self.parameters, betas=(0.9, 0.99), eps=1e-6, fused=True)
        super().__init__(module, optimizer)

    @abstractmethod
    def __call__(self, inputs: Tensor) -> Tensor:
        """Float32 outputs for any inputs, with gradients. Not for a network with memory."""

    @abstractmethod
    def infer(self, inputs: Tensor) -> Tensor:
        """The outputs for `inputs`, with no gradient, and on the inputs' own device."""

    def act(self, step: ActorInput) -> tuple[Tensor, Tensor | None]:
        """The outputs for an actor's `step`, with no gradient, and the `memory` for its output."""
        return self.infer(step.inputs), None

    def evaluate(self, batch: Transitions) -> Tensor:
        """The outputs for `batch`, with gradients. A network with memory runs through time."""
        return self(batch.inputs)

    def optimizer_step(self, loss: Tensor, learning_rate: float) -> None:
        """One step of Adam on `loss` at `learning_rate`. Gradients are averaged and clipped."""
        self._clear_gradients()
        torch.autograd.backward(loss)
        self.group.average_gradients(self.parameters)
        _clip([each.grad for each in self.parameters if each.grad is not None])
        self.optimizer.param_groups[0]["lr"] = learning_rate
        self.optimizer.step()

    def _clear_gradients(self) -> None:
        for parameter in self.parameters:
            parameter.grad = None

    def copy_from(self, other: "Network") -> None:
        """Take the weights of the network `other`, as a target or reference network does."""
        self.module.load_state_dict(other.module.state_dict())

    @abstractmethod
    def policy(self, scaler: Scaler, temperature: float | None = None) -> AnyPolicy:
        """A copy that plays from raw observations, given the collector's `scaler`.

        With a `temperature`, the logits are divided by it and the value is left out.
        """

    @abstractmethod
    def adopt(self, policy: Any, scaler: Scaler) -> None:
        """Start from a `policy` with the same layers, for inputs that `scaler` standardises."""


def _clip(gradients: list[Tensor]) -> None:
    """`clip_grad_norm_`, without its sorting by device, which costs a small network dearly."""
    if gradients:
        norm = torch.linalg.vector_norm(torch.stack(torch._foreach_norm(gradients)))
        torch._foreach_mul_(gradients, (MAX_GRADIENT_NORM / (norm + 1e-6)).clamp_(max=1))
